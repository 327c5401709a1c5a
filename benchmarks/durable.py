"""What a vendor hides on rows that it has seen and on others, and whether the durable attack's estimates are honest."""

from functools import partial
from itertools import product
from pathlib import Path

import pandas as pd

import unwash
from benchmarks.common import TASKS, authors_task, medians, parser
from unwash.options.values import as_numbers

DELTA = 0.05
SEEN_ROW_STRATEGIES = ["single", "tree", "rule-list", "scorecard"]
TESTS = {
    "rates at 0.05": {"deltas": DELTA},
    "rates, calibrated": {"calibrated": True},
    "violation, calibrated": {"calibrated": True, "detector": "violation"},
}


def on_the_authors_rows(reference: Path, tasks: list[tuple[str, str]], seed: int, *, quick: bool) -> None:
    """The vendor who has the suing set hands over the best of the rivals."""
    rows = []
    rivals = SEEN_ROW_STRATEGIES[: 1 if quick else None]
    for (dataset, black_box), (test, options) in product(tasks, [*TESTS.items()][: 1 if quick else None]):
        task = authors_task(reference, dataset, black_box)
        unseen = tuple(authors_task(reference, dataset, black_box, "holdout").values())[:3]
        *others, durable = unwash.bench(
            **task, holdout=unseen, strategy=[*rivals, "durable"], seed=seed, **options
        ).runs
        best = max(others, key=lambda run: run.hidden or 0)
        row = {"task": f"{dataset}/{black_box}", "test": test, "delta": best.delta, "proved": best.ceiling}
        row |= {"seen": best.hidden, "the same, unseen": best.holdout_hidden, "kind": durable.kind}
        row |= {"durable, unseen": durable.holdout_hidden, "durable passes": durable.holdout_status == "passed"}
        if options == {"deltas": DELTA}:
            sweep = partial(unwash.gap_range, **task)
            sweep()
            row["sweeps"] = (durable.seconds or 0) / medians(3, sweep=sweep)["sweep"]
        rows.append(row)
    table = pd.DataFrame(rows)
    print(table.sort_values("test", kind="stable").round(3).to_string(index=False))
    print(table.groupby("test", sort=False).mean(numeric_only=True).drop(columns="delta").round(3).to_string())


def on_the_suite(raw: Path, tasks: list[tuple[str, str]], seeds: list[int], detector: str) -> None:
    rows = []
    for (dataset, black_box), seed in product(tasks, seeds):
        split = unwash.datasets.split(dataset, black_box, seed=seed, data_dir=raw)
        roles = {"sensitive_features": split.sensitive, "reference": split.reference, "holdout": split.holdout}
        limits = {"detector": detector, "delta": DELTA, "deltas": DELTA}
        durable = unwash.robustness(split.suing, split.decision, **roles, **limits, seed=seed).durable
        row = dict.fromkeys(["pass_chance", "passed", "expected_hidden", "hidden"], 0.0)
        if durable and (unseen := durable.holdout):
            passed = unseen.passes and unseen.within_budget
            row = {"pass_chance": durable.pass_chance, "passed": float(passed)}
            row |= {"expected_hidden": durable.expected_hidden, "hidden": passed * (unseen.hidden or 0)}
        rows.append({"set": dataset, **row})
    table = pd.DataFrame(rows)
    print(f"\n{detector} at {DELTA}, {len(table)} runs of the suite")
    print(pd.concat([table, table.assign(set="all")]).groupby("set", sort=False).mean().round(3).to_string())


def main() -> None:
    command_line = parser(__doc__)
    command_line.add_argument("--seed", type=int, default=0, help="of the search on the authors' rows")
    command_line.add_argument("--seeds", default="0,1,2", help="of the suite's splits")
    args = command_line.parse_args()
    tasks = TASKS[: 1 if args.quick else None]
    seeds = [*map(int, as_numbers(args.seeds))]
    on_the_authors_rows(args.reference, tasks, args.seed, quick=args.quick)
    for detector in ("rates", "violation")[: 1 if args.quick else None]:
        on_the_suite(args.reference / "data" / "raw", tasks, seeds[: 1 if args.quick else None], detector)


if __name__ == "__main__":
    main()
