"""A support vector machine with a Gaussian kernel, as a layer that exports with the network."""

import numpy as np
import torch
from sklearn.svm import SVC
from torch import Tensor, nn

# A channel that hardly varies in training must not be magnified into noise.
LEAST_SPREAD_SHARE = 0.1
# Logits for each unit of margin. At both margins, one class against another then has odds of about 50 to 1.
SHARPNESS = 2


class Svm(nn.Module):
    """One machine a class, against the rest. It is fitted as it is made."""

    def __init__(self, features: Tensor, classes: Tensor, penalty: float) -> None:
        super().__init__()
        spread = features.std(0)
        self.centre = nn.Buffer(features.mean(0))
        self.unit = nn.Buffer((spread + LEAST_SPREAD_SHARE * spread.mean() + 1e-6) * features.shape[1] ** 0.5)
        points = self._standard(features)
        kernel = _kernel(points, points).double().numpy()
        weights, biases = np.zeros((len(points), int(classes.max()) + 1)), []
        for number, column in enumerate(weights.T):
            machine = SVC(C=penalty, kernel="precomputed").fit(kernel, (classes == number).numpy())
            column[machine.support_] = machine.dual_coef_[0]
            biases.append(machine.intercept_[0])
        supporting = np.flatnonzero(weights.any(axis=1)).tolist()
        self.supports = nn.Buffer(points[supporting])
        self.weights = nn.Buffer(torch.tensor(weights[supporting]).float())
        self.biases = nn.Buffer(torch.tensor(biases).float())

    def _standard(self, features: Tensor) -> Tensor:
        return (features - self.centre) / self.unit

    def forward(self, features: Tensor) -> Tensor:
        return SHARPNESS * (_kernel(self._standard(features), self.supports) @ self.weights + self.biases)


def _kernel(points: Tensor, supports: Tensor) -> Tensor:
    return (2 * points @ supports.T - points.square().sum(1, keepdim=True) - supports.square().sum(1)).exp()
