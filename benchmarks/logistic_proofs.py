"""What --prove-logistic gains and costs on the COMPAS cells of the reference table, and the verdicts it settles."""

import time
from itertools import product

import pandas as pd

import unwash
from benchmarks.common import authors_task, medians, parser, read_audit_table, seconds
from benchmarks.speed import yardstick
from rashomon import (
    ENDS,
    Budget,
    Constraints,
    Goal,
    Search,
    SearchOptions,
    check_branches,
    frame_of,
    one_thread,
    prove_logistic,
    read_ranges,
    sweep,
)
from unwash.datasets.splits import BLACK_BOXES
from unwash.results.packed_files import BranchFile


def ends(task: dict, budget: str, part: pd.DataFrame, effort: int) -> list[dict]:
    """A row for each end of each cell. Times are in fairlearn fits."""
    suing = read_audit_table(**task, detector=part["divergence"].iloc[0]).suing
    cells = [
        Constraints(delta, Budget(**{budget: limit})) for delta, limit in part[["delta", budget]].to_numpy().tolist()
    ]
    search = Search(suing, SearchOptions(rounds=effort))
    sweep(search, cells)
    fit = medians(3, fit=yardstick(**task))["fit"]
    rows = search.family.rows
    costs = {}
    for goal in (Goal(end, cell) for cell in cells for end in ENDS[:2]):
        before = len(search.branch_proofs)
        started = time.perf_counter()
        prove_logistic(search, [goal])
        costs[goal] = {"fits": (time.perf_counter() - started) / fit}
        for proof in search.branch_proofs[before:]:
            file = BranchFile.of(proof.branches)
            check = seconds(lambda: check_branches(rows, frame_of(rows), file.open()))  # noqa: B023
            costs[goal] |= {"check": check / fit, "MB": len(file.content) / 1e6}
    results = []
    for goal, cost in costs.items():
        cell = read_ranges(search, goal.constraints)
        end = goal.objective
        if cell.single:
            proved = {"before": cell.proof.range(goal.constraints), "slack": cell.logistic_range}
            slacks = {name: abs(cell.single[end].figures.gap - bounds[end]) for name, bounds in proved.items()}
            results.append({"budget": budget, "end": end, **slacks, **cost})
    return results


def main() -> None:
    command_line = parser(__doc__)
    command_line.add_argument("--effort", type=int, default=1)
    args = command_line.parse_args()
    table = pd.read_csv(args.reference / "reference" / "ranges.csv").query("dataset == 'compas'")[
        : 1 if args.quick else None
    ]
    with one_thread():
        results = pd.DataFrame(
            row
            for budget in ("min_fidelity", "max_log_loss")
            for (box, _), part in table.dropna(subset=budget).groupby(["black_box", "divergence"])
            for row in ends(authors_task(args.reference, "compas", box), budget, part, args.effort)
        )
    by_end = results.groupby(["budget", "end"])
    print("Medians:", by_end.median().assign(worst_slack=by_end["slack"].max(), ends=by_end.size()).round(4), sep="\n")
    if args.quick:
        return
    for box, delta in product(BLACK_BOXES, (0.01, 0.03, 0.05)):
        result = unwash.robustness(**authors_task(args.reference, "compas", box), delta=delta, explainer="logistic")
        print(f"{box}, delta {delta}: {result.verdict}, for {result.scope}")


if __name__ == "__main__":
    main()
