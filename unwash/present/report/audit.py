"""The reports on thresholds. They hold totals and coefficients, and no row of the table."""

from typing import Any

from rashomon import in_full
from unwash.present import overview, remedies, sentences, verdicts
from unwash.present.findings import compliance, logistic, threats, vendor
from unwash.present.measures import Wording
from unwash.present.plots.canvas import render
from unwash.present.plots.scores import scores_figure
from unwash.present.report.pages import fill, inline
from unwash.present.report.terms import compare_terms, is_weighted, written_out
from unwash.results.thresholds import CalibrationRecord, RobustnessRecord, with_smoothed
from unwash.tables.audit_table import SMALL_CLASS

TERMS_SHOWN = 10


def audit_page(result: RobustnessRecord, ranges_svg: bytes) -> str:
    small = [
        table.group
        for table in result.confusion["honest"]
        if min(table.true_negatives + table.false_positives, table.false_negatives + table.true_positives) < SMALL_CLASS
    ]
    return fill(
        "audit.html",
        **_shared(result),
        cell=result.cell,
        verdicts=verdicts,
        threats=threats,
        logistic=logistic,
        ranges=inline(ranges_svg, "ranges"),
        scores=inline(render(scores_figure(result), "svg"), "scores"),
        terms=compare_terms(result),
        shown=TERMS_SHOWN,
        # Weights say nothing of how many rows a group has, but the notices do.
        warnings=[one for one in result.notices if result.settings.sample_weight and one.startswith("Small groups")],
        small_groups=[] if result.settings.sample_weight else small,
    )


def calibration_page(result: CalibrationRecord, picture: bytes) -> str:
    return fill(
        "calibration.html",
        **_shared(result),
        cell=result,
        trials=with_smoothed(result.detectors),
        picture=inline(picture, "calibration"),
    )


def _shared(result: remedies.Judged) -> dict[str, Any]:
    return {
        "result": result,
        "say": sentences,
        "words": Wording.of(result),
        "compliance": compliance,
        "remedies": remedies,
        "vendor": vendor,
        "overview": overview,
        "in_full": in_full,
        "is_weighted": is_weighted,
        "written_out": written_out,
        "overfitting": remedies.overfitting(result.honest.fidelity, result.cross_validated_fidelity, result.settings),
        "settings": {name: value for name, value in result.settings.model_dump().items() if value not in (None, [])},
    }
