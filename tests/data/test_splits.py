from collections import Counter

import pytest

from pickglass.data.layouts import COPY_ENDING
from pickglass.data.manifest import Sample
from pickglass.data.splits import assign_splits

SHARES = {"validation": 0.3, "test": 0.2}


def sample(stem, split=None, digest=None):
    return Sample(path=stem, label="good", source=COPY_ENDING.sub("", stem), digest=digest or stem, split=split)


def split(samples, earlier=None):
    assign_splits(samples, SHARES, earlier or {})
    return {each.digest: each.split for each in samples}


@pytest.mark.parametrize("count", [3, 5, 10, 400])
@pytest.mark.parametrize("prefix", "abcdef")
def test_no_split_is_starved(count, prefix):
    sizes = Counter(split([sample(f"{prefix}{n}") for n in range(count)]).values())
    assert len(sizes) == 3 and sizes["train"] >= count // 3


def test_adding_images_moves_none():
    before = {}
    for count in range(3, 60):
        after = split([sample(f"f{n}") for n in range(count)], before)
        assert before.items() <= after.items()
        before = after


def test_a_given_test_set_is_kept_and_gains_nothing():
    splits = split([sample(f"t{n}", "test") for n in range(3)] + [sample(f"f{n}", "train") for n in range(30)])
    assert {name for name, where in splits.items() if where == "test"} == {"t0", "t1", "t2"}


def test_copies_and_tiles_of_one_source_stay_together():
    for n in range(30):
        names = [f"s{n}_patch0-1", f"s{n}_tile_3", f"s{n}.rf.a1b2", f"s{n} - Copy", f"s{n}_r2_c3", f"s{n}"]
        family = [*map(sample, names), sample(f"renamed{n}", digest=f"s{n}")]
        split(family + [sample(f"other{k}") for k in range(10)])
        assert len({each.split for each in family}) == 1
