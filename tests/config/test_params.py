import pytest

from pickglass.config.line import Candidate
from pickglass.config.params import load_params
from pickglass.errors import PickglassError
from pickglass.models.candidates import check_candidate, settings_of, space_of


def load(tmp_path, text, **spelling):
    (tmp_path / "params.yaml").write_text(text, **spelling)
    return load_params(tmp_path / "params.yaml")


@pytest.mark.parametrize("spelling", [{}, {"encoding": "utf-8-sig", "newline": "\r\n"}])
def test_a_line_changes_single_keys_of_the_defaults(tmp_path, spelling):
    text = """
defaults:
  search: {trials: 9}
lines:
  a:
    search: {minutes: 5}
    gate:
      finder: {at_least: {dice: 0.5}}
  b: {}
"""
    lines = load(tmp_path, text, **spelling).lines
    assert (lines["a"].search.trials, lines["a"].search.minutes, lines["b"].search.minutes) == (9, 5, 60)
    assert lines["a"].gate.finder.at_least == {"recall": 0.7, "dice": 0.5}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("lines: {a: {search: {trails: 3}}}", "lines.a.search: unknown key 'trails'; did you mean 'trials'"),
        ("lines: {a: {mm_per_pixel: '0,25'}}", "lines.a.mm_per_pixel: .*number.*'0,25'"),
        ("defaults: {seed: -1}\nlines: {a: {}}", "defaults.seed"),
        ("lines: {a: {gate: {finder: {at_least: {recal: 1}}}}}", "recal"),
        ("lines: {Style.7: {}}", "'Style.7' must be"),
        ("lines: {a: {}, a: {}}", "duplicate key"),
        ("lines:\n\ta: {}", "not valid YAML"),
        ("tracking_uri: https://me:secret@mlflow.example\nlines: {}", "MLFLOW_TRACKING_PASSWORD"),
        ("tracking_uri: https://secret@mlflow.example\nlines: {}", "would reach git"),
        ("tracking_uri: postgresql://db.example/mlflow\nlines: {}", "starts with http"),
    ],
)
def test_a_mistake_is_named_with_its_place(tmp_path, text, message):
    with pytest.raises(PickglassError, match=message) as error:
        load(tmp_path, text)
    assert "secret" not in str(error.value)


@pytest.mark.parametrize(
    ("candidate", "message"),
    [
        ({"family": "textur"}, "did you mean 'texture'"),
        ({"settings": {"step": 5}}, "did you mean 'steps'"),
        ({"preset": "paper"}, "unknown preset"),
        ({"space": {"faintest": {"low": 0.1, "high": 7}}}, "settings.faintest"),
    ],
)
def test_a_candidate_is_checked_against_its_family(candidate, message):
    with pytest.raises(PickglassError, match=message):
        check_candidate(Candidate(**candidate))


def test_a_fixed_setting_is_not_searched():
    candidate = Candidate(settings={"learning_rate": 0.5})
    assert "learning_rate" not in space_of(candidate) and settings_of(candidate).learning_rate == 0.5
