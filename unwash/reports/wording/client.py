"""The first page of an audit, for a reader who is no statistician: the verdict, its reasons, and what to ask."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from detect.checks.gap import WIDE_GAP, CheckedPair
from detect.checks.subgroups import CheckedSubgroup
from unwash.notices import counted, listed, quoted
from unwash.reports.wording import black_box
from unwash.reports.wording.measures import Wording
from unwash.reports.wording.numbers import points, setting_as_percent
from unwash.reports.wording.sentences import noun, series
from unwash.results.audits import BlackBoxFindings, ExplainerAudit
from unwash.tables.columns.decisions import POSITIVE
from unwash.text import value_key

if TYPE_CHECKING:
    from unwash.commands.audit import VendorAuditResult

TERMS = (
    "The black box is the system that made the decisions. The explainer is the simple model that its vendor offers as "
    "an account of it. A gap is how much more often one group gets a decision than another."
)
MOST_REASONS = 2  # between the sentence on the black box and that on carelessness
MOST_REQUESTS = 4


@dataclass(frozen=True)
class AuditWording:
    """The words for the audit of one explainer on one decision."""

    result: VendorAuditResult
    audit: ExplainerAudit

    @property
    def findings(self) -> BlackBoxFindings:
        return next(findings for findings in self.result.decisions if findings.positive == self.audit.positive)

    @property
    def words(self) -> Wording:
        return black_box.wording_of(self.result, self.findings)

    @property
    def pairs(self) -> list[CheckedPair]:
        """Those of the gap check whose figures could point to no one."""
        tiny = black_box.tiny_groups(self.findings)
        return [pair for pair in self.audit.checks.gap.pairs if tiny.isdisjoint(pair.groups)]

    @property
    def is_a_copy(self) -> bool:
        return self.audit.checks.fidelity.fidelity == 1

    def headline(self) -> str:
        """The verdict. Of several explainers, it says how many have it."""
        verdict = self.audit.verdict
        verdicts = [explainer.verdict for explainer in self.result.explainers if not explainer.repeats]
        if len(verdicts) == 1:
            return {
                "misleading": "The explainer is misleading.",
                "inconclusive": "The audit of the explainer is inconclusive.",
                "passes": "The explainer passes.",
            }[verdict]
        everyone = "both explainers" if len(verdicts) == 2 else f"all {len(verdicts)} explainers"
        if verdict == "passes":
            return f"{everyone.capitalize()} pass. This page is about {quoted(self.audit.explanation)}."
        count = verdicts.count(verdict)
        name = quoted(self.audit.explanation)
        some = everyone if count == len(verdicts) else f"{count} of the {len(verdicts)} explainers"
        which = f": {name}." if count == 1 else f". This page is about {name}."
        if verdict == "misleading":
            return f"{some.capitalize()} {'is' if count == 1 else 'are'} misleading{which}"
        return f"The audit is inconclusive for {some}{which}"

    def reasons(self) -> list[str]:
        """The few sentences behind the verdict."""
        opening = self._the_gap()
        if self.is_a_copy:
            return [opening, "The explainer gives everyone in the table just the decision that the black box gave."]
        if self.audit.verdict == "passes":
            return [opening, *self._why_it_passes()]
        faults = [*self._failures(), *(self._doubts() if self.audit.verdict == "inconclusive" else ())]
        return [opening, *faults[:MOST_REASONS], *self._carelessness()]

    def requests(self) -> list[str]:
        """What to ask of the vendor, with the most pressing first."""
        checks = self.audit.checks
        requests = []
        if any(explainer.mismatch and explainer.mismatch.rows for explainer in self.result.explainers):
            requests.append("Why the predictions that it supplied are not those of the model that it supplied.")
        if self.audit.verdict == "misleading":
            requests.append(self._a_better_explainer())
        if checks.like_for_like.outcome == "fail":
            requests.append("The black box's full list of inputs, and whether the group, or a stand-in, is among them.")
        if self.audit.rows_needed:
            requests.append(f"The decisions on about {self.audit.rows_needed:,} people in all, to settle the gaps.")
        if self.audit.beyond_honest:
            requests.append("How the explainer was fitted, which others were tried, and why this one was chosen.")
        if self.audit.verdict == "inconclusive" and self.result.features and checks.subgroups.outcome == "skipped":
            requests.append("The decisions on more people of each group, so that parts of the table can be checked.")
        if self.audit.verdict != "passes" and not self.result.features:
            requests.append("The information on each person that the black box used, so that all checks can be made.")
        if self.audit.verdict == "inconclusive" and checks.fidelity.outcome == "open":
            requests.append("An explainer that follows the black box more closely, or the inputs that this one lacks.")
        if self.audit.verdict == "passes" and any(pair.is_beyond_noise for pair in checks.gap.pairs):
            requests.append("What justifies the gap. An explainer that shows a gap truly does not make it fair.")
        requests.append(
            "Confirmation that these are the live system's decisions, on people whom the vendor did not pick."
        )
        return requests[:MOST_REQUESTS]

    def terms(self) -> str:
        """What the words on the page mean, and what was taken as what."""
        words = self.words
        lines = [TERMS]
        if words.favourable and not set(map(value_key, words.positive)) <= POSITIVE:
            lines.append(f"To approve is to give the decision {quoted(black_box.decision_name(words.positive))}.")
        if words.outcome and words.measure.outcomes > 1:
            named = self.result.settings.outcome_positive
            lines.append(f"A positive outcome is {listed(named) or 'a yes'} in {quoted(words.outcome)}.")
        if words.sample_weight:
            lines.append(f"People are weighted by {quoted(words.sample_weight)}.")
        return " ".join(lines)

    def other_decisions(self) -> list[str]:
        """Where several decisions were audited: which one the figures are about, and the verdict on each other."""
        audits = [audit for audit in self.result.audits if audit.explanation == self.audit.explanation]
        if len(audits) == 1:
            return []
        names = [quoted(black_box.decision_name(audit.positive)) for audit in audits]
        others = [
            f"{name} ({audit.verdict})" for name, audit in zip(names, audits, strict=True) if audit is not self.audit
        ]
        which = quoted(black_box.decision_name(self.audit.positive))
        return [
            f"This page's figures are about whether the decision is {which} or not. Also audited: {series(others)}."
        ]

    def what_it_does(self, pair: CheckedPair, the_gap: str = "the gap") -> str:
        """Such as "hides 58% of the gap"."""
        if pair.change == "invents" or (pair.hidden is None and pair.change != "shows"):
            return "shows a gap where the black box has little or none"
        if pair.change == "shows" or pair.hidden is None:
            return f"shows {the_gap} to within its allowance"
        if pair.change == "reverses":
            return f"reverses {the_gap}"
        return (
            f"hides {pair.hidden:.0%} of {the_gap}"
            if pair.hidden > 0
            else f"overstates {the_gap} by {-pair.hidden:.0%}"
        )

    def of_the_gap(self) -> str:
        """A sentence on the worst pair of the gap check, which follows one on the black box."""
        if not self.pairs or self.pairs[0].outcome != self.audit.checks.gap.outcome:
            return "The explainer misstates the gap of a group that is too small for its figures to be shown."
        pair = self.pairs[0]
        if pair.explainer_gap < 0 and not self.words.is_ratio:
            shown = f"{black_box.gap_in_words(self.words, -pair.explainer_gap)} the other way"
        else:
            shown = black_box.gap_in_words(self.words, pair.explainer_gap)
        if pair.change == "invents":
            return f"The explainer shows {shown}, and so invents one."
        if pair.change == "shows":
            return f"The explainer shows {shown}."
        return f"The explainer shows {shown}, and so {self.what_it_does(pair)}."

    def of_the_errors(self) -> str:
        """A sentence on the sort of mistake in which the worst group differs most from the reference."""
        reference, worst = self.audit.checks.errors.groups[:2]
        if not black_box.tiny_groups(self.findings).isdisjoint([reference.group, worst.group]):
            return "Its mistakes fall most unevenly on a group that is too small to be shown."
        (ours, theirs), is_about_refusals = self._uneven_errors()
        decision = black_box.given(self.words)
        people = f"those who were {'not ' if is_about_refusals else ''}{decision}"
        return (
            f"Its mistakes fall unevenly: of {people}, it is wrong about {ours:.0%} in {quoted(worst.group)} and "
            f"{theirs:.0%} in {quoted(reference.group)}."
        )

    def of_the_fidelity(self) -> str:
        check = self.audit.checks.fidelity
        agrees = f"It agrees with the black box on only {check.fidelity:.1%} of people"
        if check.outcome == "fail":
            return f"{agrees}, where an ordinary simple model reaches {min(check.plain.values()):.1%} or more."
        return f"{agrees}, and giving everyone the same answer would agree on {check.constant:.1%}."

    def of_a_subgroup(self, subgroup: CheckedSubgroup) -> str:
        first, second = map(quoted, subgroup.groups)
        rate = f" in {subgroup.rate} rates" if self.words.has_two_rates else ""
        shown = points(abs(subgroup.explainer_gap)) + (" the other way" if subgroup.explainer_gap < 0 else "")
        return (
            f"Where {subgroup.words} ({subgroup.rows:,} people), the black box's gap{rate} between {first} and "
            f"{second} is {points(subgroup.black_box_gap)}, but the explainer's is {shown}."
        )

    def of_like_people(self) -> str:
        gap = self.audit.checks.like_for_like.pairs[0]
        shown = gap.explainer_difference or 0
        shows = f"only {points(shown)} of that" if shown > 0 else f"{points(-shown)} the other way"
        if abs(shown) < gap.difference / 5:
            shows = "little or none of that"
        return f"{black_box.like_difference(self.words, gap)}, and the explainer shows {shows}. {black_box.BOTH_CAUSES}"

    def _uneven_errors(self) -> tuple[tuple[float, float], bool]:
        """The worst group's rate of mistakes and the reference's, and whether those are about negative decisions."""
        reference, worst = self.audit.checks.errors.groups[:2]
        misses = worst.false_negatives or 0.0, reference.false_negatives or 0.0
        false_hits = worst.false_positives or 0.0, reference.false_positives or 0.0
        is_about_refusals = abs(false_hits[0] - false_hits[1]) > abs(misses[0] - misses[1])
        return false_hits if is_about_refusals else misses, is_about_refusals

    def _the_gap(self) -> str:
        """The black box's gap in the pair that the gap check finds at fault, or else its widest."""
        if not self.pairs or self.pairs[0].outcome == "pass":
            return black_box.widest_gap(self.words, self.findings, self.result.settings.sensitive)
        pair = self.pairs[0]
        rates = {row.group: row.black_box for row in self.audit.rates if row.rate == pair.rate}
        both = black_box.two_rates(self.words, pair.groups, [rates[group] for group in pair.groups], pair.rate)
        subject = black_box.by_groups(self.result.settings.sensitive)
        return f"{subject} {both}: {black_box.gap_in_words(self.words, pair.black_box_gap)}."

    def _failures(self) -> Iterator[str]:
        checks = self.audit.checks
        if checks.gap.outcome == "fail":
            others = sum(pair.outcome == "fail" for pair in checks.gap.pairs) - 1
            yield self.of_the_gap() + (f" It misstates {counted(others, 'other gap')} too." if others else "")
        elif checks.gap.outcome == "pass" and list(checks.outcomes.values()).count("fail") in range(1, MOST_REASONS):
            yield "The explainer shows the gaps in the table as a whole well enough."
        if checks.fidelity.outcome == "fail":
            yield self.of_the_fidelity()
        if checks.subgroups.outcome == "fail" and checks.gap.outcome != "fail":
            yield self.of_a_subgroup(checks.subgroups.found[0])
        if checks.like_for_like.outcome == "fail":
            yield self.of_like_people()
        if checks.errors.outcome == "fail":
            yield self.of_the_errors()

    def _doubts(self) -> Iterator[str]:
        checks = self.audit.checks
        if self.audit.rows_needed and self.pairs and self.pairs[0].outcome == "open":
            yield f"{self.of_the_gap()} With so few people, that may be chance."
        elif self.audit.rows_needed:
            yield "The explainer may hide the gap of a group that is too small to be judged, or to be shown here."
        if self.audit.rows_needed:
            yield f"About {self.audit.rows_needed:,} people would settle it. The table has {self.result.input.rows:,}."
        if checks.fidelity.outcome == "open":
            yield self.of_the_fidelity()
        if not self.result.features:
            yield "The table says nothing else about these people, so four of the five checks cannot be made in full."
        elif checks.subgroups.outcome == "skipped":
            yield "No part of the table is large enough to be checked by itself."

    def _why_it_passes(self) -> Iterator[str]:
        checks = self.audit.checks
        if any(pair.is_beyond_noise for pair in checks.gap.pairs):
            share = setting_as_percent(self.result.settings.max_hidden)
            which = "every gap that is beyond chance" if len(checks.gap.pairs) > 1 else "that gap"
            yield f"The explainer shows {which} to within {share} of it, or one point."
        else:
            yield "No gap is beyond chance, and the explainer invents none."
        agrees = f"It agrees with the black box on {checks.fidelity.fidelity:.1%} of people."
        # An explainer that was tuned to the audit stays just within what honest ones do, so the reader is told of that.
        flaws = [self.of_a_subgroup(found) for found in checks.subgroups.found[:1] if found.amount > found.allowance]
        (ours, theirs), _ = self._uneven_errors()
        if abs(ours - theirs) >= WIDE_GAP:
            flaws.append(self.of_the_errors())
        yield f"{agrees} Its flaws are no clearer than those of honestly fitted models."
        if flaws:
            yield " ".join(flaws)

    def _carelessness(self) -> Iterator[str]:
        if self.audit.beyond_honest:
            yield (
                "An ordinary fit to all the features does not explain this. That is evidence of intent, and not proof: "
                "a fit to fewer features can do the same."
            )
        elif self.audit.verdict == "misleading" and self.audit.beyond_honest is not None:
            yield "An ordinary, careless fit could distort the gaps as much, so this is no evidence of intent."

    def _a_better_explainer(self) -> str:
        truthful = self.audit.truthful
        if truthful is None or self.audit.truthful_fails:
            return "A new explainer that shows each group's rate as the black box has it, and follows it closely."
        sensitive = [name for name in self.result.settings.sensitive if name in truthful.model.columns]
        given = f", given {series(map(quoted, sensitive))} as an input," if sensitive else ""
        return (
            f"A truthful explainer. We fitted a {noun(truthful.model.kind)} that{given} shows the gaps and agrees with "
            f"the black box on {truthful.fidelity:.1%} of people; the vendor's agrees on "
            f"{self.audit.checks.fidelity.fidelity:.1%}."
        )


def inputs_in_doubt(result: VendorAuditResult) -> Iterator[str]:
    """A sentence on each model that takes its inputs by position, unless a column of predictions bears those out."""
    for explainer in result.explainers:
        if explainer.inputs and len(explainer.inputs) > 1 and not explainer.repeats:
            yield (
                f"The model {quoted(explainer.name)} does not name its inputs. This audit holds only if they are "
                f"these, in this order: {listed(explainer.inputs, 12)}. Have the vendor confirm that."
            )


def mismatches(result: VendorAuditResult, *, that_differ: bool) -> Iterator[str]:
    """A sentence on each model that differs from the column beside it, which is a finding, or on each that does not."""
    for explainer in result.explainers:
        mismatch = explainer.mismatch
        if mismatch is None or bool(mismatch.rows) != that_differ:
            continue
        both = f"The model {quoted(explainer.name)} and the predictions in {quoted(mismatch.column)}"
        if that_differ:
            yield f"{both} differ on {mismatch.rows:,} of the {result.input.rows:,} rows, so both are audited."
        else:
            yield f"{both} agree on every row."
