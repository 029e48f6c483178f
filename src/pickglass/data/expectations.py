"""The only module that imports Great Expectations."""

import re
from pathlib import Path
from typing import Any

import great_expectations as gx
import pandas as pd
from great_expectations import expectations as expect
from great_expectations.data_context.types.base import ProgressBarsConfig

from pickglass.config.line import Checks
from pickglass.errors import listing
from pickglass.files import replacing

STYLE = Path(__file__).parent / "assets" / "data-docs.html"
REMOTE = re.compile(r"<script\b.*?</script>|<(link|img)\b[^>]*https?://[^>]*>", re.DOTALL)


def _suite(checks: Checks, learns_classes: bool) -> dict[str, Any]:
    """Each expectation under the words for its failure."""
    suite = {
        "unreadable image or labels": expect.ExpectColumnValuesToBeNull(column="unreadable"),
        "mask or label file that does not fit": expect.ExpectColumnValuesToBeNull(column="misfit_mask"),
        "blank, or shows no cloth": expect.ExpectColumnValuesToBeInSet(column="shows_cloth", value_set=[True]),
        f"blurred, with under {checks.min_sharpness:g} of the line's usual detail (checks.min_sharpness)": (
            expect.ExpectColumnValuesToBeBetween(column="sharpness", min_value=checks.min_sharpness)
        ),
        f"overexposed on more than {checks.max_overexposed:g} of the cloth (checks.max_overexposed)": (
            expect.ExpectColumnValuesToBeBetween(column="overexposed", max_value=checks.max_overexposed)
        ),
        "duplicate of an image in another split": expect.ExpectColumnValuesToBeNull(column="copy_in_other_split"),
        "duplicate of an image in another class": expect.ExpectColumnValuesToBeNull(column="copy_in_other_class"),
        f"too few images outside the test split: {checks.min_images} are needed (checks.min_images)": (
            expect.ExpectColumnSumToBeBetween(column="learnable", min_value=checks.min_images)
        ),
    }
    if learns_classes:
        suite[f"class with under {checks.min_class_images} images to learn from (checks.min_class_images)"] = (
            expect.ExpectColumnValuesToBeBetween(column="class_images", min_value=checks.min_class_images)
        )
        suite[f"class over {checks.max_class_imbalance:g} times rarer than another (checks.max_class_imbalance)"] = (
            expect.ExpectColumnValuesToBeBetween(column="class_imbalance", max_value=checks.max_class_imbalance)
        )
    return suite


def failures(facts: pd.DataFrame, checks: Checks, learns_classes: bool, docs: Path) -> list[str]:
    """Each failed expectation with its files. Data Docs are written either way."""
    facts = facts.assign(learnable=facts["split"].isin(["train", "validation"]).astype(int))
    expectations = _suite(checks, learns_classes)
    for words, expectation in expectations.items():
        expectation.meta = {"words": words}
    with replacing(docs) as draft:
        context = gx.get_context(mode="ephemeral")
        context.variables.progress_bars = ProgressBarsConfig(globally=False)
        site: Any = {"class_name": "SiteBuilder", "show_how_to_buttons": False}
        site["store_backend"] = {"class_name": "TupleFilesystemStoreBackend", "base_directory": str(draft)}
        context.add_data_docs_site("line", site | {"site_index_builder": {"class_name": "DefaultSiteIndexBuilder"}})
        asset = context.data_sources.add_pandas("line").add_dataframe_asset("images")
        suite = context.suites.add(gx.ExpectationSuite("images", list(expectations.values())))
        batch = asset.add_batch_definition_whole_dataframe("all")
        validation = context.validation_definitions.add(gx.ValidationDefinition(name="images", data=batch, suite=suite))
        result = validation.run(
            batch_parameters={"dataframe": facts},
            result_format={"result_format": "COMPLETE", "unexpected_index_column_names": ["file"]},
        )
        context.build_data_docs(["line"])
        _keep_offline(draft)
    return sorted(_describe(outcome) for outcome in result.results if not outcome.success)


def _describe(outcome: Any) -> str:
    words, column = outcome.expectation_config.meta["words"], outcome.expectation_config.kwargs["column"]
    if "observed_value" in outcome.result:
        return f"{words}, and there are {outcome.result['observed_value']}"
    rows = outcome.result.get("unexpected_index_list", [])
    return words + ":" + listing([row["file"] + (f": {row[column]}" if row[column] else "") for row in rows])


def _keep_offline(site: Path) -> None:
    """Data Docs fetch styles and scripts from the internet when opened. Ours get a local style instead."""
    for page in site.rglob("*.html"):
        html = REMOTE.sub("", page.read_text(encoding="utf-8"))
        page.write_text(html.replace("<head>", "<head>" + STYLE.read_text(encoding="utf-8"), 1), encoding="utf-8")
