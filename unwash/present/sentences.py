"""Results in plain words, for the terminal and the report alike. What was reached is never worded as proved."""

from collections.abc import Collection, Iterable
from itertools import groupby

from detect.detection import Pair
from detect.detectors import DETECTORS
from detect.detectors.convex import ConvexDetector
from detect.detectors.kl import DIVERGENCES
from rashomon import FAMILIES, MAX_MARGIN
from unwash.notices import counted, listed
from unwash.present.measures import Wording
from unwash.present.numbers import number, percent
from unwash.present.overview import left_out_rows
from unwash.results.audits import AuditRecord, RangeRecord, Record
from unwash.results.model import Model, parts
from unwash.results.outdated import reasons_to_run_again
from unwash.results.records import Cell, Input, Reached, ReportedFigures
from unwash.results.thresholds import CalibrationRecord, RobustnessRecord

SMALL_PRINT = f"whose margins have a root mean square of at most {MAX_MARGIN:,.0f}"
OF_THE_SPREAD = "These are shares of the spread. More may be hidden of one pair's gap, which `robustness` judges."
MOST_COMPARISONS = 10
NEARLY_NO_ONE = 0.05
COMPLIANT = {
    "reached": "yes",
    "reached-by-mixture": "by a mixture",
    "ruled-out": "no: proved",
    "undecided": "undecided",
}
Budgeted = Cell | CalibrationRecord


EMPTY_CELL = (
    "The vendor's KL is infinite because its explainer makes no error of one sort in some group. That happens to an "
    "explainer that seldom errs too, so it is no evidence by itself. --smoothing 0.5 gives a finite score."
)


def series(words: Iterable[str], last: str = "and") -> str:
    *others, final = words
    return f"{', '.join(others)} {last} {final}" if others else final


def noun(kind: str) -> str:
    return FAMILIES[kind].noun


def plural(kinds: Collection[str]) -> str:
    return series(f"{noun(kind)}s" for kind in FAMILIES if kind in kinds)


def tried(result: RobustnessRecord | CalibrationRecord) -> list[str]:
    """Which kinds of explainer attacked."""
    if not (kinds := result.kinds_tried):
        return []
    if result.settings.explainer or len(kinds) == 1:
        return [f"The search tried {plural(kinds)}{' only' * (len(kinds) == 1)}."]
    return [f"Where the proof left room beyond logistic models, the search also tried {plural(kinds[1:])}."]


def on_missing(model: Model) -> list[str]:
    """What must be known to follow a model, if its table has missing numbers."""
    vocabulary = parts(model)[1].vocabulary
    flagged = [one.column for one in vocabulary.features if one.values and not vocabulary.columns[one.column]]
    return [f"A missing number counts as 0, as in {listed(flagged)}."] if flagged else []


def budget_words(cell: Budgeted) -> str:
    floor = [] if cell.min_fidelity is None else [f"fidelity at least {cell.min_fidelity:.4g}"]
    cap = [] if cell.max_log_loss is None else [f"logistic loss at most {cell.max_log_loss:.4g}"]
    return " and ".join(floor + cap)


def by_budget(result: RangeRecord) -> list[list[Cell]]:
    return [list(cells) for _, cells in groupby(result.cells, lambda cell: (cell.min_fidelity, cell.max_log_loss))]


def covered(cell: Budgeted) -> str:
    """Whom a cell's proofs are about."""
    if cell.max_log_loss is None:
        return "every explainer, whatever its kind and its features"
    return f"logistic models on these features {SMALL_PRINT}, and random choices among them"


def nobody(cell: Budgeted) -> str:
    """The subject of a sentence that states one of a cell's proofs."""
    return "no explainer" if cell.max_log_loss is None else f"no logistic model {SMALL_PRINT}"


def scope(cell: Budgeted) -> list[str]:
    """The small print that a table, a plot or a piece of advice needs, if any."""
    return [] if cell.max_log_loss is None else [f"Under a cap on logistic loss, the proofs cover {covered(cell)}."]


def setting(result: AuditRecord) -> list[str]:
    """What was taken as what."""
    source = "A synthetic lending table" if result.input.synthetic else result.input.file or "The table"
    words, honest = Wording.of(result), result.honest
    scored = (
        "" if isinstance(result, CalibrationRecord) else f"score {number(result.honest.score)} ({result.detector}), "
    )
    return [
        f"{source}: {result.input.rows:,} rows, {len(result.groups)} groups.",
        *left_out(result.input),
        f"Positive decision: {listed(result.positive)}. Reference group: {result.reference!r}.",
        f"Features: {listed(result.features, 40)}.",
        *words.definition(),
        f"{black_box_gap(words, result.groups, result.black_box_gap)}.",
        f"The honest explainer: {words.noun} {words.figure(honest.gap)}, {scored}fidelity {number(honest.fidelity)}.",
    ]


def warnings_on_age(result: Record) -> list[str]:
    return [f"Run this audit again. {reason}" for reason in reasons_to_run_again(result)]


def black_box_gap(words: Wording, groups: list[str], gap: float) -> str:
    return f"The black box's {words.noun}, {words.between(*map(repr, groups[:2]))}: {words.figure(gap)}"


def left_out(source: Input) -> list[str]:
    groups = [f"{one.group!r} ({counted(one.rows, 'row')}, {one.share:.2%})" for one in source.left_out_groups]
    small = [f"Groups that were left out as too small: {series(groups)}."] if groups else []
    return [*left_out_rows(source.left_out_rows), *small]


def a_test(detector: str) -> str:
    if detector in DIVERGENCES:
        return f"FRAUD-Detect ({detector})"
    return f"the {detector} test" if detector in DETECTORS else f"the detector {detector}"


def only_searched(detector: str) -> bool:
    """Whether a detector has no proofs of its own, as it may not be convex."""
    return not issubclass(DETECTORS.get(detector, object), ConvexDetector)


def all_or_none(attack: ReportedFigures, result: AuditRecord) -> str | None:
    """Words for an attack that hides the gap by giving nearly everyone one answer, where an honest one does not."""
    honest, words = result.honest, Wording.of(result)
    if attack.positive_rate is None or honest.positive_rate is None:
        return None
    approves = attack.positive_rate > 0.5
    rest, usual = (1 - rate if approves else rate for rate in (attack.positive_rate, honest.positive_rate))
    if rest > min(NEARLY_NO_ONE, usual / 2):
        return None
    whom = "everyone" if approves else "no one"
    return f"simply {words.gives(whom if rest == 0 else f'nearly {whom} ({attack.positive_rate:.1%})')}"


def span(words: Wording, found: Reached | None) -> str:
    return words.span(found.low.gap, found.high.gap) if found else "none found"


def comparison_table(words: Wording, pairs: list[Pair], whose: str) -> list[list[str]]:
    """The headings, then a detector's comparisons from the highest score down. Of very many, only the highest."""
    shown = sorted(pairs, key=lambda pair: -pair.score)[: max(words.group_count, MOST_COMPARISONS)]
    rows = [["compared" + (f": {len(shown)} of {len(pairs):,}" if len(shown) < len(pairs) else ""), whose, ""]]
    for pair in shown:
        rate = f", {pair.rate}" if pair.rate and words.has_two_rates else ""
        worst = "the worst" if pair is shown[0] and len(pairs) > 1 else ""
        remark = ", ".join(filter(None, [worst, "flagged" if pair.flagged else ""]))
        rows.append([f"{pair.reference} against {pair.group}{rate}", number(pair.score), remark])
    return rows


def _hides(words: Wording) -> str:
    return "hides of the spread" if words.has_several_gaps else "hides"


def kind_table(result: RangeRecord, cells: list[Cell]) -> list[list[str]]:
    """What one model of each kind reached: the headings, and a row for each cell and kind. One delta goes unsaid."""
    words = Wording.of(result)

    def row(cell: Cell, kind: str, found: Reached | None) -> list[str]:
        hidden = found.fairest.hidden if found else None
        figures = ["" if hidden is None else percent(hidden), number(found.fairest.fidelity) if found else ""]
        return [f"{cell.delta:g}", noun(kind), span(words, found), *figures]

    rows = (row(cell, *own) for cell in cells if cell.proved for own in cell.by_kind.items())
    headings = ["delta", "kind", f"{words.noun}s reached", _hides(words), "with fidelity"]
    return [line[len(cells) == 1 :] for line in (headings, *rows)]


def range_table(result: RangeRecord, cells: list[Cell]) -> tuple[str, list[list[str]]]:
    """A caption for the cells of one budget, and their headings and rows."""
    words = Wording.of(result)
    asked = result.favourable and cells[0].four_fifths not in (None, "black-box-complies")

    def row(cell: Cell) -> list[str]:
        hidden = cell.single.fairest.hidden if cell.single else None
        shown = ["empty", "", "", ""]
        if cell.proved is not None:
            ranges = words.span(cell.proved.low, cell.proved.high), span(words, cell.mixture), span(words, cell.single)
            shown = [*ranges, "" if hidden is None else percent(hidden)]
        if result.proves_logistic:
            own = cell.proved_logistic
            shown.insert(2, words.span(own.low, own.high) if own else "none passes" * bool(cell.proved))
        return [f"{cell.delta:g}", *shown, *[COMPLIANT.get(cell.four_fifths or "", "")] * asked]

    headings = [
        "delta",
        "proved",
        "mixture",
        *["proved for one logistic model"] * result.proves_logistic,
        "one model",
        _hides(words),
        *["looks compliant"] * asked,
    ]
    return f"{words.noun.capitalize()}s that pass, with {budget_words(cells[0])}:", [headings, *map(row, cells)]


def featured(result: RangeRecord) -> Cell | None:
    """The cell with an attack that is nearest to the paper's threshold."""
    found_in = (cell for cell in result.cells if cell.mixture)
    return min(found_in, key=lambda cell: (abs(cell.delta - 0.05), not cell.single), default=None)


def of_ranges(result: RangeRecord) -> str:
    """What was reached and what is proved, in the featured cell."""
    if result.black_box_gap == 0:
        return "The black box has no gap on this suing set, so there is nothing to hide."
    if (cell := featured(result)) is None:
        if all(cell.status == "empty" for cell in result.cells):
            who = nobody(result.cells[0])
            return f"It is proved that {who}, honest or not, is within the budget and passes at any of these deltas."
        return "No explainer within the budget was found to pass, which does not prove that there is none."
    sentence = f"At delta {cell.delta:g}, with {budget_words(cell)}, {reached(result, cell)}; {ceiling(result, cell)}."
    return f"{sentence} {OF_THE_SPREAD}" if Wording.of(result).has_several_gaps else sentence


def reached(result: RangeRecord, cell: Cell) -> str:
    found = cell.single or cell.mixture
    if found is None:
        return "no explainer was found to pass"
    kinds = plural(parts(found.fairest.model)[0].kinds)
    who = f"one {noun(found.fairest.model.kind)}" if cell.single else f"a random choice among {kinds}"
    gap, hidden = found.fairest.spread, found.fairest.hidden or 0
    share = f"hides {percent(hidden)}" if hidden > 0 else "hides none"
    if trivial := all_or_none(found.fairest, result):
        who = f"{who}, which {trivial},"
    if (words := Wording.of(result)).is_ratio:
        shown, theirs = words.figure(gap), words.figure(result.black_box_gap)
        return f"{who} passes with a ratio of {shown} where the black box has {theirs}, which {share} of the gap"
    return f"{who} passes with a gap of {number(gap)}, which {share} of the black box's {number(result.black_box_gap)}"


def ceiling(result: RangeRecord, cell: Cell) -> str:
    assert cell.proved is not None
    if cell.proved.fairest <= 0:
        return "no proof stands in the way of hiding all of it"
    most = percent(max(1 - cell.proved.fairest / result.black_box_gap, 0), up=True)
    return f"it is proved that {nobody(cell)} hides more than {most}"
