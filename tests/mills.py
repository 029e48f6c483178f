"""Small workspaces, and ways to drive and read them."""

import json
import re
from contextlib import suppress

import psutil
from support import run

from pickglass.registry.store import Registry
from pickglass.registry.versions import RegisteredModel
from pickglass.workspace.layout import Workspace

# Filters alone, which need no training.
QUICK = {"family": "texture", "settings": {"cues": ["specks", "shades"]}, "space": {}}


def new_mill(folder, cloth_folder):
    """A workspace with the line `plain`."""
    run(folder.parent, "pickglass", "init", folder.name)
    run(folder, "git", "config", "user.name", "Mill")
    run(folder, "git", "config", "user.email", "mill@example.com")
    run(folder, "pickglass", "line", "add", "plain", cloth_folder)
    set_params(folder)
    return folder


def set_params(mill, candidate=QUICK, line=(), **settings):
    plain = {"seed": 0, "promote_first": True, "candidates": [candidate]} | dict(line)
    (mill / "params.yaml").write_text(json.dumps({"lines": {"plain": plain}, "demo": {}} | settings, indent=1))


def commit(mill):
    run(mill, "git", "add", "--all")
    run(mill, "git", "commit", "--message", "Work")


def stages_in(printed):
    """The stages that ran, apart from the one that always does."""
    return set(re.findall(r"Running stage '(.+)'", printed)) - {"plan"}


def repro(mill, *targets):
    return stages_in(run(mill, "dvc", "repro", *targets))


def finder(mill, line="plain"):
    return RegisteredModel(Registry(Workspace(mill)), line, "finder")


def runs_of(mill, line="plain"):
    registered = finder(mill, line)
    return registered.client.search_runs([registered.registry.experiment(line)])


def family_of(process):
    """A process and all that it has started."""
    return [psutil.Process(process.pid), *psutil.Process(process.pid).children(recursive=True)]


def kill(processes):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()


def assert_all_end(processes):
    _, alive = psutil.wait_procs(processes, 20)
    assert [process.cmdline() for process in alive if process.status() != psutil.STATUS_ZOMBIE] == []
