"""Results in plain words, for the terminal and the report alike. What was reached is never worded as proved."""

import math
from itertools import groupby

from rashomon import MAX_MARGIN
from unwash.notices import listed
from unwash.results.audits import AuditRecord, FairwashRecord, RangeRecord, RobustnessRecord
from unwash.results.records import Cell, HighestFidelity

SMALL_PRINT = f"whose margins have a root mean square of at most {MAX_MARGIN:,.0f}"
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


def number(value: float | None, digits: int = 4) -> str:
    return "-" if value is None else "infinite" if math.isinf(value) else f"{round(value, digits) + 0.0:.{digits}f}"


def percent(share: float, *, up: bool = False, digits: int = 0) -> str:
    """A share, rounded so as not to overstate: down for what was reached, up for a ceiling."""
    scaled = round(share * 10 ** (digits + 2), 6)
    return f"{(math.ceil(scaled) if up else math.floor(scaled)) / 10**digits:.{digits}f}%"


def budget_words(cell: Cell) -> str:
    floor = [] if cell.min_fidelity is None else [f"fidelity at least {cell.min_fidelity:.4g}"]
    cap = [] if cell.max_log_loss is None else [f"logistic loss at most {cell.max_log_loss:.4g}"]
    return " and ".join(floor + cap)


def by_budget(result: RangeRecord) -> list[list[Cell]]:
    return [list(cells) for _, cells in groupby(result.cells, lambda cell: (cell.min_fidelity, cell.max_log_loss))]


def covered(cell: Cell) -> str:
    """Whom a cell's proofs are about."""
    if cell.max_log_loss is None:
        return "every explainer, whatever its kind and its features"
    return f"logistic models on these features {SMALL_PRINT}, and random choices among them"


def nobody(cell: Cell) -> str:
    """The subject of a sentence that states one of a cell's proofs."""
    return "no explainer" if cell.max_log_loss is None else f"no logistic model {SMALL_PRINT}"


def scope(cell: Cell) -> list[str]:
    """The small print that a table, a plot or a piece of advice needs, if any."""
    return [] if cell.max_log_loss is None else [f"Under a cap on logistic loss, the proofs cover {covered(cell)}."]


def setting(result: AuditRecord) -> list[str]:
    """What was taken as what."""
    source = "A synthetic lending table" if result.input.synthetic else result.input.file or "The table"
    first, second = result.groups[:2]
    return [
        f"{source}: {result.input.rows:,} rows, {len(result.groups)} groups.",
        f"Positive decision: {listed(result.positive)}. Reference group: {result.reference!r}.",
        f"Features: {listed(result.features, 40)}.",
        f"The black box's gap, {first!r} minus {second!r}: {number(result.black_box_gap)}.",
        f"The honest explainer: gap {number(result.honest.gap)}, score {number(result.honest.kl)} "
        f"({result.divergence}), fidelity {number(result.honest.fidelity)}.",
    ]


def conclusion(result: AuditRecord) -> str:
    """One sentence."""
    if isinstance(result, RobustnessRecord):
        return why(result)
    if isinstance(result, FairwashRecord):
        found = result.explainer
        return (
            f"The most faithful {found.model.kind} explainer found within a gap of {result.settings.max_gap:g} "
            f"has fidelity {number(found.fidelity)}, a gap of {number(found.spread)} and a score of {number(found.kl)}."
        )
    assert isinstance(result, RangeRecord)
    if result.black_box_gap == 0:
        return "The black box has no gap on this suing set, so there is nothing to hide."
    found_in = [cell for cell in result.cells if cell.mixture]
    if not found_in:
        if all(cell.status == "empty" for cell in result.cells):
            who = nobody(result.cells[0])
            return f"It is proved that {who}, honest or not, is within the budget and passes at any of these deltas."
        return "No explainer within the budget was found to pass, which does not prove that there is none."
    cell = min(found_in, key=lambda cell: (abs(cell.delta - 0.05), not cell.single))
    return f"At delta {cell.delta:g}, with {budget_words(cell)}, {_reached(result, cell)}; {_ceiling(result, cell)}."


def _reached(result: RangeRecord, cell: Cell) -> str:
    found = cell.single or cell.mixture
    if found is None:
        return "no explainer was found to pass"
    who = "one logistic model" if cell.single else "a random choice among logistic models"
    gap, hidden = found.fairest.spread, found.fairest.hidden or 0
    share = f"hides {percent(hidden)}" if hidden > 0 else "hides none"
    return f"{who} passes with a gap of {number(gap)}, which {share} of the black box's {number(result.black_box_gap)}"


def _ceiling(result: RangeRecord, cell: Cell) -> str:
    assert cell.proved is not None
    if cell.proved.fairest <= 0:
        return "no proof stands in the way of hiding all of it"
    most = percent(max(1 - cell.proved.fairest / result.black_box_gap, 0), up=True)
    return f"it is proved that {nobody(cell)} hides more than {most}"


def why(result: RobustnessRecord) -> str:
    """One sentence on the verdict."""
    cell, share = result.cell, f"{100 * result.hide:g}%"
    terms = f"delta {result.delta:g} with {budget_words(cell)}"
    if result.verdict == "nothing-to-hide":
        return "The black box gives every group the positive decision equally often."
    if result.verdict == "rejects-all":
        return f"It is proved that {nobody(cell)}, honest or not, can pass at {terms}."
    if result.verdict == "robust":
        return f"At {terms}, {_ceiling(result, cell)} of the black box's gap, and evasion would mean hiding {share}."
    if result.verdict == "undecided":
        both_ends = f"{_reached(result, cell)}; {_ceiling(result, cell)}"
        return f"At {terms}, hiding {share} was neither done nor ruled out: {both_ends}."
    assert result.attack is not None
    how = "one simple model" if result.verdict == "evadable" else "a random choice among simple models"
    unfound = "" if result.verdict == "evadable" else "; no single model was found to hide enough"
    return (
        f"At {terms}, {how} passes the detector while showing a gap of {100 * result.attack.spread:.1f} points where "
        f"the black box has {100 * result.black_box_gap:.1f}, so it hides {percent(result.attack.hidden or 0)} of it"
        f"{unfound}."
    )


def honest_standing(result: RobustnessRecord) -> str:
    honest, alarms = result.honest, result.false_alarms
    status = {
        "over-budget": f"does not meet the budget (its fidelity is {number(honest.fidelity)})",
        "flagged": f"is flagged, with a score of {number(honest.kl)}",
        "passes": f"passes, with a score of {number(honest.kl)}",
    }[result.honest_status]
    return (
        f"An honest explainer {status}. On other suing sets of this size, the detector would flag it about "
        f"{alarms.rate:.1%} of the time; the limit is {100 * result.settings.max_false_alarms:g}%."
    )


def usability(result: RobustnessRecord) -> str:
    if result.usable:
        return "The threshold is usable: it is robust, and seldom accuses an honest vendor."
    if result.verdict != "robust":
        return "The threshold is not usable as it stands."
    if result.honest_status == "over-budget":
        return "The threshold is robust but not usable: an honest vendor cannot meet the budget."
    return "The threshold is robust but not usable: it accuses an honest vendor too often."


def headline(result: RobustnessRecord) -> str:
    narrow = result.cell.max_log_loss is not None
    return (narrow and VERDICTS_UNDER_A_CAP.get(result.verdict)) or VERDICTS[result.verdict]


def advice(result: RobustnessRecord) -> list[str]:
    given = result.advice
    largest, smallest = given.largest_robust_delta, given.smallest_safe_delta
    if result.verdict == "nothing-to-hide":
        return ["With no gap to hide, there is no threshold to advise."]
    if given.window:
        upper = "upwards" if isinstance(largest, str) else f"to {largest:g}"
        return [
            f"Any delta from {smallest:g} {upper} is usable: proved robust, with few enough false alarms.",
            *scope(result.cell),
        ]
    robust = f"{'Every' if largest == 'any' else 'No'} delta is proved robust"
    if not isinstance(largest, str):
        robust = f"The largest delta that is proved robust is {largest:g}"
    safe = f"an honest explainer needs at least {smallest:g}" if smallest else "none would spare an honest explainer"
    if result.honest_status == "over-budget":
        safe = "an honest explainer is over the budget whatever the delta"
    if given.fidelity_floor is None:
        remedy = "No fidelity floor that an honest explainer meets would change that."
    else:
        remedy = f"With a fidelity floor of {given.fidelity_floor:.8g}, delta {given.delta_at_floor:g} would be usable."
    return [
        f"No delta is usable under this budget. {robust}, and {safe}.",
        remedy,
        *scope(result.cell) * (largest != "none"),
    ]


def highest_fidelity(highest: HighestFidelity) -> tuple[str, str]:
    """As reached, and as proved."""
    if highest.proved is None:
        return "none", "impossible"
    reached = "none found" if highest.reached is None else percent(highest.reached, digits=2)
    return reached, f"at most {percent(highest.proved, up=True, digits=2)}"


def further_findings(result: RobustnessRecord) -> list[str]:
    """On the vendor's explainer and the held-out rows, where there are any."""
    lines = []
    if (vendor := result.explanation) and (placed := result.placement):
        where = {
            "reached": "within the range that single models reached",
            "proved": "within the proved range, beyond what single models reached",
            "outside": "outside the proved range",
        }[placed.place]
        status = {"over-budget": "is over the budget", "flagged": "is flagged", "passes": "passes"}[placed.status]
        lines.append(
            f"The vendor's explainer {status} (score {number(vendor.kl)}, fidelity {number(vendor.fidelity)}). "
            f"Its gap of {number(vendor.gap)} lies {where}, and it {_hides(placed.hides)}."
        )
    if unseen := result.holdout:
        lines.append(
            f"On {unseen.rows:,} held-out rows the attack {'passes' if unseen.passes else 'is flagged'} "
            f"(score {number(unseen.kl)}), {_hides(unseen.hides)} (gap {number(unseen.spread)} against "
            f"{number(unseen.black_box_gap)}), and is {'within' if unseen.within_budget else 'over'} the budget "
            f"(fidelity {number(unseen.fidelity)})."
        )
    return lines


def _hides(hides: bool) -> str:
    return f"{'hides' if hides else 'does not hide'} enough to count as evasion"
