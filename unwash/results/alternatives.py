"""The parts of a result of `alternatives`, and how each follows from scored models."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from adversary.alternatives.ceiling import Ceiling
from adversary.alternatives.choice import HeldOutTest, Standard
from adversary.alternatives.evidence import AlternativeEvidence
from adversary.alternatives.people import people_of
from adversary.alternatives.rows import Rows, RowSplit, Samples
from detect.arrays import Floats, Ints
from detect.measures.base import RATE_NAMES
from detect.reprs import brief
from rashomon import Explainer, Scored, SuingSet
from unwash.options.commands import AlternativesSettings
from unwash.results import records
from unwash.results.builder import Builder
from unwash.results.model import Model
from unwash.tables.audit_table import AuditTable
from unwash.tables.overlap import shares_rows


@brief()
@dataclass(frozen=True)
class Performance:
    """How a rule of decision does on some rows.

    Attributes:
        accuracy: The share of the rows whose decision is their outcome.
        spread: The widest gap between two groups. Under the impact ratio it is 1 less the lowest ratio, and None if no
            one is approved.
        positive_rate: The share of the rows to which it says yes.
    """

    accuracy: float
    spread: float | None
    positive_rate: float


@brief("accuracy", "spread", "positive_rate")
@dataclass(frozen=True)
class Incumbent(Performance):
    """The rule of decision that is in use. It has the fields of `Performance`, for all of the table's rows.

    Attributes:
        fitted: Its performance on the rows that the models were fitted to.
        holdout: Its performance on the held-out rows. None if there are none.
        model: The plain logistic model if that is the incumbent, and otherwise None.
    """

    fitted: Performance
    holdout: Performance | None
    model: Model | None


@brief("kind", "accuracy", "spread", "positive_rate")
@dataclass(frozen=True)
class FrontierModel(Performance):
    """An exported model of the true outcome. It has the fields of `Performance`, for all of the table's rows.

    Attributes:
        fitted: Its performance on the rows that it was fitted to.
        holdout: Its performance on the held-out rows. None if there are none.
        kind: "logistic", "tree", "rule-list" or "scorecard".
        model: The model, which can be printed, saved and run. In JSON it is the path of its file.
    """

    fitted: Performance
    holdout: Performance | None
    kind: str
    model: Model


@brief("source", "rows", "are_new")
@dataclass(frozen=True)
class HeldOutRows:
    """The rows on which the best model is tested.

    Attributes:
        source: "kept back" from the table, or "given" beside it.
        rows: How many they are.
        sha256: Their hash, if they were given.
        are_new: False if many of them are the table's own. They then test nothing.
    """

    source: Literal["kept back", "given"]
    rows: int
    sha256: str | None
    are_new: bool


@brief()
@dataclass(frozen=True)
class HeldOutChange:
    """The best model's figures less the incumbent's, on the held-out rows.

    Attributes:
        accuracy: The change in accuracy.
        accuracy_interval: A paired 90% interval for that.
        spread: The change in the widest gap between two groups.
        spread_interval: A paired 90% interval for that.
    """

    accuracy: float
    accuracy_interval: list[float]
    spread: float
    spread_interval: list[float]

    @classmethod
    def of(cls, trial: HeldOutTest) -> "HeldOutChange":
        return cls(trial.change.accuracy, trial.accuracy_interval, trial.change.spread, trial.spread_interval)


@brief()
@dataclass(frozen=True)
class RateChange:
    """One of a group's rates, before and after.

    Attributes:
        rate: Which rate, such as "true-positive".
        incumbent: Its value under the incumbent.
        best: Its value under the best model.
    """

    rate: str
    incumbent: float
    best: float


@brief("group", "rows", "to_yes", "to_no")
@dataclass(frozen=True)
class GroupChange:
    """What the best model would change for one group, on all of the table's rows. The counts ignore weights.

    Attributes:
        group: The group's name.
        rows: How many rows it has.
        to_yes: How many would get a yes in place of a no.
        to_no: How many would get a no in place of a yes.
        rates: Each of its rates that the measure compares.
    """

    group: str
    rows: int
    to_yes: int
    to_no: int
    rates: list[RateChange]


@brief("max_spread", "accuracy", lower=["max_spread"], upper=["accuracy"])
@dataclass(frozen=True)
class ProvedAccuracy:
    """A proved ceiling on the accuracy of any model on these features, on the table's rows.

    Attributes:
        max_spread: The ceiling holds for models whose spread is at most this.
        accuracy: None of them is more accurate. None if no model has so little spread and the incumbent's rate, where
            that is asked for.
        certificate: What the ceiling follows from.
        rate_multiplier: The certificate's multiplier on the share of yes.
    """

    max_spread: float
    accuracy: float | None
    certificate: records.SavedCertificate
    rate_multiplier: float


def standard_of(settings: AlternativesSettings) -> Standard:
    return Standard(settings.tolerance, settings.same_rate)


def samples_of(
    audit: AuditTable, split: RowSplit, fitted: SuingSet, given: AuditTable | None, plain: Explainer
) -> Samples:
    """The samples of a table and of any held-out rows that were `given`. `plain` decides where no incumbent does."""

    def rows(table: AuditTable, people: Ints) -> Rows:
        decisions = table.explanations.values if table.explanations else plain.predict(table.suing.X).astype(int)
        return Rows(table.suing, decisions, people, audit.decisions.favourable)

    return Samples.of(rows(audit, split.people), split, fitted, rows(given, people_of(given.suing)) if given else None)


def are_new(audit: AuditTable, given: AuditTable | None) -> bool:
    """Whether the held-out rows are other people than the fitted ones. Those that are kept back always are."""
    return given is None or not shares_rows(audit.suing, given.suing)


def held_out_rows(evidence: AlternativeEvidence, sha256: str | None) -> HeldOutRows | None:
    """The rows of the test, if there are any. Those that were given are known by this hash."""
    rows = evidence.samples.held_out
    if rows is None:
        return None
    return HeldOutRows("given" if sha256 else "kept back", len(rows.decisions), sha256, evidence.held_out_is_new)


def performance(suing: SuingSet, counts: Floats) -> Performance:
    """The performance of a rule with these counts."""
    figures = suing.figures(counts)
    spread = None if math.isnan(figures.spread) else figures.spread
    return Performance(figures.fidelity, spread, float(counts[..., 1].sum() / counts.sum()))


def incumbent(samples: Samples, model: Model | None) -> Incumbent:
    def on(rows: Rows) -> Performance:
        return performance(rows.suing, rows.incumbent_counts)

    holdout = on(samples.held_out) if samples.held_out else None
    return Incumbent(**vars(on(samples.table)), fitted=on(samples.fitted), holdout=holdout, model=model)


def frontier_model(builder: Builder, evidence: AlternativeEvidence, scored: Scored) -> FrontierModel:
    """A model of the evidence, ready for export, with its performance on each set of rows."""
    samples = evidence.samples
    holdout = None
    if samples.held_out:
        suing = samples.held_out.suing
        holdout = performance(suing, suing.score(scored.model).counts)
    return FrontierModel(
        **vars(performance(samples.table.suing, evidence.on_table[scored].counts)),
        fitted=performance(samples.fitted.suing, scored.counts),
        holdout=holdout,
        kind=scored.model.kind,
        model=builder.model(scored),
    )


def group_changes(rows: Rows, model: Explainer) -> list[GroupChange]:
    """Each group, from the highest of the incumbent's rates to the lowest."""
    suing = rows.suing
    measure = suing.measure
    predictions = model.predict(suing.X).astype(int)
    old_rates = measure.rates(rows.incumbent_counts).tolist()
    new_rates = measure.rates(suing.counts(predictions)).tolist()
    # For each group, the rows that go from yes to no, that keep their decision, and that go from no to yes.
    moves = np.bincount(3 * suing.groups + 1 + predictions - rows.decisions, minlength=3 * len(suing.names))
    changes = []
    for group, (to_no, kept, to_yes) in enumerate(moves.reshape(-1, 3).tolist()):
        rates = [
            RateChange(RATE_NAMES[outcome], old_rates[part][group], new_rates[part][group])
            for part, outcome in enumerate(measure.about)
        ]
        changes.append(GroupChange(suing.names[group], to_no + kept + to_yes, to_yes, to_no, rates))
    return sorted(changes, key=lambda change: -round(change.rates[0].incumbent, 12))


def proved_accuracies(builder: Builder, ceiling: Ceiling) -> list[ProvedAccuracy]:
    """The ceiling at each cap, from the lowest."""
    proved = []
    for goal, certificate, accuracy in zip(ceiling.goals, ceiling.certificates, ceiling.accuracies, strict=True):
        assert goal.constraints.max_spread is not None
        proved.append(
            ProvedAccuracy(
                max_spread=goal.constraints.max_spread,
                accuracy=accuracy if accuracy >= 0 else None,
                certificate=builder.certificate(certificate, goal.constraints, builder.suing),
                rate_multiplier=float(sum(certificate.prices.linear_multipliers.values())),
            )
        )
    return proved
