"""`unwash.fraud_detect`: run a detector on predictions that are given."""

from dataclasses import replace
from typing import Any

from detect.errors import InputError
from detect.finding import find
from unwash.api.loading import note_stray_roles, with_detector
from unwash.api.results import ComparisonResult, DetectionResult
from unwash.notices import Notices
from unwash.results.builder import describe_input
from unwash.settings import DetectSettings
from unwash.tables.audit_table import encode
from unwash.tables.meaning.interpret import interpret
from unwash.tables.meaning.roles import gather
from unwash.tables.options import MEASURED
from unwash.tables.reading import Reading


def fraud_detect(
    decisions: Any, explanations: Any, *, sensitive_features: Any, delta: float | None = None, **options: Any
) -> Any:
    """Run a detector on the black box's decisions and an explainer's predictions.

    Args:
        explanations: One prediction a row. A frame or a dictionary of several such columns gives a comparison,
            whose `explanations` has the result for each.
        delta: The threshold. A score above it is flagged; without it, `flagged` is None.
        **options: `detector` (a name or a function), `smoothing`, `reference`, `groups`, `positive`,
            `explanation_positive`, `cutoff`, `explanation_cutoff`, `cut_points`, `drop_missing`, `missing`,
            `as_is`, `people_only`, and those of the measure as in `gap_range`.
    """
    return detect_in(None, decisions, explanations, sensitive_features, delta=delta, **options)


def detect_in(
    data: Any, decision: Any, explanation: Any, sensitive: Any, /, **options: Any
) -> DetectionResult | ComparisonResult:
    if explanation is None:
        raise InputError("The detector needs an explainer's predictions: give --explanation.")
    settings, notices, results = DetectSettings.of(**options), Notices(), []
    note_stray_roles(settings, {}, notices)
    given = options | {"decision": decision, "sensitive": sensitive, "explanation": explanation}
    table = gather(data, given, settings, Reading(settings, notices), several=True)
    # All are interpreted before any is encoded, so that one message has the questions about them all.
    tables = [replace(table, roles={**table.roles, "explanation": [one]}) for one in table.roles["explanation"]]
    for meaning in [interpret(own, settings, with_features=False) for own in tables]:
        audit = with_detector(encode(meaning, settings, with_features=False), settings, options, notices)
        assert audit.explanations is not None
        counts = audit.suing.counts(audit.explanations.values)
        results.append(
            DetectionResult(
                **vars(audit.suing.examine(counts, settings.delta)),
                **{role: audit.table.role_names[role] for role in ("explanation", *MEASURED)},
                finding=find(counts, audit.suing.names, audit.suing.sampling),
                input=describe_input(audit, data),
                positive=audit.decisions.positive,
                favourable=audit.decisions.favourable,
                explanation_positive=audit.explanations.positive,
                notices=notices.worded(),
            )
        )
    if len(results) == 1:
        return results[0]
    return ComparisonResult(results, None if settings.delta is None else any(one.flagged for one in results))
