"""The error of the false-alarm estimate, on simulated populations whose true rate is known."""

from itertools import product

import numpy as np

from benchmarks.common import parser
from detect.arrays import Floats
from detect.detectors import DETECTORS
from detect.detectors.base import Detector
from detect.sampling import estimate_population, gap_interval, sorted_scores

# Each group's share of people, its rate of positive decisions, and the explainer's F and T in it.
POPULATIONS = {
    "equal errors": [(0.6, 0.5, 0.08, 0.9), (0.4, 0.3, 0.08, 0.9)],
    "errors differ a little": [(0.6, 0.5, 0.1, 0.92), (0.4, 0.3, 0.07, 0.88)],
    "errors differ much": [(0.6, 0.5, 0.14, 0.95), (0.4, 0.3, 0.05, 0.8)],
    "three groups, equal errors": [(0.5, 0.5, 0.1, 0.88), (0.3, 0.3, 0.1, 0.88), (0.2, 0.4, 0.1, 0.88)],
}
SUING_SETS = 300


def population(groups: list[tuple[float, float, float, float]]) -> Floats:
    return np.array([share * np.array([[1 - b], [b]]) * [[1 - f, f], [1 - t, t]] for share, b, f, t in groups])


def simulated_scores(shares: Floats, rows: int, detector: Detector, seed: int, draws: int) -> Floats:
    """By NumPy's own multinomial, which is faster than the fixed stream that results use."""
    counts = np.random.RandomState(seed).multinomial(rows, shares.ravel(), draws)
    return sorted_scores(counts.reshape(draws, *shares.shape).astype(float), detector)


def trial(truth: Floats, rows: int, detector: Detector, suing_sets: int = SUING_SETS) -> dict[str, float]:
    """At the delta whose true rate is 5%, what the estimate and plain resampling say, over many suing sets."""
    scores = simulated_scores(truth, rows, detector, 0, 100_000)
    delta = np.quantile(scores, 0.95, method="higher")
    base_rates = truth[:, 1].sum(-1) / truth.sum((1, 2))
    samples = np.random.default_rng(1).multinomial(rows, truth.ravel(), suing_sets).reshape(-1, *truth.shape) + 0.0
    ours, plain = (
        np.array([simulated_scores(guess(counts), rows, detector, 2, 1000) for counts in samples])
        for guess in (estimate_population, lambda counts: counts / rows)
    )
    rates, advised = (ours > delta).mean(1), ours[:, 949]
    intervals = np.array([gap_interval(counts.sum(-1)) for counts in samples])
    gap = base_rates[0] - base_rates[1]
    return {
        "median": float(np.median(rates)),
        "mean": float(rates.mean()),
        "p90": float(np.quantile(rates, 0.9)),
        "plain median": float(np.median((plain > delta).mean(1))),
        "plain mean": float((plain > delta).mean()),
        "true rate at the advised delta": float(1 - np.searchsorted(scores, advised, "right").mean() / len(scores)),
        "gap interval covers": float(((intervals[:, 0] <= gap) & (gap <= intervals[:, 1])).mean()),
    }


def main() -> None:
    quick = parser(__doc__).parse_args().quick
    cases = [*product(POPULATIONS, ["rates"], [1000, 8000]), *product(["equal errors"], ["joint"], [1000, 8000])]
    for at, (name, divergence, rows) in enumerate(cases[:1] if quick else cases):
        figures = trial(population(POPULATIONS[name]), rows, DETECTORS[divergence](0))
        if not at:
            print("| population | score | rows |", " | ".join(figures), "|")
        print(f"| {name} | {divergence} | {rows:,} |", " | ".join(f"{value:.1%}" for value in figures.values()), "|")


if __name__ == "__main__":
    main()
