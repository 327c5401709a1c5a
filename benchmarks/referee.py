"""What the referee adds to a run: its process, the scoring, the check against the proofs, and keeping the result."""

import tempfile
from typing import Any

import numpy as np

import unwash
from benchmarks.common import authors_task, parser, seconds


def idle(task: Any) -> Any:
    return task.logistic(np.zeros(task.X.shape[1]), -1)


def main() -> None:
    args = parser(__doc__).parse_args()
    deltas = [step / 200 for step in range(1, 3 if args.quick else 41)]
    for dataset in ("compas",) if args.quick else ("compas", "adult", "bank"):
        task = authors_task(args.reference, dataset, "adaboost")

        def whole(task: dict[str, Any] = task) -> None:
            with tempfile.TemporaryDirectory() as folder:
                unwash.bench(**task, strategy=idle, deltas=deltas, jobs=1, out=folder)

        first = seconds(whole)
        later = seconds(whole)
        print(
            f"{dataset}: {later / len(deltas):.3f} s a run, over {len(deltas)} runs of a strategy that does nothing, "
            f"all else included; {first / len(deltas):.3f} s the first time"
        )


if __name__ == "__main__":
    main()
