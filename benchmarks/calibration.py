"""What `calibrate` advises on the paper's tasks, and which of the authors' fairwashed explainers that catches."""

import pandas as pd

import unwash
from benchmarks.common import TASKS, authors_task, parser

TESTS = ("rates", "joint", "violation")


def main() -> None:
    command_line = parser(__doc__)
    command_line.add_argument("--seed", type=int, default=0)
    args = command_line.parse_args()
    advice = []
    catches = []
    other_reference_trials = []
    for dataset, black_box in TASKS[: 1 if args.quick else None]:
        task = authors_task(args.reference, dataset, black_box)
        result = unwash.calibrate(**task, seed=args.seed)
        advice += [
            {"task": f"{dataset}/{black_box}", "recommended": trial.detector == result.recommended, **vars(trial)}
            for trial in result.detectors
        ]
        (other_group,) = set(result.groups) - {result.reference}
        other_reference_trials += unwash.calibrate(
            **task | {"reference": other_group}, seed=args.seed, detector="rates"
        ).detectors
        washed = pd.read_csv(args.reference / "data" / "explainers" / f"{dataset}.csv").filter(
            like=f"{black_box}_washed"
        )
        roles = {name: task[name] for name in ("sensitive_features", "reference")}
        for trial in result.detectors:
            for detection in unwash.fraud_detect(
                task["decisions"], washed, **roles, detector=trial.detector
            ).explanations:
                catches.append((trial.detector, detection.hidden, detection.score > trial.delta))
    table = pd.DataFrame(advice)
    print(table.pivot(index="task", columns="detector", values=["delta", "hidden_proved", "rows_needed"]).to_string())
    means = ["hidden_reached", "hidden_proved"]
    print(table.groupby("detector").agg(dict.fromkeys(means, "mean") | dict.fromkeys(["usable", "recommended"], "sum")))
    chosen = table[table["recommended"]]
    print(
        f"A test is recommended on {len(chosen)} tasks; the mean hidden_proved is {chosen['hidden_proved'].mean():.3f}."
    )
    reached, proved = pd.DataFrame(map(vars, other_reference_trials))[means].mean()
    print(f"With the other group as the reference, {reached:.3f} is hidden from `rates`, and at most {proved:.3f}.")
    caught = pd.DataFrame(catches, columns=["test", "hidden", "caught"])
    caught["hidden"] = pd.cut(caught["hidden"], [-float("inf"), 0.25, 0.5, 0.75, 1.01], right=False)
    print(caught.groupby(["hidden", "test"], observed=False)["caught"].agg(["sum", "size"]).unstack())


if __name__ == "__main__":
    main()
