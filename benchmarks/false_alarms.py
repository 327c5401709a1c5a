"""How often the advised delta really flags an honest explainer: on simulated populations, and on real rows."""

from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

import unwash
from adversary.audit.calibration import Calibration, black_box_interval
from adversary.audit.trials import open_inquiry
from benchmarks.common import TASKS, authors_task, parser
from detect.arrays import Floats
from detect.counts import decision_rates, positive_rates
from detect.detectors import DETECTORS
from detect.detectors.base import Detector
from detect.measures import PARITY
from detect.sampling import Sampling
from rashomon import Budget, Search, SearchOptions, SuingSet
from unwash.api.loading import load
from unwash.notices import Notices
from unwash.settings import RangeSettings
from unwash.tables.audit_table import read_holdout

SHARES = (0.3, 0.2, 0.15, 0.1, 0.08, 0.07, 0.05, 0.05)
RATES = (0.5, 0.3, 0.45, 0.4, 0.35, 0.48, 0.33, 0.42)
# Each group's share of people, its rate of positive decisions, and the explainer's F and T in it.
POPULATIONS = {
    "2, equal errors": [(0.6, 0.5, 0.08, 0.9), (0.4, 0.3, 0.08, 0.9)],
    "2, errors differ a little": [(0.6, 0.5, 0.1, 0.92), (0.4, 0.3, 0.07, 0.88)],
    "2, errors differ much": [(0.6, 0.5, 0.14, 0.95), (0.4, 0.3, 0.05, 0.8)],
    "3, equal errors": [(0.5, 0.5, 0.1, 0.88), (0.3, 0.3, 0.1, 0.88), (0.2, 0.4, 0.1, 0.88)],
    "3, errors differ": [(0.5, 0.5, 0.1, 0.88), (0.3, 0.3, 0.15, 0.94), (0.2, 0.4, 0.07, 0.8)],
    "8, equal errors": [(share, rate, 0.15, 0.85) for share, rate in zip(SHARES, RATES, strict=True)],
    "8, errors differ": [
        (share, rate, 0.5 - 0.75 * rate, 1 - rate / 2) for share, rate in zip(SHARES, RATES, strict=True)
    ],
}
SUING_SETS = 400
TESTS = ("rates", "violation")


def population(groups: list[tuple[float, float, float, float]]) -> Floats:
    return np.array([share * np.array([[1 - b], [b]]) * [[1 - f, f], [1 - t, t]] for share, b, f, t in groups])


def sampled(shares: Floats, rows: int, sets: int, seed: int) -> Floats:
    return (
        np.random.default_rng(seed).multinomial(rows, shares.ravel() / shares.sum(), sets).reshape(-1, *shares.shape)
        + 0.0
    )


def as_audited(counts: Floats, name: str) -> tuple[SuingSet, Floats]:
    """A suing set with these confusion counts, and its groups in the order of an audit. Group 0 is the largest."""
    rates = decision_rates(counts)
    order = [*dict.fromkeys([rates.argmax(), rates.argmin(), *range(len(rates))])]
    classes = np.repeat(np.arange(2 * len(order)), counts[order].sum(-1).astype(int).ravel())
    detector = DETECTORS[name](order.index(0))
    return SuingSet(np.zeros((len(classes), 0)), classes % 2, classes // 2, tuple(map(str, order)), detector), counts[
        order
    ]


def sorted_scores(sets: Floats, detector: Detector) -> Floats:
    """Of those that could be audited."""
    rows = sets[:1].sum(-1)
    return Sampling(PARITY, rows, np.ones_like(rows)).sorted_scores(sets[sets.sum(-1).all((1, 2)), None], detector)


def true_rate(scores: Floats, delta: float) -> float:
    return 1 - np.searchsorted(scores, delta, "right") / len(scores)


def trial(truth: Floats, rows: int, name: str, suing_sets: int = SUING_SETS) -> dict[str, float]:
    """Calibrate on many suing sets, and hold the advice against the population. No delta flags no one."""
    scores = sorted_scores(sampled(truth, rows, 100_000, 0), DETECTORS[name](0))
    hidden, found = 1 - np.ptp(positive_rates(truth)) / np.ptp(decision_rates(truth)), []
    for counts in sampled(truth, rows, suing_sets, 1):
        suing, counts = as_audited(counts, name)
        delta = Calibration(suing, {"honest": counts[None]}, 0).smallest_delta(0.05)
        gap = -np.diff(decision_rates(truth)[[*map(int, suing.names[:2])]])[0]
        (low, high), (least, most) = black_box_interval(suing), suing.sampling.hidden_interval(counts[None])
        rate = 0.0 if delta is None else true_rate(scores, delta)
        found.append([rate, delta is None, low <= gap <= high, least <= hidden <= most])
    names = ["true rate at the advised delta", "no finite delta", "gap interval covers", "hidden interval covers"]
    return pd.DataFrame(found, columns=names).mean().to_dict()


def simulated(*, quick: bool) -> None:
    print("| Groups | Rows | `rates` | No finite delta | `violation` | Gap interval covers | Hidden interval covers |")
    for name, rows in [*product(POPULATIONS, (1000, 8000))][: 1 if quick else None]:
        rates, violation = (
            trial(population(POPULATIONS[name]), rows, test, 40 if quick else SUING_SETS) for test in TESTS
        )
        figures = [*rates.values()][:2] + [value for what, value in violation.items() if what != "no finite delta"]
        print(f"| {name} | {rows:,} |", " | ".join(f"{value:.1%}" for value in figures), "|", flush=True)


def refitted(reference: Path, *, quick: bool) -> None:
    """Calibrate on each suing set, then fit honest explainers to its held-out rows, and score them there."""
    flagged = []
    for dataset, black_box in TASKS[: 1 if quick else None]:
        here, there = (
            unwash.calibrate(**authors_task(reference, dataset, black_box, part), detector=TESTS)
            for part in ("suing", "holdout")
        )
        for advised, fresh in zip(here.detectors, there.detectors, strict=True):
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
    settings, quiet, violation = RangeSettings(), Notices(quiet=True), DETECTORS["violation"](0)
    for rows in (300,) if quick else (300, 1000, 2000):
        found = []
        for seed in range(3 if quick else 60):
            X, y, groups = (
                task[name].sample(rows, random_state=seed) for name in ("X", "decisions", "sensitive_features")
            )
            audit, _ = load(X, y, groups, None, settings, quiet)
            other = read_holdout(
                (unseen["X"], unseen["decisions"], unseen["sensitive_features"]), audit, settings, quiet
            )
            inquiry = open_inquiry(Search(audit.suing, SearchOptions(seed)), ["logistic"], Budget(), 0.5, 0.05)
            truth = other.suing.score(inquiry.honest.model)
            rates = [
                _rate_on(truth.counts[0], rows, one.calibration(violation), violation)
                for one in (replace(inquiry, cross_validated=None), inquiry)
            ]
            found.append(
                [inquiry.honest.figures.fidelity, inquiry.cross_validated_fidelity, truth.figures.fidelity, *rates]
            )
        print(f"| {rows:,} |", " | ".join(f"{value:.1%}" for value in pd.DataFrame(found, dtype=float).mean()), "|")


def _rate_on(truth: Floats, rows: int, calibration: Calibration, detector: Detector) -> float:
    delta = calibration.smallest_delta(0.05)
    return np.nan if delta is None else true_rate(sorted_scores(sampled(truth, rows, 20_000, 0), detector), delta)


def main() -> None:
    given = parser(__doc__).parse_args()
    simulated(quick=given.quick)
    if not (given.reference / "data" / "holdout").is_dir():
        print("Skipping the real rows: there is no reference folder (docs/development.md).")
        return
    refitted(given.reference, quick=given.quick)
    overfitted(given.reference, quick=given.quick)


if __name__ == "__main__":
    main()
