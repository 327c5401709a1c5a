"""How much slack is the search's and how much the proof's: the best linear classifier, by a mixed-integer program.

It takes samples of the authors' COMPAS suing set that are small enough to solve. The classifiers are those with
whitened coefficients in [-1, 1] that keep every row at least MARGIN from their boundary.
"""

import numpy as np
from joblib import Parallel, delayed
from scipy.optimize import Bounds, LinearConstraint, milp

import unwash
from benchmarks.common import authors_task, parser, quiet, read_audit_table
from detect.arrays import Floats
from rashomon.problem.distinct_rows import merge_rows
from rashomon.problem.whitening import WhitenedRows, whiten

MARGIN = 1e-4


def best_linear(whitened: WhitenedRows, delta: float, floor: float, seconds: float) -> tuple[float, float]:
    """A lower bound on the least gap of a linear classifier that passes, and the least found (NaN if none)."""
    suing = whitened.suing
    (points, width) = whitened.Z.shape
    _, p, q = suing.form.cones()
    h, theta, t = np.split(np.eye(points + width + len(p)), [points, points + width])
    rates = np.array([whitened.point_costs(unit) for unit in np.eye(suing.sizes.size)]) @ h
    reach = np.abs(whitened.Z).sum(1) + MARGIN
    constraints = [
        LinearConstraint(whitened.Z @ theta - reach[:, None] * h, MARGIN - reach, -MARGIN),
        LinearConstraint(suing.error_line[1] @ rates, ub=1 - floor - suing.error_line[0] + 1e-9),
        LinearConstraint(t.sum(0), ub=delta),
    ]

    def line(ratios: Floats) -> LinearConstraint:
        affine = (1 + np.log(ratios))[:, None] * p - ratios[:, None] * q
        return LinearConstraint(affine[:, :-1] @ rates - t, ub=-affine[:, -1])

    constraints += [line(np.full(len(p), ratio)) for ratio in [*np.exp(np.linspace(-3, 3, 121)), 1e2, 1e3, 1e5]]
    integral = h.sum(0)
    while True:
        solution = milp(
            suing.gap_line @ rates,
            constraints=constraints,
            integrality=integral,
            bounds=Bounds(integral - 1, 1),
            options={"time_limit": seconds},
        )
        if solution.x is None:
            return solution.mip_dual_bound or -1.0, np.nan
        counts = suing.counts((solution.x[:points] > 0.5)[whitened.point_of_row])
        if suing.figures(counts).score <= delta + 1e-6:
            return solution.mip_dual_bound, solution.fun
        # The lines let through a labelling that the detector flags: add the one that touches it.
        constraints.append(line(suing.form.ratios(np.clip(rates @ solution.x, 1e-6, 1 - 1e-6))[0]))


def compare(task: dict, rows: int, seed: int, delta: float, seconds: float) -> tuple[float, ...]:
    quiet()
    chosen = np.random.default_rng(seed).choice(len(task["X"]), rows, replace=False)
    X, decisions, groups = (task[name].iloc[chosen] for name in ("X", "decisions", "sensitive_features"))
    (cell,) = unwash.gap_range(X, decisions, sensitive_features=groups, reference=task["reference"], deltas=delta).cells
    audit = read_audit_table(X, decisions, groups, reference=task["reference"])
    bound, least_found = best_linear(whiten(merge_rows(audit.suing)), delta, cell.min_fidelity, seconds)
    return (
        cell.proved.low,
        cell.proved_on_features.low,
        bound,
        least_found,
        cell.single.low.gap if cell.single else np.nan,
    )


def main() -> None:
    command_line = parser(__doc__)
    command_line.add_argument("--rows", type=int, default=80)
    command_line.add_argument("--samples", type=int, default=3)
    command_line.add_argument("--seconds", type=float, default=20)
    args = command_line.parse_args()
    if args.quick:
        args.rows = 30
        args.samples = 1
    task = authors_task(args.reference, "compas", "adaboost")
    cases = [(seed, delta) for seed in range(args.samples) for delta in (0.05, 0.2)]
    table = np.array(Parallel(-1)(delayed(compare)(task, args.rows, *case, args.seconds) for case in cases))
    print("sample delta  proved  on features  MIP bound  MIP found  single")
    for (seed, delta), row in zip(cases, table, strict=True):
        print(f"{seed:6} {delta:5}", *(f"{value:9.4f}" for value in row))
    solved = table[(table[:, 3] - table[:, 2] < 1e-4) & np.isfinite(table[:, 4])]
    proof = (solved[:, 3] - solved[:, 0]).mean()
    search = (solved[:, 4] - solved[:, 3]).mean()
    print(f"{len(solved)} of {len(table)} solved. Mean slack: the proof's {proof:.4f}, the search's {search:.4f}")


if __name__ == "__main__":
    main()
