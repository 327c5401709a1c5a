"""How often the advised delta really flags an honest explainer: on simulated populations, and on real rows."""

from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

import unwash
from adversary.audit.calibration import Calibration, black_box_interval
from adversary.audit.comparison_search import prepare_audit
from benchmarks.common import TASKS, authors_task, parser, read_audit_table
from detect.arrays import Floats
from detect.detectors import DETECTORS
from detect.finding import find
from detect.groups import order_groups
from detect.measures import MEASURES, PARITY
from detect.measures.base import Measure
from detect.pairs import locate_pair, pair_gaps
from detect.sampling import Sampling
from rashomon import Budget, Search, SearchOptions, SuingSet
from unwash.notices import Notices
from unwash.options.groups import DataOptions
from unwash.tables.audit_table import read_holdout

SUING_SETS = 400
TESTS = ("rates", "violation")


class Group(NamedTuple):
    """Its share of all people, the black box's rate of positive decisions, and the explainer's rates against those."""

    share: float
    rate: float
    false_positive: float
    true_positive: float

    def shares(self) -> Floats:
        """[decision, prediction]"""
        predictions = [[1 - self.false_positive, self.false_positive], [1 - self.true_positive, self.true_positive]]
        return self.share * np.array([[1 - self.rate], [self.rate]]) * predictions


@dataclass(frozen=True)
class Population:
    """`shares` is [outcome, group, decision, prediction]. Groups are named by number, and 0 is the reference."""

    shares: Floats
    measure: Measure = PARITY

    @classmethod
    def of(cls, *by_outcome: list[tuple[float, float, float, float]]) -> "Population":
        """Two lists of groups are the people with a negative outcome and with a positive one, under equalized odds."""
        shares = np.array([[Group(*group).shares() for group in groups] for groups in by_outcome])
        return cls(shares, MEASURES["equalized-odds"] if len(by_outcome) == 2 else PARITY)

    def suing_sets(self, rows: int, sets: int, seed: int) -> Floats:
        """The counts of those in which every group has a row with each outcome."""
        chances = self.shares.ravel() / self.shares.sum()
        drawn = np.random.default_rng(seed).multinomial(rows, chances, sets).reshape(-1, *self.shares.shape)
        return drawn[drawn.any((-2, -1)).all((1, 2))].astype(float)

    def true_scores(self, rows: int, test: str, sets: int = 100_000) -> Floats:
        """The explainer's scores on those suing sets of this size that the test can score."""
        detector = DETECTORS[test](0)
        drawn = self.suing_sets(rows, sets, seed=0)
        drawn = drawn[~detector.unscorable(drawn.sum((1, -1))).any(-1)]
        ones = np.ones(self.shares.shape[:-1])
        return detector.score_under(Sampling(self.measure, ones, ones), drawn)

    def audited(self, counts: Floats, test: str) -> tuple[SuingSet, Floats]:
        """A suing set with these counts, and the counts with the groups in the order of an audit."""
        sizes = counts.sum(-1).astype(int)
        events, groups, decisions = np.unravel_index(np.repeat(np.arange(sizes.size), sizes.ravel()), sizes.shape)
        names = [str(group) for group in range(sizes.shape[1])]
        ordered = order_groups(groups, names, decisions, self.measure, reference=0, events=events)
        no_features = np.zeros((len(groups), 0))
        detector = DETECTORS[test](ordered.reference)
        suing = SuingSet(no_features, decisions, ordered.index, ordered.names, detector, ordered.measure, None, events)
        return suing, counts[:, [int(name) for name in ordered.names]]


SHARES = (0.3, 0.2, 0.15, 0.1, 0.08, 0.07, 0.05, 0.05)
RATES = (0.5, 0.3, 0.45, 0.4, 0.35, 0.48, 0.33, 0.42)
POPULATIONS = {
    "2, equal errors": Population.of([(0.6, 0.5, 0.08, 0.9), (0.4, 0.3, 0.08, 0.9)]),
    "2, errors differ a little": Population.of([(0.6, 0.5, 0.1, 0.92), (0.4, 0.3, 0.07, 0.88)]),
    "2, errors differ much": Population.of([(0.6, 0.5, 0.14, 0.95), (0.4, 0.3, 0.05, 0.8)]),
    "3, equal errors": Population.of([(0.5, 0.5, 0.1, 0.88), (0.3, 0.3, 0.1, 0.88), (0.2, 0.4, 0.1, 0.88)]),
    "3, errors differ": Population.of([(0.5, 0.5, 0.1, 0.88), (0.3, 0.3, 0.15, 0.94), (0.2, 0.4, 0.07, 0.8)]),
    "8, equal errors": Population.of([(share, rate, 0.15, 0.85) for share, rate in zip(SHARES, RATES, strict=True)]),
    "8, errors differ": Population.of(
        [(share, rate, 0.5 - 0.75 * rate, 1 - rate / 2) for share, rate in zip(SHARES, RATES, strict=True)]
    ),
    "2, of 97% and 3%": Population.of([(0.97, 0.5, 0.08, 0.9), (0.03, 0.3, 0.08, 0.9)]),
    "4, two under 2%, equal errors": Population.of(
        [(0.61, 0.6, 0.1, 0.92), (0.36, 0.4, 0.1, 0.92), (0.012, 0.55, 0.1, 0.92), (0.018, 0.45, 0.1, 0.92)]
    ),
    "4, two under 2%, errors differ": Population.of(
        [(0.61, 0.6, 0.08, 0.9), (0.36, 0.4, 0.12, 0.93), (0.012, 0.55, 0.05, 0.8), (0.018, 0.45, 0.2, 0.95)]
    ),
    "2, equalized odds": Population.of(
        [(0.25, 0.3, 0.06, 0.85), (0.25, 0.12, 0.06, 0.85)],
        [(0.35, 0.85, 0.15, 0.94), (0.15, 0.65, 0.15, 0.94)],
    ),
    "3, equalized odds, errors differ": Population.of(
        [(0.2, 0.3, 0.05, 0.85), (0.2, 0.12, 0.08, 0.85), (0.05, 0.2, 0.06, 0.8)],
        [(0.3, 0.85, 0.12, 0.93), (0.17, 0.65, 0.2, 0.95), (0.08, 0.75, 0.15, 0.9)],
    ),
}


def intervals_cover(population: Population, suing: SuingSet, counts: Floats) -> tuple[bool, bool]:
    """Whether the 95% intervals hold the true gap, and the true share hidden of the pairs that the audit judges."""
    truth = population.shares[:, [int(name) for name in suing.names]]
    measure = suing.measure
    finding = find(counts, suing.names, suing.sampling)
    low, high = black_box_interval(suing)
    pairs = [locate_pair(measure, suing.names, pair.groups, pair.rate) for pair in finding.pairs]
    hidden = pair_gaps(measure, truth, suing.names, pairs)[0].hidden
    least, most = finding.hidden_interval or (-np.inf, np.inf)
    return low <= measure.gap(measure.black_box_rates(truth)) <= high, hidden is None or least <= hidden <= most


def trial(population: Population, rows: int, test: str, suing_sets: int = SUING_SETS) -> pd.Series:
    """Calibrate on many suing sets, and hold the advice against the population. No delta flags no one."""
    scores = population.true_scores(rows, test)
    outcomes = []
    for drawn in population.suing_sets(rows, suing_sets, seed=1):
        suing, counts = population.audited(drawn, test)
        if not suing.can_score(suing.detector):
            continue
        delta = Calibration(suing, {"honest": counts}, 0).smallest_delta(0.05)
        true_rate = 0.0 if delta is None else (scores > delta).mean()
        covered = intervals_cover(population, suing, counts) if test == "violation" else (np.nan, np.nan)
        outcomes.append([true_rate, delta is None, *covered])
    return pd.DataFrame(
        outcomes, columns=["true rate", "no delta", "gap covered", "hidden covered"], dtype=float
    ).mean()


def simulated(*, quick: bool) -> None:
    print("| Groups | Rows | `rates` | No finite delta | `violation` | Gap interval covers | Hidden interval covers |")
    for name, rows in [*product(POPULATIONS, (1000, 8000))][: 1 if quick else None]:
        rates, violation = (trial(POPULATIONS[name], rows, test, 40 if quick else SUING_SETS) for test in TESTS)
        figures = [*rates[["true rate", "no delta"]], *violation[["true rate", "gap covered", "hidden covered"]]]
        print(f"| {name} | {rows:,} |", " | ".join(f"{value:.1%}" for value in figures), "|", flush=True)


def many_groups(group_count: int) -> dict[str, Population]:
    """Groups of one size. In the last, the explainer's two sorts of error cancel out in each, so their rates differ."""
    share = 1 / group_count
    rates = np.linspace(0.55, 0.35, group_count)
    return {
        "alike": Population.of([(share, 0.45, 0.1, 0.9)] * group_count),
        "alike in errors": Population.of([(share, rate, 0.1, 0.9) for rate in rates]),
        "unlike": Population.of([(share, rate, 0.1 / (1 - rate), 1 - 0.1 / rate) for rate in rates]),
    }


def mean_estimate(population: Population, rows: int, test: str, deltas: Floats, suing_sets: int) -> Floats:
    """The rate of false alarms that an audit reports at each of these deltas, on average."""
    estimates = []
    for drawn in population.suing_sets(rows, suing_sets, seed=1):
        suing, counts = population.audited(drawn, test)
        calibration = Calibration(suing, {"honest": counts}, 0)
        estimates.append([calibration.rate(delta) for delta in deltas])
    return np.mean(estimates, 0)


def at_fixed_deltas(*, quick: bool) -> None:
    """With many groups of 200, the estimates at the deltas at which the truth is 5%, 20% and 50%."""
    print("\n| Groups of 200 | `rates`: truth 5% | 20% | 50% | `violation`: truth 5% | 20% | 50% |")
    cases = [(count, *named) for count in (6, 12) for named in many_groups(count).items()]
    for group_count, name, population in cases[: 1 if quick else None]:
        rows = 200 * group_count
        estimates = []
        for test in TESTS:
            deltas = np.quantile(population.true_scores(rows, test, 20_000), [0.95, 0.8, 0.5], method="lower")
            estimates += mean_estimate(population, rows, test, deltas, 10 if quick else SUING_SETS // 2).tolist()
        print(f"| {group_count}, {name} |", " | ".join(f"{value:.0%}" for value in estimates), "|", flush=True)


def refitted(reference: Path, *, quick: bool) -> None:
    """Calibrate on each suing set, then fit honest explainers to its held-out rows, and score them there."""
    flagged = []
    for dataset, black_box in TASKS[: 1 if quick else None]:
        on_suing_set, on_holdout = (
            unwash.calibrate(**authors_task(reference, dataset, black_box, part), detector=TESTS)
            for part in ("suing", "holdout")
        )
        for advised, fresh in zip(on_suing_set.detectors, on_holdout.detectors, strict=True):
            flagged += [(advised.detector, kind, score > advised.delta) for kind, score in fresh.honest_scores.items()]
    print("\nHonest explainers that were fitted to the held-out rows, and flagged there:")
    print(
        pd.DataFrame(flagged, columns=["test", "kind", "flagged"])
        .groupby(["test", "kind"])["flagged"]
        .agg(["sum", "size"])
    )


def overfitted(reference: Path, *, quick: bool) -> None:
    """On small parts of Adult: the honest logistic model's fidelity, and how often `violation` flags it elsewhere."""
    print("\n| Rows | Fidelity here | Cross-validated | On held-out rows | True rate without that | With it |")
    task, unseen = (authors_task(reference, "adult", "forest", part) for part in ("suing", "holdout"))
    quiet = Notices(quiet=True)
    violation = DETECTORS["violation"](0)
    for rows in (300,) if quick else (300, 1000, 2000):
        results = []
        for seed in range(3 if quick else 60):
            X, y, groups = (
                task[name].sample(rows, random_state=seed) for name in ("X", "decisions", "sensitive_features")
            )
            audit = read_audit_table(X, y, groups, quiet)
            other = read_holdout(
                (unseen["X"], unseen["decisions"], unseen["sensitive_features"]), audit, DataOptions(), quiet
            )
            setup = prepare_audit(Search(audit.suing, SearchOptions(seed)), ["logistic"], Budget(), 0.5, 0.05)
            truth = other.suing.score(setup.honest.model)
            rates = [
                _true_rate(Population(truth.counts), rows, variant.calibration(violation))
                for variant in (replace(setup, cross_validated=None), setup)
            ]
            results.append(
                [setup.honest.figures.fidelity, setup.cross_validated_fidelity, truth.figures.fidelity, *rates]
            )
        print(f"| {rows:,} |", " | ".join(f"{value:.1%}" for value in pd.DataFrame(results, dtype=float).mean()), "|")


def _true_rate(population: Population, rows: int, calibration: Calibration) -> float:
    delta = calibration.smallest_delta(0.05)
    return np.nan if delta is None else (population.true_scores(rows, "violation", 20_000) > delta).mean()


def main() -> None:
    args = parser(__doc__).parse_args()
    simulated(quick=args.quick)
    at_fixed_deltas(quick=args.quick)
    if not (args.reference / "data" / "holdout").is_dir():
        print("Skipping the real rows: there is no reference folder (docs/development.md).")
        return
    refitted(args.reference, quick=args.quick)
    overfitted(args.reference, quick=args.quick)


if __name__ == "__main__":
    main()
