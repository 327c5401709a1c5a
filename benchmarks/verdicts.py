"""How many verdicts on the paper's tasks stay undecided with logistic models alone, and with the other kinds too."""

import time

import pandas as pd

import unwash
from benchmarks.common import TASKS, authors_task, parser

DELTAS = (0.01, 0.03, 0.05)


def main() -> None:
    args = parser(__doc__).parse_args()
    rows = []
    for dataset, black_box in TASKS[: 1 if args.quick else None]:
        task = authors_task(args.reference, dataset, black_box)
        for delta in DELTAS[-1:] if args.quick else DELTAS:
            for searched, explainer in {"logistic": "logistic", "default": None}.items():
                started = time.perf_counter()
                result = unwash.robustness(**task, delta=delta, explainer=explainer)
                cell = result.cell
                rows.append(
                    {"task": f"{dataset}/{black_box}", "delta": delta, "searched": searched, "verdict": result.verdict}
                    | {"kind": result.attack and result.attack.model.kind, "seconds": time.perf_counter() - started}
                    | {"hidden": result.attack and result.attack.hidden}
                    | {"proved": cell.proved and 1 - cell.proved.fairest / result.black_box_gap}
                )
    table = pd.DataFrame(rows)
    print(table.round(3).to_string(index=False))
    print(pd.crosstab(table["verdict"], table["searched"]))


if __name__ == "__main__":
    main()
