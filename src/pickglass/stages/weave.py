"""Synthetic images for a demo line."""

from pickglass.config.params import Demo
from pickglass.data.synthetic.cloth import make_style
from pickglass.data.synthetic.datasets import write_finder_set, write_nap_set
from pickglass.files import clear_drafts, replacing
from pickglass.stages import Stage


def weave(stage: Stage) -> None:
    demo = Demo.model_validate(stage.plan["demo"])
    clear_drafts(stage.paths.data)
    with replacing(stage.paths.data) as draft:
        if demo.task == "grade":
            write_nap_set(draft, seed=demo.seed, size=demo.height, train_each=demo.train_good, test_each=demo.test_good)
        else:
            style = make_style(demo.weave, demo.seed, colour=demo.colour)
            write_finder_set(draft, style, **demo.model_dump(exclude={"weave", "task", "colour"}))
