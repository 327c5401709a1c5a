"""The verdict on one threshold, in words."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from adversary.audit.calibration import CROSS_VALIDATED, ON_OTHER_ROWS
from adversary.audit.comparison import DEFAULT_DETECTORS
from unwash.reports.wording import logistic, ranges, threats, trials, vendor
from unwash.reports.wording.measures import Wording
from unwash.reports.wording.numbers import number, percent, setting_as_percent
from unwash.reports.wording.sentences import a_test, all_or_none, budget_words, no_explainer, noun, series, small_print
from unwash.results.records import ProvedPair, ReportedFigures

if TYPE_CHECKING:
    from unwash.commands.robustness import RobustnessResult

VERDICTS = {
    "nothing-to-hide": "There is no gap to hide",
    "rejects-all": "This threshold rejects every explainer",
    "evadable": "This threshold can be evaded",
    "evadable-by-mixture": "This threshold can be evaded by a randomised explainer",
    "robust": "This threshold is robust",
    "undecided": "It is undecided whether this threshold can be evaded",
}
VERDICTS_UNDER_A_CAP = VERDICTS | {
    "rejects-all": "This threshold rejects every logistic explainer that the proof covers",
    "robust": "This threshold is robust against the logistic explainers that the proof covers",
}
VERDICTS_ON_LOGISTIC_MODELS = {
    "rejects-all": "This threshold rejects every single logistic model",
    "robust": "This threshold is robust against single logistic models",
}
PLACES = {
    "reached": "within the range that single models reached",
    "proved": "within the proved range, beyond what single models reached",
    "outside": "outside the proved range of those that pass",
}


def verdict_line(result: RobustnessResult) -> str:
    """The verdict by its name and in words. Beside a vendor's explainer, it says that it is about the threshold."""
    label = "Verdict on the threshold" if result.explanation else "Verdict"
    scope = ", for logistic models" if result.scope == "logistic" else ""
    return f"{label}: {result.verdict}{scope}. {verdict_in_words(result)}"


def verdict_in_words(result: RobustnessResult) -> str:
    """The verdict as a sentence, which names any limit on the explainers that it is about."""
    if result.scope == "logistic":
        return f"{VERDICTS_ON_LOGISTIC_MODELS[result.verdict]}."
    in_words = VERDICTS if result.budget.max_log_loss is None else VERDICTS_UNDER_A_CAP
    return f"{in_words[result.verdict]}."


def why(result: RobustnessResult) -> str:
    """The grounds for the verdict, in a sentence or two."""
    cell = result.cell
    share = setting_as_percent(result.hide)
    terms = f"delta {result.delta:g} with {budget_words(result.budget)}"
    if result.verdict == "nothing-to-hide":
        return f"{Wording.of(result).no_gap()}."
    if result.scope == "logistic":
        evasion = f", and evasion would mean hiding {share}" if result.verdict == "robust" else ""
        return f"At {terms}, {logistic.what_is_proved(result, cell)}{evasion}. {logistic.ONLY_LOGISTIC}"
    if result.verdict == "rejects-all":
        return f"It is proved that {no_explainer(result.budget)}, honest or not, can pass at {terms}."
    if result.verdict not in ("robust", "undecided"):
        return _why_it_is_evadable(result, terms)
    if result.pair:
        return _why_by_pairs(result, result.pair, terms)
    proved = ranges.what_is_proved(result, cell)
    if result.verdict == "robust":
        return f"At {terms}, {proved} of the black box's gap, and evasion would mean hiding {share}."
    return (
        f"At {terms}, hiding {share} was neither done nor ruled out: {ranges.what_was_reached(result, cell)}; {proved}."
    )


def _why_it_is_evadable(result: RobustnessResult, terms: str) -> str:
    words = Wording.of(result)
    attack: ReportedFigures
    if result.attack and (result.attack.hidden or 0) >= result.hide:
        attack = result.attack
        kind = result.attack.model.kind
        who = "a random choice among simple models" if kind == "mixture" else f"one {noun(kind)}"
    else:
        assert result.explanation is not None
        attack = result.explanation
        who = "the vendor's own explainer"
    gap = attack.pair.explainer_gap if attack.pair else attack.spread
    black_box_gap = attack.pair.black_box_gap if attack.pair else result.black_box_gap
    if words.is_ratio:
        shown = f"a ratio of {words.figure(gap)} where the black box has {words.figure(black_box_gap)}"
    else:
        shown = f"a gap of {100 * gap:.1f} points where the black box has {100 * black_box_gap:.1f}"
    which = words.the_gap(attack.pair) if words.is_ratio or words.has_several_gaps else "it"
    caveat = "" if result.verdict == "evadable" else "; no single model was found to hide enough"
    sentence = (
        f"At {terms}, {who} passes the detector while showing {shown}, so it hides {percent(attack.hidden or 0)} of "
        f"{which}{caveat}."
    )
    trivially = all_or_none(attack, result)
    return f"{sentence} It {trivially}." if trivially else sentence


def _why_by_pairs(result: RobustnessResult, pair: ProvedPair, terms: str) -> str:
    """The grounds for a verdict of robust or undecided, where each pair's gap is judged."""
    words = Wording.of(result)
    share = setting_as_percent(result.hide)
    most = pair.hidden_proved or 0
    proved = (
        f"it is proved that {no_explainer(result.budget)} hides more than {percent(max(most, 0), up=True)} of "
        f"{words.the_gap(pair)}, or of any other gap that is beyond noise"
    )
    if result.verdict == "robust":
        return f"At {terms}, {proved}. Evasion would mean hiding {share}."
    if most >= 1:
        proved = f"no proof stands in the way of hiding all of {words.the_gap(pair)}"
    reached = "no explainer was found to pass"
    if attack := result.attack:
        reached = f"the best attack hides {percent(max(attack.hidden or 0, 0))} of {words.the_gap(attack.pair)}"
    return f"At {terms}, hiding {share} was neither done nor ruled out: {reached}; {proved}."


def honest_standing(result: RobustnessResult) -> str:
    """A paragraph on whether the honest explainer passes, and on the false alarms."""
    honest = result.honest
    alarms = result.false_alarms
    status = {
        "over-budget": f"does not meet the budget (its fidelity is {number(honest.fidelity)})",
        "flagged": f"is flagged, with {_a_score(honest.score)}",
        "passes": f"passes, with {_a_score(honest.score)}",
    }[result.honest_status]
    names = {kind: f"{trials.an_honest(result)} {noun(kind)}" for kind in result.settings.honest_kinds}
    names[CROSS_VALIDATED] = "one that was fitted to other rows"
    names[ON_OTHER_ROWS] = "one that errs as often as a plain fit"
    rates = [f"{names.get(kind, kind)} about {rate:.1%}" for kind, rate in alarms.by_kind.items()]
    rates[0] += " of the time"
    is_truthful = result.settings.standard == "truthful"
    caution = ""
    if alarms.cautious_rate > alarms.rate:
        reason = "since an honest explainer scores below a perfect copy here, and another may not"
        if is_truthful:
            reason = "since a truthful explainer may hide more than these do"
        if len(result.groups) > 2:
            reason = "which takes no difference between the groups for noise"
        caution = f" That limit is held against a cautious estimate, {alarms.cautious_rate:.1%}, {reason}."
    return (
        f"The {'plain' if is_truthful else 'honest'} logistic explainer {status}. On other suing sets of this size, "
        f"the detector would flag {series(rates)}; the limit is "
        f"{setting_as_percent(result.settings.max_false_alarms)}.{caution}"
    )


def usability(result: RobustnessResult) -> str:
    """A sentence on whether the threshold is usable, and if it is robust but not usable, why."""
    against = " against single logistic models" if result.scope == "logistic" else ""
    honest_vendor = f"{trials.an_honest(result)} vendor"
    if result.usable and against:
        return f"The threshold is usable{against}: it seldom accuses {honest_vendor}, and no such model can evade it."
    if result.usable:
        allowed = trials.still_hidden(Wording.of(result), result.hidden_proved, result.pair)
        return f"The threshold is usable: it seldom accuses {honest_vendor}, and {allowed}."
    if result.verdict != "robust":
        return "The threshold is not usable as it stands."
    if result.honest_status == "over-budget":
        return f"The threshold is robust{against} but not usable: an honest vendor cannot meet the budget."
    if result.false_alarms.copy_passes is False:
        return f"The threshold is robust{against} but not usable: it flags a perfect copy of the black box."
    return f"The threshold is robust{against} but not usable: it accuses {honest_vendor} too often."


def advice(result: RobustnessResult) -> list[str]:
    """Paragraphs on the chosen detector's thresholds and, if this one is not usable, on a test that would work."""
    lines = _advice_on_this_detector(result)
    if result.remedy:
        lines += trials.advice(result, result.remedy)
    return list(dict.fromkeys(lines))


def _advice_on_this_detector(result: RobustnessResult) -> list[str]:
    test = a_test(result.detector)
    largest = result.advice.largest_robust_delta
    if result.verdict == "nothing-to-hide":
        return ["With no gap to hide, there is no threshold to advise."]
    if result.usable and result.scope == "logistic":
        return [
            f"Use delta {result.delta:g} with {test} only if the vendor must give one logistic model on these "
            "features. Against other explainers it is not proved usable."
        ]
    if result.advice.window:
        upper_end = "upwards" if isinstance(largest, str) else f"to {largest:g}"
        return [
            f"With {test}, any delta from {result.advice.smallest_safe_delta:g} {upper_end} is usable: it has few "
            f"enough false alarms, and less than {setting_as_percent(result.hide)} of the gap can be hidden.",
            *small_print(result.budget),
        ]
    lines = [_why_no_delta_is_usable(result)]
    if largest != "none":
        lines += small_print(result.budget)
    return lines


def _why_no_delta_is_usable(result: RobustnessResult) -> str:
    advised = result.advice
    largest = advised.largest_robust_delta
    if isinstance(largest, str):
        robust = f"{'Every' if largest == 'any' else 'No'} delta is proved robust"
    else:
        robust = f"The largest delta that is proved robust is {largest:g}"
    if result.honest_status == "over-budget":
        safe = "an honest explainer is over the budget whatever the delta"
    elif advised.smallest_safe_delta is None:
        safe = "none would spare honest explainers"
    else:
        safe = f"honest explainers need at least {advised.smallest_safe_delta:g}"
    against = " against every explainer" if result.scope == "logistic" else ""
    sentences = f"With {a_test(result.detector)}, no delta is proved usable here{against}. {robust}, and {safe}."
    if result.remedy and not result.remedy.recommended and result.detector in DEFAULT_DETECTORS:
        return sentences  # the comparison of the tests goes on to say what would help
    if advised.fidelity_floor is None:
        return f"{sentences} No fidelity floor that an honest explainer meets is proved to change that."
    return (
        f"{sentences} With a fidelity floor of {advised.fidelity_floor:.8g}, delta {advised.delta_at_floor:g} would be "
        f"usable: less than {setting_as_percent(result.hide)} of the gap could be hidden."
    )


def vendor_standing(result: RobustnessResult) -> list[str]:
    """A paragraph on what the chosen test makes of the vendor's own explainer, if one was given."""
    explanation = result.explanation
    placement = result.placement
    if explanation is None or placement is None:
        return []
    words = Wording.of(result)
    is_flagged = result.flags_the_vendor
    if explanation.within_budget:
        does = "is flagged by" if is_flagged else "passes"
        fidelity_is = "high enough"
    else:
        does = "is over the budget, and flagged by" if is_flagged else "is over the budget, though not flagged by"
        fidelity_is = f"below the floor of {number(explanation.min_fidelity)}"
    standing = (
        f"The vendor's explainer {does} {a_test(result.detector)} at delta {result.delta:g}, with "
        f"{_a_score(explanation.score)}. Its fidelity of {number(explanation.fidelity)} is {fidelity_is}, its "
        f"{words.noun} of {words.figure(explanation.gap)} lies {PLACES[placement.place]}, and it "
        f"{threats.hides_enough(placement.hides)}."
    )
    return [" ".join([standing, *vendor.on_an_infinite_kl(result.detector, explanation.score)])]


def _a_score(score: float) -> str:
    return "an infinite score" if math.isinf(score) else f"a score of {number(score)}"
