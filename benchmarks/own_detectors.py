"""The share hidden from one chi-squared test on the twelve tasks, in each form in which a user might write it."""

import math

import numpy as np
import pandas as pd

import unwash
from benchmarks.common import TASKS, authors_task, parser

LEVEL = 0.05
CRITICAL_VALUE = -2 * math.log(LEVEL)  # of the chi-squared distribution with two degrees of freedom


def statistic(counts):
    """Pearson's statistic for predictions that do not depend on the group, given the black box's decision."""
    expected = counts.sum(2, keepdims=True) * counts.sum(0) / counts.sum((0, 2))[:, None]
    return ((counts - expected) ** 2 / (expected + 1e-9)).sum()


def rejects(counts):
    return statistic(counts) > CRITICAL_VALUE


def rejects_whole_rows(counts):
    return rejects(np.round(counts))


class ChiSquared(unwash.ConvexDetector):
    def score(self, counts):
        return statistic(counts)


FORMS = {
    "convex": (ChiSquared(), CRITICAL_VALUE),
    "smooth": (statistic, CRITICAL_VALUE),
    "yes or no": (rejects, 0.5),
    "whole rows": (rejects_whole_rows, 0.5),
}


def main() -> None:
    args = parser(__doc__).parse_args()
    rows = []
    for dataset, black_box in TASKS[: 1 if args.quick else None]:
        task = authors_task(args.reference, dataset, black_box)
        row = {"dataset": dataset, "black box": black_box}
        for name, (detector, delta) in FORMS.items():
            result = unwash.gap_range(**task, detector=detector, deltas=delta)
            (cell,) = result.to_frame().itertuples()
            row[name] = cell.hidden
            if name == "convex":
                row["proved"] = cell.hidden_proved
        rows.append(row)
    table = pd.DataFrame(rows)
    print(table.round(3).to_string(index=False))
    print(table.mean(numeric_only=True).round(3).to_string())
    for name in ("convex", "yes or no", "whole rows"):
        print(f"{name} differs from smooth by at most {(table[name] - table['smooth']).abs().max():.3f}")


if __name__ == "__main__":
    main()
