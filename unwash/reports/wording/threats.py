"""The two threats in words: a vendor who has the suing set, and one who must publish before it is drawn."""

from __future__ import annotations

from typing import TYPE_CHECKING

from unwash.reports.wording.measures import Wording
from unwash.reports.wording.numbers import number, percent
from unwash.reports.wording.sentences import all_or_none, noun
from unwash.results.records import Holdout, ReportedFigures

if TYPE_CHECKING:
    from unwash.commands.robustness import RobustnessResult


def with_the_rows(result: RobustnessResult) -> list[str]:
    """Paragraphs on the attack of a vendor who has the suing set; none if no attack was found."""
    attack = result.attack
    if attack is None or attack.hidden is None:
        return []
    words = Wording.of(result)
    return [
        "A vendor who has this suing set can fit an explainer to these very rows. The verdict and the proofs are about "
        f"that vendor, and the best attack found {_hides_a_share(words, attack)}.",
        *_on_held_out_rows(words, "the attack", result.holdout),
    ]


def without_the_rows(result: RobustnessResult) -> list[str]:
    """Paragraphs on the durable attack; none if none was found."""
    durable = result.durable
    if durable is None:
        return []
    words = Wording.of(result)
    model = f"one {noun(durable.model.kind)}"
    if trivially := all_or_none(durable, result):
        model = f"{model} that {trivially}"
    return [
        "A vendor who must publish before the suing set is drawn has to leave room for chance. The durable attack does "
        f"so: it is {model}, and on these rows it {_hides_a_share(words, durable)}. On another suing set of this size "
        f"it would pass {_how_often(durable.pass_chance)}, and hide about {durable.expected_hidden:.0%} of "
        f"{'that' if durable.pair else 'the'} gap on average, counting a miss as 0. "
        "Those two figures are estimates, and a better attack may exist.",
        *_on_held_out_rows(words, "the durable attack", durable.holdout),
    ]


def hides_enough(hides: bool) -> str:
    """A clause on whether an explainer hides the share that counts as evasion."""
    return f"{'hides' if hides else 'does not hide'} enough to count as evasion"


def _hides_a_share(words: Wording, explainer: ReportedFigures) -> str:
    hidden = explainer.hidden or 0
    return f"hides {percent(hidden) if hidden > 0 else 'none'} of {words.the_gap(explainer.pair)}"


def _how_often(chance: float) -> str:
    if chance > 0.99:
        return "almost always"
    return "almost never" if chance < 0.01 else f"about {chance:.0%} of the time"


def _on_held_out_rows(words: Wording, attack_name: str, held_out: Holdout | None) -> list[str]:
    if held_out is None:
        return []
    subject = f"On {held_out.rows:,} held-out rows {attack_name}"
    if held_out.gap is None:
        return [f"{subject} {words.gives('no one')}, so it has no ratio. That is a miss."]
    shown = held_out.pair.explainer_gap if held_out.pair else held_out.spread
    black_box = held_out.pair.black_box_gap if held_out.pair else held_out.black_box_gap
    outcome = "That is a miss."
    if held_out.passes and held_out.within_budget:
        outcome = f"So there it {_hides_a_share(words, held_out)}."
    return [
        f"{subject} {'passes' if held_out.passes else 'is flagged'} (score {number(held_out.score)}), "
        f"{hides_enough(held_out.hides)} ({words.noun} {words.figure(shown)} against {words.figure(black_box)}), and "
        f"is {'within' if held_out.within_budget else 'over'} the budget (fidelity {number(held_out.fidelity)}). "
        f"{outcome}"
    ]
