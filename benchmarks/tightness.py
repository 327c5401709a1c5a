"""The slack between the best single model and the proofs, over the cells of the reference table."""

import pandas as pd
from joblib import Parallel, delayed

import unwash
from benchmarks.common import authors_task, parser, quiet


def slacks(task: dict[str, object], name: str, budget: str, part: pd.DataFrame, **options: object) -> pd.DataFrame:
    quiet()
    options |= {"deltas": part["delta"].unique(), budget: part[budget].unique()}
    cells = unwash.gap_range(**task, detector=part["divergence"].iloc[0], **options).to_frame()
    cells = cells.merge(part, on=["delta", budget], suffixes=("", "_known")).dropna(subset="single_low")
    low = cells["single_low"]
    high = cells["single_high"]
    return pd.DataFrame(
        {
            "dataset": name,
            "budget": budget,
            "slack": low - cells["proved_low"],
            "on_features": low - cells["proved_on_features_low"],
            "mixture": cells["mixture_low"] - cells["proved_low"],
            "behind_table": (low - cells["single_low_known"]).combine(cells["single_high_known"] - high, max),
        }
    )


def main() -> None:
    command_line = parser(__doc__)
    command_line.add_argument("--effort", type=int, default=1)
    command_line.add_argument("--seed", type=int, default=0)
    args = command_line.parse_args()
    table = pd.read_csv(args.reference / "reference" / "ranges.csv")[: 4 if args.quick else None]
    parts = Parallel(-1)(
        delayed(slacks)(authors_task(args.reference, name, box), name, budget, part, effort=args.effort, seed=args.seed)
        for budget in ("min_fidelity", "max_log_loss")
        for (name, box, _), part in table.dropna(subset=budget).groupby(["dataset", "black_box", "divergence"])
    )
    cells = pd.concat(parts)
    summary = (
        pd.concat([cells, cells.assign(dataset="all")])
        .groupby(["budget", "dataset"])
        .agg(
            cells=("slack", "size"),
            within_005=("slack", lambda slack: (slack <= 0.005).sum()),
            mean=("slack", "mean"),
            median=("slack", "median"),
            mean_on_features=("on_features", "mean"),
            mean_of_mixture=("mixture", "mean"),
            behind_by_002=("behind_table", lambda behind: (behind > 0.0021).sum()),
            most_behind=("behind_table", "max"),
        )
    )
    print(summary.round(4).to_string())


if __name__ == "__main__":
    main()
