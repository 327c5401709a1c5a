"""All that only the results of formats 1 and 2 need. Versions 0.1.0 and 0.2.0 wrote those.

There are three parts. `migrate` brings a result's JSON to today's format as it is loaded. `reasons_to_run_again` says
what its release may have judged wrongly, though its figures hold. `rules_for` gives the rules by which `verify` checks
it: those of its own release. No code is kept to repeat a mistake, so what cannot be checked is listed or refused.
"""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from detect.arrays import Floats
from detect.detection import Detection
from detect.detectors.kl import DIVERGENCES
from detect.errors import InputError
from detect.measures import MEASURES
from detect.measures.base import GroupPair, hidden_share
from detect.messages import Message
from rashomon import (
    Certificate,
    Constraints,
    Cut,
    Figures,
    Logistic,
    Scored,
    SizeLimits,
    Span,
    SuingSet,
    WhitenedRows,
    find_span,
    honest_gradient,
    honest_gradient_norm,
    merge_rows,
    whiten,
)
from unwash.options.groups import MEASURE_ROLES
from unwash.results import records
from unwash.results.builder import Builder
from unwash.results.trials import DetectorTrial
from unwash.storage.strict_json import malformed
from unwash.tables.audit_table import AuditTable
from unwash.tables.columns.favourable import is_favourable
from unwash.tables.reading import Reading, TableRule
from unwash.verification.ledger import Ledger
from unwash.verification.rules import ReleaseRules, Settings
from unwash.version import FORMAT

if TYPE_CHECKING:
    from unwash.commands.base import SavedResult

# Migration. The JSON may come from an opponent. Where it is malformed it is passed on, and the parser names the fault.

Node = dict[str, Any]
MALFORMED = (AttributeError, IndexError, KeyError, TypeError, ValueError)
KEYED_BY_COLUMNS = ("feature_spreads", "reading")  # their keys are users' names, which could be any of ours
# Settings that were recorded but never read, by the kind of result.
NEVER_READ = {
    "bench": ("effort", "prove_logistic", "explanation", "explanation_positive", "explanation_cutoff"),
    "fairwash": ("explanation", "explanation_positive", "explanation_cutoff"),
}
# Notices had no codes. Those that a page picks out are known by how they began.
CODES_BY_OPENING = {"Small groups": "small-groups", "Data: ": "data-credit"}


def migrate(content: Node, path: Path) -> Node:
    """A result's JSON in today's format, whether it is as first saved or has been migrated and saved again.

    Raises InputError if it holds anything that its original format could not.
    """
    original = content.get("original_format", content["format"])
    is_saved_again = content["format"] == FORMAT
    if type(original) is not int or not 1 <= original <= content["format"]:
        raise malformed(path, "`original_format` is no format up to its own")
    if original == FORMAT:
        return content
    if is_saved_again:
        if _as_if_migrated(content, original) != content:
            raise malformed(path, f"it says that it had format {original}, but has figures that this lacked")
        return content
    if "original_format" in content or _without_fields_after(2, content) != content:
        raise malformed(path, f"it says that it has format {content['format']}, but has fields of format 3")
    if original == 1 and (content["kind"] == "calibration" or _without_fields_after(1, content) != content):
        raise malformed(path, "it says that it has format 1, but has fields of format 2")
    migrated = _migrated(content, original)
    if not _retired_fields_agree(content, migrated):
        raise malformed(path, "`settings.divergence` or `dropped_rows` contradicts what is said beside it")
    return migrated


def _migrated(content: Node, original: int) -> Node:
    for newer, fields_added in FIELDS_ADDED.items():
        if newer > original:
            content = _rewritten(content, fields_added, adding=True)
    content |= {"format": FORMAT, "original_format": original}
    for step in (_add_notice_codes, _add_vendor_floor, _add_detector_to_runs, _remove_retired_fields):
        with suppress(*MALFORMED):
            step(content)
    return content


def _as_if_migrated(content: Node, original: int) -> Node:
    """JSON of today's format, as it would be had it been saved in the original format and then migrated."""
    content = _copied(content)
    with suppress(*MALFORMED):
        _restore_retired_fields(content)
    return _migrated(_without_fields_after(original, content), original)


def _copied(content: Node) -> Node:
    """A copy of some JSON. Any models that stand in it are shared."""
    return _rewritten(content, lambda node: {}, adding=True)


def _without_fields_after(original: int, content: Node) -> Node:
    for newer, fields_added in reversed(FIELDS_ADDED.items()):
        if newer > original:
            content = _rewritten(content, fields_added, adding=False)
    return content


def _rewritten(value: Any, fields_added: Callable[[Node], Node], *, adding: bool) -> Any:
    """A copy of some JSON in which each object has the fields that a format added to it, or else lacks them."""
    if isinstance(value, list):
        return [_rewritten(item, fields_added, adding=adding) for item in value]
    if not isinstance(value, dict):
        return value
    node = {
        key: item if key in KEYED_BY_COLUMNS else _rewritten(item, fields_added, adding=adding)
        for key, item in value.items()
    }
    added = fields_added(node)
    return node | added if adding else {key: item for key, item in node.items() if key not in added}


def _fields_for(node: Node, fields_by_marker: dict[str, Node]) -> Node:
    """The fields to add to an object. Each sort of object is known by a marker: a key that no other sort has."""
    added: Node = {}
    for marker, fields in fields_by_marker.items():
        if marker in node:
            added |= fields
    return added


def _added_by_format_2(node: Node) -> Node:
    """The fields that format 2 added to an object. Until then every detector was a KL, and the measure was parity."""
    parity = {"measure": "parity", "rate": "positive"}
    size_limits = asdict(SizeLimits())
    dropped_rows = node.get("dropped_rows")
    fields_by_marker: dict[str, Node] = {
        "divergence": {"detector": node.get("divergence")},
        "kl": {} if isinstance(node.get("kl"), list) else {"score": node.get("kl")},  # a certificate's is a list
        "holdout_kl": {"holdout_score": node.get("holdout_kl"), "detector": None},
        "cut_points": {
            "min_group_share": 0.0,
            "measure": "parity",
            "outcome_positive": [],
            "where": [],
            **dict.fromkeys(MEASURE_ROLES),
        },
        "input": parity,
        "explainer_gap": parity,
        "dropped_rows": {"left_out_rows": {"missing": dropped_rows} if dropped_rows else {}, "left_out_groups": []},
        "timeout": {"calibrated": False, "max_false_alarms": 0.05},
        "log_loss": {"positive_rate": None, "finding": None} if "positive" in node else {"positive_rate": None},
        "max_gap": size_limits,
        "tolerance": {"explainer": None, "prove_logistic": False, **size_limits},
        "feature_certificates": {
            "by_kind": {"logistic": node.get("single")},
            "four_fifths": None,
            "proved_logistic": node.get("proved_on_features"),
            "logistic_certificates": {},
        },
        "max_false_alarms": {"explainer": ["logistic"]},
        "score_interval": {"by_kind": {"logistic": node.get("rate")}},
        "verdict": {
            "honest_by_kind": {"logistic": node.get("honest")},
            "feature_spreads": {},
            "kinds_tried": ["logistic"],
            "scope": "any",
            **dict.fromkeys(("cross_validated_fidelity", "remedy", "made", "durable", "columns")),
        },
        "runs": {"proofs": None},
    }
    return _fields_for(node, fields_by_marker)


def _added_by_format_3(node: Node) -> Node:
    """The fields that format 3 added to an object. Until then nothing was judged by pairs of groups."""
    of_an_audit: Node = {}
    if "settings" in node:
        of_an_audit = {"favourable": _was_favourable(node), "ratio_interval": None, "rare_categories": None}
    no_pairs: Node = {"pair": None, "pair_certificates": []}
    fields_by_marker: dict[str, Node] = {
        "reference": of_an_audit,
        "notices": {"notice_codes": []},
        "positive_rate": {} if "strategy" in node else {"pair": None},
        "finding": {"min_fidelity": None, "within_budget": None},
        "hidden_interval": {
            "black_box_ratio_interval": None,
            "explainer_ratio_interval": None,
            "pairs": [],
            "within_noise": None,
        },
        "flagged": {"pair": None} if "violation" in node else {"rate": None},
        "ratios": {"comparison": None},  # a certificate had the line of every comparison, in order
        "score_interval": {"cautious_rate": node.get("rate"), "copy_passes": None},
        "hidden_reached": {**no_pairs, "fairest": None},
        "verdict": {**no_pairs, "truthful_standard": None},
        "hide": {"truthful_standard": None, "if_truthful": None} if "recommended" in node else {},
    }
    return _fields_for(node, fields_by_marker)


FIELDS_ADDED = {2: _added_by_format_2, 3: _added_by_format_3}


def _was_favourable(content: Node) -> bool:
    """Whether a result's positive decisions are the favourable ones, by today's rule."""
    with suppress(*MALFORMED):
        return is_favourable(content["settings"]["decision"], content["positive"], content["settings"]["positive"])
    return False


def _add_notice_codes(content: Node) -> None:
    content["notice_codes"] = [
        next((code for opening, code in CODES_BY_OPENING.items() if notice.startswith(opening)), "unknown")
        for notice in content["notices"]
    ]


def _add_vendor_floor(content: Node) -> None:
    """A vendor's explainer was held to the lowest floor among the result's own budgets."""
    if explanation := content.get("explanation"):
        floor = min(budget["min_fidelity"] or 0.0 for budget in content.get("cells", [content]))
        explanation |= {"min_fidelity": floor, "within_budget": explanation["fidelity"] >= floor}


def _add_detector_to_runs(content: Node) -> None:
    if content["original_format"] == 1:
        for run in content.get("runs", ()):
            run["detector"] = content["settings"]["detector"]


def _inputs(content: Node) -> Iterator[Node]:
    """The description of the table, wherever this kind of result has one."""
    for holder in (content, content.get("proofs") or {}):
        if "input" in holder:
            yield holder["input"]


def _remove_retired_fields(content: Node) -> None:
    """Take out what other fields say too or what was never read, and make a list of what was text."""
    for source in _inputs(content):
        source.pop("dropped_rows", None)
    settings = content["settings"]
    for name in ("divergence", *NEVER_READ.get(content["kind"], ())):
        settings.pop(name, None)
    if content["kind"] == "fairwash" and isinstance(settings.get("explainer"), str):
        settings["explainer"] = settings["explainer"].split(",")
    if content["kind"] == "bench" and isinstance(settings.get("detector"), str):
        settings["detector"] = [settings["detector"]]


def _restore_retired_fields(content: Node) -> None:
    """Put back the two retired fields, as they follow from those that say the same."""
    for source in _inputs(content):
        source["dropped_rows"] = source["left_out_rows"].get("missing", 0)
    detector = content["settings"]["detector"]
    if content["kind"] == "bench" and len(detector) == 1:
        (detector,) = detector
    content["settings"]["divergence"] = detector if detector in list(DIVERGENCES) else "rates"


def _retired_fields_agree(saved: Node, migrated: Node) -> bool:
    """Whether nothing is lost with the retired fields, as they say no more than the fields that stay."""

    def retired(content: Node) -> list[Any]:
        return [content["settings"].get("divergence"), *(source.get("dropped_rows") for source in _inputs(content))]

    restored = _copied(migrated)
    with suppress(*MALFORMED):
        _restore_retired_fields(restored)
        return retired(restored) == retired(saved)
    return True


# What may have been judged wrongly.

OLD_VIOLATION = (
    "Its verdict or its advice rests on the violation score of 0.2.0, which compared only the most favoured group with "
    "the others, in one rate. The score now covers every pair of groups and both rates of equalized odds."
)


def reasons_to_run_again(result: Any) -> list[str]:
    """A sentence or two on each thing that the release which made this result may have judged wrongly."""
    if _rests_on_the_old_violation(result):
        return [OLD_VIOLATION]
    if result.kind == "bench":
        return []
    reasons = []
    judges_a_threshold = result.kind in ("calibration", "robustness")
    if _has_several_gaps(result, len(result.groups)) and (judges_a_threshold or getattr(result, "explanation", None)):
        reasons.append("It judged only the widest gap, and an explainer may hide another.")
    if _vendor_set_the_floor(result):
        reasons.append("It took the vendor's own fidelity as the floor.")
    deltas = [getattr(result, "delta", math.inf), *(trial.delta for trial in _trials(result))]
    if min(deltas) < 0:
        reasons.append("It judges or advises a delta below 0, which flags a perfect copy of the black box.")
    if judges_a_threshold and any("gives away the decision" in column.doubts for column in result.columns or ()):
        reasons.append("One of its features gives away the decision, which can make any threshold look robust.")
    if not result.favourable and MEASURES[result.settings.measure].ratio:
        reasons.append("Its impact ratio may be one of denials, since nothing says which decision is favourable.")
    return reasons


def _rests_on_the_old_violation(result: Any) -> bool:
    """With two groups and one rate the score is as it was, unless the black box has no gap to give it a sign."""
    if result.kind == "bench":
        detectors = result.settings.detector
        all_ceilings = result.proofs.ceilings if result.proofs else []
        group_count = max((len(ceilings.groups) for ceilings in all_ceilings), default=2)
        gaps = [run.black_box_gap for run in result.runs]
    else:
        detectors = [result.detector, *(trial.detector for trial in _trials(result))]
        group_count = len(result.groups)
        gaps = [result.black_box_gap]
    return "violation" in detectors and (_has_several_gaps(result, group_count) or 0 in gaps)


def _vendor_set_the_floor(result: Any) -> bool:
    """In `range` and `robustness`, the vendor's own fidelity was the floor wherever no budget was given."""
    settings = result.settings
    if result.kind not in ("range", "robustness") or settings.explanation is None:
        return False
    return not (settings.min_fidelity or settings.max_log_loss or settings.tolerance or settings.loss == "log")


def _has_several_gaps(result: SavedResult, group_count: int) -> bool:
    return group_count * len(MEASURES[result.settings.measure].about) > 2


def _trials(result: SavedResult) -> list[DetectorTrial]:
    remedy = getattr(result, "remedy", None)
    return remedy.detectors if remedy else []


# The rules by which `verify` checks such a result.

MADE_OTHERWISE = "these are resampled estimates, which an earlier release made in another way"
# Format 2 followed these rules for reading a table, and recorded where it had. They now always hold.
TABLE_RULES_OF_FORMAT_2 = {
    TableRule.FIRST_ROW,
    TableRule.MISSING_LIST,
    TableRule.LOWEST_BAND,
    TableRule.CENTURY,
    TableRule.MONTHS,
}
RETIRED_CHOICES = re.compile("(rows that are not people|first row|missing values)$|(lowest band|months|first year) in ")

FIRST_VERSION = "0.1.0"
FAINTEST = 1e-9  # its honest model left out directions with up to this share of the largest spread
BOUND_ROUNDING = 1e-6  # it measured a cut's imbalance in floating point, and the limit on margins magnified the error


def rules_for(result: SavedResult, ledger: Ledger) -> ReleaseRules:
    """The rules of the release that made this result."""
    if result.original_format == FORMAT:
        return ReleaseRules()
    if (result.version, result.original_format) == (FIRST_VERSION, 1):
        return FirstReleaseRules(result, ledger)
    return EarlierRules(result, ledger)


class EarlierRules(ReleaseRules):
    """How a result of format 1 or 2 is checked: against the settings that it recorded, by its release's rules."""

    reads_as_before_format_3 = True

    def __init__(self, result: SavedResult, ledger: Ledger) -> None:
        self.result = result
        self.ledger = ledger
        self.is_format_2_or_later = result.original_format > 1

    def refuse_if_superseded(self) -> None:
        if _rests_on_the_old_violation(self.result):
            raise InputError(
                Message(
                    "score-superseded",
                    "This result cannot be checked, which says nothing against it. {reason} Run it again.",
                    reason=OLD_VIOLATION,
                )
            )

    def conclude(self) -> None:
        self._refuse_another_reading()
        if self.result.kind == "robustness" and self.result.original_format == 1:
            why = (
                "format 1 counts no honest tree and resamples in one stage, which understates them. Run the audit again"
            )
            self.ledger.leave("whether the false alarms are a fair estimate", why)
        for reason in reasons_to_run_again(self.result):
            self.ledger.leave("whether the verdict is right", f"{reason} Run the audit again")

    def _refuse_another_reading(self) -> None:
        """Refuse a result whose table is now read otherwise, once its figures have been checked.

        The safe readings are waived for that check, as `as_is` would waive them, so a false figure is still found.
        Other rules cannot be waived: where one of those applied, a figure that differs may be owed to it.
        """
        rules = self.ledger.rules_waived
        if self.ledger.faults:
            rules = self.ledger.rules_followed
            if self.result.original_format == 2:
                rules = rules - TABLE_RULES_OF_FORMAT_2
        if rules:
            raise InputError(
                Message(
                    "table-read-otherwise",
                    "This result rests on a table that is now read otherwise, so it is called neither true nor false. "
                    "Its release did not follow today's rule: {rules}. Run it again.",
                    rules="; ".join(rule for rule in TableRule if rule in rules),
                )
            )

    def as_saved(self, derived: Node) -> Node:
        return _as_if_migrated(derived, self.result.original_format)

    def input_as_saved(self, saved: records.Input, derived: records.Input) -> records.Input:
        if derived.rows != saved.rows or derived.left_out_rows.get("missing", 0) == saved.left_out_rows.get(
            "missing", 0
        ):
            return derived
        why = "an earlier release counted a row with neither a decision nor a group among those with a missing value"
        return replace(derived, left_out_rows=self.ledger.trust("input.left_out_rows", saved.left_out_rows, why))

    def record_retired_choices(self, saved: records.Input, reading: Reading) -> None:
        why = "an earlier release recorded this choice, which no longer changes how a table is read"
        for choice in filter(RETIRED_CHOICES.match, saved.reading):
            reading.record(choice, self.ledger.trust(f"input.reading.{choice}", saved.reading[choice], why))

    def builder(self, audit: AuditTable, source: records.Input) -> Builder:
        return EarlierBuilder(audit, source, self.result, self.ledger)

    def budget_settings(self, settings: Settings, vendor: Figures | None) -> Settings:
        if vendor is None or not _vendor_set_the_floor(self.result):
            return settings
        return settings.model_copy(update={"min_fidelity": [vendor.fidelity]})

    def pairs_to_judge(self, suing: SuingSet) -> tuple[GroupPair, ...]:
        return ()

    def trusts_estimates(self) -> bool:
        self.ledger.leave("false alarms, calibrated deltas, the rows needed and forecasts", MADE_OTHERWISE)
        return True

    def gap_interval(self, saved: list[float], derived: list[float], suing: SuingSet) -> list[float]:
        if len(suing.group_lines) <= 2:
            return derived
        why = "an earlier release shared its confidence among the pairs of groups in another way"
        return self.ledger.trust("gap_interval", saved, why)


class EarlierBuilder(Builder):
    """Makes a result's parts as before format 3, when every share hidden was a share of the spread."""

    def __init__(self, audit: AuditTable, source: records.Input, result: SavedResult, ledger: Ledger) -> None:
        super().__init__(audit, source)
        self.vendor_bears_on_the_verdict = result.original_format > 1
        self._saved_explanation: records.Explanation | None = getattr(result, "explanation", None)
        self._ledger = ledger

    def detection(self, scored: Scored, delta: float | None) -> Detection:
        detection = super().detection(scored, delta)
        return replace(detection, hidden=hidden_share(detection.explainer_spread, detection.black_box_gap))

    def explanation(self, min_fidelity: float) -> records.Explanation | None:
        """The vendor's explainer under the floor that `_add_vendor_floor` gave it, which `as_saved` works out again."""
        saved = self._saved_explanation
        derived = super().explanation(saved.min_fidelity if saved else min_fidelity)
        if derived is None:
            return None
        hidden = hidden_share(derived.spread, self.suing.black_box.spread)
        finding = derived.finding
        if finding and saved and saved.finding:
            where = "explanation.finding.hidden_interval"
            interval = self._ledger.trust(where, saved.finding.hidden_interval, MADE_OTHERWISE)
            finding = replace(finding, hidden_interval=interval, reverses=hidden is not None and derived.gap < 0)
        return replace(derived, hidden=hidden, finding=finding)


class FirstReleaseRules(EarlierRules):
    """The further allowances for version 0.1.0, which worked out cuts and the honest model in other ways.

    Anyone can write that version into a result. So each allowance that could hide a fault is listed as unchecked.
    """

    def find_span(self, whitened: WhitenedRows, honest: Logistic) -> Span:
        span = find_span(whitened, 0.0, drop_last_digits=True)
        why = f"version {FIRST_VERSION} did not bound the rounding in its cuts"
        self.ledger.bound_rounding = BOUND_ROUNDING
        self.ledger.leave("each bound past its sixth decimal place, or whether it could be tighter", why)
        if span.dropped_unproved:
            self.ledger.leave("models that rest on the last digits of collinear columns", why)
        return span

    def cut(self, span: Span, chances: Floats) -> Cut:
        """It balanced the chances on a rounded basis, and the limit on margins would magnify what that left."""
        return replace(Cut.at(span, span.rebalanced(chances)), q=chances)

    def as_claimed(self, certificate: Certificate, claimed_value: float, constraints: Constraints) -> Certificate:
        """Balanced again, a cut may prove a little more than it claimed. Then the claim stands."""
        if not certificate.cut:
            return certificate
        excess = max(certificate.value_at(constraints) - claimed_value, 0)
        return replace(certificate, value=certificate.value - excess)

    def excuses_honest_model(self, suing: SuingSet, honest: Logistic) -> bool:
        """Its own test of the honest model saw only the directions that it kept."""
        whitened = whiten(merge_rows(suing), FAINTEST)
        theta = honest.to_theta(whitened)
        _, allowed = honest_gradient(whitened, honest)
        if not honest_gradient_norm(whitened, theta, whitened.Z @ theta) <= allowed:
            return False
        self.ledger.leave(
            "whether `honest` has the least loss of all",
            f"version {FIRST_VERSION} left last digits, and directions with under {FAINTEST:g} of the spread, out of "
            "its fit",
        )
        return True
