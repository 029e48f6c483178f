from pickglass.workspace.code import PACKAGE, files_needed


def needed(stage):
    return {file.relative_to(PACKAGE).as_posix() for file in files_needed([f"pickglass.stages.{stage}"])}


def test_a_stage_depends_on_the_code_that_it_uses_and_not_on_the_rest():
    assert {"data/layouts.py", "runtime/images.py"} <= needed("ingest")
    assert {"evaluation/assets/report.html", "runtime/inspector.py"} <= needed("evaluate")
    assert "training/search.py" in needed("train")
    assert not {"evaluation/report.py", "serving/service.py", "data/expectations.py"} & needed("train")
