"""Splitting images into train, validation and test, so that adding images moves none."""

from collections import defaultdict
from collections.abc import Mapping
from hashlib import sha256

from pickglass.data.manifest import Sample, SplitName
from pickglass.runtime.result import GOOD

# Chance alone can starve a split of a small set. It is topped up to this part of its share.
LEAST_OF_SHARE = 0.7

Group = list[Sample]


def assign_splits(samples: list[Sample], shares: Mapping[SplitName, float], earlier: Mapping[str, SplitName]) -> None:
    """Fill in each sample's split. `earlier` gives the split of images seen before, by their digest.

    A split that the folder gives is kept whole, and gains no image from the others.
    """
    samples = [sample for sample in samples if not sample.from_floor]
    given = {sample.split for sample in samples}
    open_shares = {split: share for split, share in shares.items() if split not in given}
    open_shares["train"] = 1 - sum(open_shares.values())
    strata = defaultdict(list)
    for group in _groups([sample for sample in samples if sample.split in (None, "train")]):
        strata[min((sample.label for sample in group if sample.label != GOOD), default=GOOD)].append(group)
    for groups in strata.values():
        _assign(groups, open_shares, earlier)


def _groups(samples: list[Sample]) -> list[Group]:
    """Samples that share a source or their pixels, directly or through another."""
    leaders: dict[str, str] = {}

    def leader(key: str) -> str:
        while leaders.setdefault(key, key) != key:
            key = leaders[key]
        return key

    for sample in samples:
        first, second = sorted([leader(f"source {sample.source}"), leader(sample.digest or sample.path)])
        leaders[second] = first
    groups = defaultdict(list)
    for sample in samples:
        groups[leader(f"source {sample.source}")].append(sample)
    return list(groups.values())


def _lot(group: Group) -> float:
    """A fixed number from 0 to 1."""
    source = min(sample.source for sample in group)
    return int.from_bytes(sha256(source.encode(errors="replace")).digest()[:6]) / (1 << 48)


def _assign(groups: list[Group], shares: dict[SplitName, float], earlier: Mapping[str, SplitName]) -> None:
    settled = dict.fromkeys(shares, 0)
    drawn: dict[SplitName, list[Group]] = {split: [] for split in shares}
    for group in sorted(groups, key=_lot):
        known = [earlier[sample.digest] for sample in group if earlier.get(sample.digest) in shares]
        if known:
            settled[known[0]] += 1
            _put(group, known[0])
        else:
            drawn[_split_at(_lot(group), shares)].append(group)

    def spare(split: SplitName) -> int:
        return settled[split] + len(drawn[split]) - max(round(LEAST_OF_SHARE * shares[split] * len(groups)), 1)

    for needy in reversed(shares):
        while spare(needy) < 0:
            starving = needy == "train" and not settled[needy] and not drawn[needy]
            donors = [split for split in shares if drawn[split] and (spare(split) > 0 or starving)]
            if not donors:
                break
            drawn[needy].append(drawn[max(donors, key=spare)].pop())
    for split, members in drawn.items():
        for group in members:
            _put(group, split)


def _split_at(lot: float, shares: dict[SplitName, float]) -> SplitName:
    for split, share in shares.items():
        if (lot := lot - share) < 0:
            return split
    return "train"


def _put(group: Group, split: SplitName) -> None:
    for sample in group:
        sample.split = split
