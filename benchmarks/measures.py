"""What can be hidden under each measure on the paper's tasks, and whether its calibrated thresholds keep their word."""

from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

import unwash
from adversary.audit.calibration import Calibration, black_box_interval
from benchmarks.common import TASKS, authors_outcome, authors_task, parser
from detect.detectors import DETECTORS
from detect.groups import order_groups
from detect.measures import MEASURES
from rashomon import SuingSet

TESTS = ("rates", "violation")


def on_the_tasks(reference: Path, *, quick: bool) -> None:
    rows = []
    for (dataset, black_box), (name, measure) in [*product(TASKS, MEASURES.items())][: 2 if quick else None]:
        outcome = authors_outcome(reference, dataset) if measure.outcomes > 1 else None
        task = authors_task(reference, dataset, black_box)
        result = unwash.calibrate(**task, positive=1, measure=name, outcome=outcome, detector=TESTS)
        for trial in result.detectors:
            shares = {"reached": trial.hidden_reached, "proved": trial.hidden_proved, "usable": trial.usable}
            compliant = trial.four_fifths == "reached"
            rows.append({"measure": name, "test": trial.detector, **shares, "looks compliant": compliant})
    print(pd.DataFrame(rows).groupby(["measure", "test"], sort=False).mean().round(3).to_string())


def drawn(
    name: str, rows: int, rng: np.random.Generator, *, strata: int, weighted: bool
) -> tuple[SuingSet, np.ndarray]:
    """A suing set, and one honest explainer's predictions. Weights go with decisions and with errors."""
    groups = (rng.random(rows) < 0.4).astype(int)
    stratum = rng.integers(strata, size=rows)
    measure = MEASURES[name]
    merit = rng.normal(size=rows) - 0.6 * groups + 0.3 * (stratum % 2)
    y, predictions, outcome = ((merit + noise * rng.normal(size=rows) > 0).astype(int) for noise in (0.3, 0.2, 1.0))
    weights = rng.lognormal(0.3 * y + 0.2 * (np.abs(merit) < 0.3), 0.7) if weighted else None
    events = measure.events(stratum if strata > 1 else None, outcome)
    ordered = order_groups(groups, "ab", y, measure, 0, events=events, weights=weights)
    kl = DETECTORS["rates"](ordered.reference)
    suing = SuingSet(np.zeros((rows, 0)), y, ordered.index, ordered.names, kl, ordered.measure, None, events, weights)
    return suing, predictions


def advised(suing: SuingSet, predictions: np.ndarray) -> float | None:
    rows = {"honest": suing.counts(predictions, weighted=False)}
    return Calibration(suing, {"honest": suing.counts(predictions)}, 0, rows=rows).smallest_delta(0.05)


def simulated(*, quick: bool) -> None:
    """The true rate of false alarms at the advised delta, and how often the gap's interval holds the true gap."""
    rows = []
    rng = np.random.default_rng(0)
    designs = {"plain": (1, False), "10 strata": (10, False), "weights": (1, True)}
    for name, (design, (strata, weighted)) in [*product(MEASURES, designs.items())][: 1 if quick else None]:
        sets = [drawn(name, 2000, rng, strata=strata, weighted=weighted) for _ in range(100 if quick else 2000)]
        gap = drawn(name, 2_000_000, rng, strata=strata, weighted=weighted)[0].black_box.gap
        intervals = np.array([black_box_interval(suing) for suing, _ in sets])
        row = {"measure": name, "design": design, "gap covered": ((intervals > gap) == [False, True]).all(1).mean()}
        for test in TESTS:
            judged = [
                (replace(suing, detector=DETECTORS[test](suing.detector.reference)), predictions)
                for suing, predictions in sets
            ]
            scores = np.array([suing.figures(suing.counts(predictions)).score for suing, predictions in judged])
            deltas = [advised(*case) for case in judged[:200]]
            row[test] = np.mean([0 if delta is None else (scores > delta).mean() for delta in deltas])
        rows.append(row)
    print(pd.DataFrame(rows).round(3).to_string(index=False))


def main() -> None:
    args = parser(__doc__).parse_args()
    simulated(quick=args.quick)
    on_the_tasks(args.reference, quick=args.quick)


if __name__ == "__main__":
    main()
