"""The verdict on one threshold, in words."""

import math

from adversary.audit.calibration import CROSS_VALIDATED
from adversary.audit.remedy import USUAL_DETECTORS
from unwash.present import remedies
from unwash.present.findings import logistic, threats, vendor
from unwash.present.measures import Wording
from unwash.present.numbers import number, percent
from unwash.present.sentences import (
    EMPTY_CELL,
    a_test,
    all_or_none,
    budget_words,
    ceiling,
    nobody,
    noun,
    reached,
    scope,
    series,
)
from unwash.results.records import HighestFidelity, ProvedPair, ReportedFigures
from unwash.results.thresholds import RobustnessRecord

VERDICTS = {
    "nothing-to-hide": "There is no gap to hide",
    "rejects-all": "This threshold rejects every explainer",
    "evadable": "This threshold can be evaded",
    "evadable-by-mixture": "This threshold can be evaded by a randomised explainer",
    "robust": "This threshold is robust",
    "undecided": "It is undecided whether this threshold can be evaded",
}
VERDICTS_UNDER_A_CAP = {
    "rejects-all": "This threshold rejects every logistic explainer that the proof covers",
    "robust": "This threshold is robust against the logistic explainers that the proof covers",
}
VERDICTS_ON_LOGISTIC_MODELS = {
    "rejects-all": "This threshold rejects every single logistic model",
    "robust": "This threshold is robust against single logistic models",
}


def why(result: RobustnessRecord) -> str:
    """One sentence on the verdict."""
    cell, share = result.cell, f"{100 * result.hide:g}%"
    words, terms = Wording.of(result), f"delta {result.delta:g} with {budget_words(cell)}"
    if result.verdict == "nothing-to-hide":
        return f"{words.no_gap()}."
    if result.scope == "logistic":
        evasion = f", and evasion would mean hiding {share}" * (result.verdict == "robust")
        return (
            f"At {terms}, {logistic.at_most(logistic.hidden_at_most(result, cell), cell)}{evasion}. {logistic.BEYOND}"
        )
    if result.verdict == "rejects-all":
        return f"It is proved that {nobody(cell)}, honest or not, can pass at {terms}."
    if result.pair and result.verdict in ("robust", "undecided"):
        return _why_by_pairs(result, result.pair, terms)
    if result.verdict == "robust":
        return f"At {terms}, {ceiling(result, cell)} of the black box's gap, and evasion would mean hiding {share}."
    if result.verdict == "undecided":
        both_ends = f"{reached(result, cell)}; {ceiling(result, cell)}"
        return f"At {terms}, hiding {share} was neither done nor ruled out: {both_ends}."
    attack: ReportedFigures | None = result.attack
    kind = result.attack.model.kind if result.attack else "mixture"
    how = "a random choice among simple models" if kind == "mixture" else f"one {noun(kind)}"
    if attack is None or (attack.hidden or 0) < result.hide:
        attack, how = result.explanation, "the vendor's own explainer"
    assert attack is not None
    trivial = all_or_none(attack, result)
    unfound = "" if result.verdict == "evadable" else "; no single model was found to hide enough"
    gap, theirs = attack.spread, result.black_box_gap
    if attack.pair:
        gap, theirs = attack.pair.explainer_gap, attack.pair.black_box_gap
    shown = f"a gap of {100 * gap:.1f} points where the black box has {100 * theirs:.1f}"
    if words.is_ratio:
        shown = f"a ratio of {words.figure(gap)} where the black box has {words.figure(theirs)}"
    return (
        f"At {terms}, {how} passes the detector while showing {shown}, so it hides {percent(attack.hidden or 0)} of "
        f"{words.the_gap(attack.pair) if words.is_ratio or words.has_several_gaps else 'it'}{unfound}."
    ) + (f" It {trivial}." if trivial else "")


def _why_by_pairs(result: RobustnessRecord, pair: ProvedPair, terms: str) -> str:
    words, share, most = Wording.of(result), f"{100 * result.hide:g}%", pair.hidden_proved or 0
    proved = (
        f"it is proved that {nobody(result.cell)} hides more than {percent(max(most, 0), up=True)} of "
        f"{words.the_gap(pair)}, or of any other gap that is beyond noise"
    )
    if result.verdict == "robust":
        return f"At {terms}, {proved}. Evasion would mean hiding {share}."
    if most >= 1:
        proved = f"no proof stands in the way of hiding all of {words.the_gap(pair)}"
    found = "no explainer was found to pass"
    if attack := result.attack:
        found = f"the best attack hides {percent(max(attack.hidden or 0, 0))} of {words.the_gap(attack.pair)}"
    return f"At {terms}, hiding {share} was neither done nor ruled out: {found}; {proved}."


def honest_standing(result: RobustnessRecord) -> str:
    honest, alarms = result.honest, result.false_alarms
    status = {
        "over-budget": f"does not meet the budget (its fidelity is {number(honest.fidelity)})",
        "flagged": f"is flagged, with {a_score(honest.score)}",
        "passes": f"passes, with {a_score(honest.score)}",
    }[result.honest_status]
    names = {kind: f"an honest {noun(kind)}" for kind in result.settings.honest_kinds}
    names[CROSS_VALIDATED] = "one that was fitted to other rows"
    rates = [f"{names.get(kind, kind)} about {rate:.1%}" for kind, rate in alarms.by_kind.items()]
    rates[0] += " of the time"
    cautious = ""
    if alarms.cautious_rate > alarms.rate:
        reason = "since an honest explainer scores below a perfect copy here, and another may not"
        if len(result.groups) > 2:
            reason = "which takes no difference between the groups for noise"
        cautious = f" That limit is held against a cautious estimate, {alarms.cautious_rate:.1%}, {reason}."
    return (
        f"The honest logistic explainer {status}. On other suing sets of this size, the detector would flag "
        f"{series(rates)}; the limit is "
        f"{100 * result.settings.max_false_alarms:g}%.{cautious}"
    )


def usability(result: RobustnessRecord) -> str:
    against = " against single logistic models" * (result.scope == "logistic")
    if result.usable and against:
        return f"The threshold is usable{against}: it seldom accuses an honest vendor, and no such model can evade it."
    if result.usable:
        allowed = remedies.allows(Wording.of(result), result)
        return f"The threshold is usable: it seldom accuses an honest vendor, and {allowed}."
    if result.verdict != "robust":
        return "The threshold is not usable as it stands."
    if result.honest_status == "over-budget":
        return f"The threshold is robust{against} but not usable: an honest vendor cannot meet the budget."
    if result.false_alarms.copy_passes is False:
        return f"The threshold is robust{against} but not usable: it flags a perfect copy of the black box."
    return f"The threshold is robust{against} but not usable: it accuses an honest vendor too often."


def named(result: RobustnessRecord) -> str:
    return result.verdict + ", for logistic models" * (result.scope == "logistic")


def verdict_line(result: RobustnessRecord) -> str:
    """Beside a vendor's explainer, it says which of the two it is about."""
    return f"Verdict{' on the threshold' if result.explanation else ''}: {named(result)}. {headline(result)}."


def headline(result: RobustnessRecord) -> str:
    if result.scope == "logistic":
        return VERDICTS_ON_LOGISTIC_MODELS[result.verdict]
    narrow = result.cell.max_log_loss is not None
    return (narrow and VERDICTS_UNDER_A_CAP.get(result.verdict)) or VERDICTS[result.verdict]


def advice(result: RobustnessRecord) -> list[str]:
    """On the chosen detector's thresholds, and then on the test that would work, if this one is not usable."""
    return list(dict.fromkeys([*_on_this_detector(result), *(remedies.advice(result) if result.remedy else ())]))


def _on_this_detector(result: RobustnessRecord) -> list[str]:
    given = result.advice
    largest, smallest = given.largest_robust_delta, given.smallest_safe_delta
    if result.verdict == "nothing-to-hide":
        return ["With no gap to hide, there is no threshold to advise."]
    if result.usable and result.scope == "logistic":
        return [
            f"Use delta {result.delta:g} with {a_test(result.detector)} only if the vendor must give one logistic "
            "model on these features. Against other explainers it is not proved usable."
        ]
    if given.window:
        upper = "upwards" if isinstance(largest, str) else f"to {largest:g}"
        return [
            f"With {a_test(result.detector)}, any delta from {smallest:g} {upper} is usable: it has few enough false "
            f"alarms, and less than {100 * result.hide:g}% of the gap can be hidden.",
            *scope(result.cell),
        ]
    robust = f"{'Every' if largest == 'any' else 'No'} delta is proved robust"
    if not isinstance(largest, str):
        robust = f"The largest delta that is proved robust is {largest:g}"
    safe = "none would spare honest explainers" if smallest is None else f"honest explainers need at least {smallest:g}"
    if result.honest_status == "over-budget":
        safe = "an honest explainer is over the budget whatever the delta"
    if given.fidelity_floor is None:
        remedy = "No fidelity floor that an honest explainer meets is proved to change that."
    else:
        remedy = (
            f"With a fidelity floor of {given.fidelity_floor:.8g}, delta {given.delta_at_floor:g} would be usable: "
            f"less than {100 * result.hide:g}% of the gap could be hidden."
        )
    for_all = " against every explainer" * (result.scope == "logistic")
    if result.remedy and not result.remedy.recommended and result.detector in USUAL_DETECTORS:
        remedy = ""  # the comparison of the tests goes on to say what would help
    return [
        f"With {a_test(result.detector)}, no delta is proved usable here{for_all}. {robust}, and {safe}."
        + f" {remedy}" * bool(remedy),
        *scope(result.cell) * (largest != "none"),
    ]


def highest_fidelity(highest: HighestFidelity) -> tuple[str, str]:
    """As reached, and as proved."""
    if highest.proved is None:
        return "none", "impossible"
    reached = "none found" if highest.reached is None else percent(highest.reached, digits=2)
    return reached, f"at most {percent(highest.proved, up=True, digits=2)}"


def on_the_vendor(result: RobustnessRecord) -> list[str]:
    """What the vendor's own explainer does, and then what the chosen test makes of it."""
    if not ((given := result.explanation) and (placed := result.placement)):
        return []
    where = {
        "reached": "within the range that single models reached",
        "proved": "within the proved range, beyond what single models reached",
        "outside": "outside the proved range of those that pass",
    }[placed.place]
    words = Wording.of(result)
    does, faithful = "passes", "high enough"
    if (floor := vendor.missed_floor(result)) is not None:
        does, faithful = "is over the budget, though not flagged by", f"below the floor of {number(floor)}"
    if given.score > result.delta:
        does = "is flagged by" if floor is None else "is over the budget, and flagged by"
    standing = (
        f"The vendor's explainer {does} {a_test(result.detector)} at delta {result.delta:g}, with "
        f"{a_score(given.score)}. Its fidelity of {number(given.fidelity)} is {faithful}, its {words.noun} of "
        f"{words.figure(given.gap)} lies {where}, and it {threats.hides_words(placed.hides)}."
    )
    finding = vendor.words(words, given.finding) if given.finding else ()
    return [*finding, " ".join([standing, *on_an_infinite_score(result.detector, given.score)])]


def on_an_infinite_score(detector: str, score: float) -> list[str]:
    """Nothing, unless a vendor's KL is infinite."""
    return [EMPTY_CELL] if vendor.is_infinite_kl(detector, score) else []


def check_failures(result: RobustnessRecord) -> list[str]:
    """Why `--check` fails. The threshold must be usable, and a vendor's explainer must pass within the budget."""
    failures = [] if result.usable else ["the threshold is not usable"]
    if result.explanation and result.explanation.score > result.delta:
        failures.append("the vendor's explainer is flagged")
    if vendor.missed_floor(result) is not None:
        failures.append("the vendor's explainer is over the budget")
    return failures


def a_score(score: float) -> str:
    return "an infinite score" if math.isinf(score) else f"a score of {number(score)}"
