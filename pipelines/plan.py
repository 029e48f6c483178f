"""Check params.yaml, and write down what each stage of each line depends on."""

from pickglass.errors import exit_on_error
from pickglass.stages import end_with_parent
from pickglass.stages.plan import plan
from pickglass.workspace.layout import Workspace

with exit_on_error():
    end_with_parent()
    plan(Workspace.find())
