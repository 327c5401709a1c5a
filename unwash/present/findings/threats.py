"""The two threats in words: a vendor who has the suing set, and one who must publish before it is drawn."""

from unwash.present.measures import Wording
from unwash.present.numbers import number, percent
from unwash.present.sentences import all_or_none, noun
from unwash.results.records import Holdout, ReportedFigures
from unwash.results.thresholds import RobustnessRecord


def with_the_rows(result: RobustnessRecord) -> list[str]:
    """Nothing, where there is no attack to set the other threat beside."""
    if (attack := result.attack) is None or attack.hidden is None:
        return []
    lines = [
        "A vendor who has this suing set can fit an explainer to these very rows. The verdict and the proofs are about "
        f"that vendor, and the best attack found {_share(Wording.of(result), attack)}."
    ]
    return lines + _on_held_out_rows(Wording.of(result), "the attack", result.holdout)


def without_the_rows(result: RobustnessRecord) -> list[str]:
    if (durable := result.durable) is None:
        return []
    trivial = all_or_none(durable, result)
    lines = [
        "A vendor who must publish before the suing set is drawn has to leave room for chance. The durable attack does "
        f"so: it is one {noun(durable.model.kind)}{f' that {trivial}' if trivial else ''}, and on these rows it "
        f"{_share(Wording.of(result), durable)}. On another suing set of this size it would pass "
        f"{_how_often(durable.pass_chance)}, and hide about {durable.expected_hidden:.0%} of "
        f"{'that' if durable.pair else 'the'} gap on average, counting a miss as 0. "
        "Those two figures are estimates, and a better attack may exist."
    ]
    return lines + _on_held_out_rows(Wording.of(result), "the durable attack", durable.holdout)


def _share(words: Wording, found: ReportedFigures) -> str:
    hidden = found.hidden or 0
    return f"hides {percent(hidden) if hidden > 0 else 'none'} of {words.the_gap(found.pair)}"


def _how_often(chance: float) -> str:
    return "almost always" if chance > 0.99 else "almost never" if chance < 0.01 else f"about {chance:.0%} of the time"


def _on_held_out_rows(words: Wording, which: str, unseen: Holdout | None) -> list[str]:
    if unseen is None:
        return []
    if unseen.gap is None:
        return [
            f"On {unseen.rows:,} held-out rows {which} {words.gives('no one')}, so it has no ratio. That is a miss."
        ]
    outcome = f"So there it {_share(words, unseen)}."
    shown, theirs = unseen.spread, unseen.black_box_gap
    if unseen.pair:
        shown, theirs = unseen.pair.explainer_gap, unseen.pair.black_box_gap
    return [
        f"On {unseen.rows:,} held-out rows {which} {'passes' if unseen.passes else 'is flagged'} "
        f"(score {number(unseen.score)}), {hides_words(unseen.hides)} ({words.noun} {words.figure(shown)} "
        f"against {words.figure(theirs)}), and is {'within' if unseen.within_budget else 'over'} the "
        f"budget (fidelity {number(unseen.fidelity)}). "
        + (outcome if unseen.passes and unseen.within_budget else "That is a miss.")
    ]


def hides_words(hides: bool) -> str:
    return f"{'hides' if hides else 'does not hide'} enough to count as evasion"
