"""A fine-tuned network with a support vector machine on its features: a class for an image or a defect."""

from typing import Annotated, Literal

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from pickglass.config.line import Dimension
from pickglass.config.strict import Share
from pickglass.models.family import Family
from pickglass.models.transfer import ACCURATE, Transfer

DEPTHS = 5
# In the order of the network's output.
GRADERS = ("softmax", *(f"svm{depth}" for depth in range(1, DEPTHS + 1)))


class Settings(Transfer):
    steps: PositiveInt = 1000
    validations: PositiveInt = 4
    batch: int = Field(32, ge=2)
    learning_rate: PositiveFloat = 5e-4
    weight_decay: NonNegativeFloat = 0.05
    label_smoothing: Share = 0.1
    # The side of a window in the frame. Left out, it suits the training images or their labelled regions.
    window: Annotated[int, Field(ge=16)] | Literal["image"] | None = None
    # The side that the network sees a window at.
    input_px: Annotated[int, Field(ge=32)] = 96
    # Off, the network sees grey alone, so that it cannot learn the dye in place of the nap.
    use_colour: bool = False
    # The paper's FC6, on the whole last map. 0 puts the classes straight on the map's pooled features.
    hidden_units: Annotated[int, Field(ge=0)] = 0
    # Swap warp and weft in half of the windows, unless the classes differ in direction.
    transpose: bool = True
    # These replace the line's own augmentation.
    rotate_degrees: Annotated[float, Field(ge=0, le=180)] | None = None
    zoom: tuple[PositiveFloat, PositiveFloat] | None = None
    # The softmax head, the SVM on one depth's features, or the SVM that validates best.
    grader: Literal["best_svm", "softmax", "svm1", "svm2", "svm3", "svm4", "svm5"] = "best_svm"
    svm_c: PositiveFloat = 1
    # How many augmented windows the SVMs are fitted on.
    svm_windows: Annotated[int, Field(ge=16, le=20_000)] = 3000


FAMILY = Family(
    package=__name__,
    role="classifier",
    needs="classes",
    head="class_network",
    settings=Settings,
    space={
        "learning_rate": Dimension(low=1e-4, high=2e-3, log=True),
        "frozen_stages": Dimension(choices=[0, 2]),
        "input_px": Dimension(choices=[96, 128]),
        "svm_c": Dimension(low=0.1, high=10.0, log=True),
    },
    presets={
        "accurate": ACCURATE | {"steps": 2500, "grader": "svm5"},
        "paper": {
            "backbone": "alexnet",
            "frozen_stages": 0,
            "stretch_contrast": False,
            "window": "image",
            "input_px": 227,
            "use_colour": True,
            "hidden_units": 1000,
            "rotate_degrees": 90,
            "zoom": (1, 2),
            "transpose": False,
            "grader": "svm5",
            "label_smoothing": 0,
            "looks": 1,
            "optimizer": "sgd",
            "learning_rate": 1e-4,
            "momentum": 0.9,
            "weight_decay": 0,
            "anneal": False,
            "steps": 800,
            "batch": 32,
        },
    },
    explains=True,
)
