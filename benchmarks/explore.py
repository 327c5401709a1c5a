"""`explore` beside rashomon-py, on the paper's twelve tasks with and without a detector, and on large tables."""

import json
import subprocess
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import unwash
from benchmarks.common import TASKS, apart, authors_task, parser, peak_megabytes, read_audit_table, seconds
from rashomon import merge_rows, whiten

PARTS = ("peer", "tasks", "scale")
PEER_TASKS = [("compas", "forest"), ("adult", "forest"), ("adult", "dnn")]
DELTA = 0.05
SHAPES = [(10_000, 30), (100_000, 30), (10_000, 300), (100_000, 300)]
# The peer's package has the same name as one of ours, so it runs in a Python of its own.
PEER_SCRIPT = """
import json, sys, time
import numpy as np
from rashomon import RashomonSet

data = np.load(sys.argv[1])
X, y = data["X"], data["y"]
options = {"C": np.inf, "fit_intercept": True, "epsilon_mode": "absolute", "safety_override": True, "random_state": 0}
started = time.perf_counter()
least_loss = RashomonSet(**options).fit(X, y).diagnostics()["L_hat"]
peer = RashomonSet(epsilon=float(data["cap"]) - least_loss, **options).fit(X, y)
flips = peer.can_flip(X)
seconds = time.perf_counter() - started

def most_changed(samples):
    margins = np.column_stack([np.ones(len(X)), X]) @ samples[peer.contains_many(samples)].T
    return ((margins > 0) != (peer.decision_function(X) > 0)[:, None]).mean(0).max(initial=0)

reported = peer.discrepancy(X, random_state=0)
discrepancies = {
    "its reported estimate": reported["discrepancy_empirical"],
    "its widest pair of samples": reported["max_pair_disagreement"],
    "the best of its 100 samples that is in the set": most_changed(peer.sample(100, random_state=0)),
    "the best of 1,000 by hit-and-run": most_changed(peer.sample_hitandrun(1000, random_state=0)),
}
print(json.dumps({"flips": flips.tolist(), "seconds": seconds, "discrepancies": discrepancies}))
"""


def run_peer(python: str, task: dict[str, Any], cap: float) -> dict[str, Any]:
    """The peer's answers for the same set: no penalty, the same cap, and features that span the same margins."""
    suing = read_audit_table(**task).suing
    whitened = whiten(merge_rows(suing))
    with tempfile.TemporaryDirectory() as folder:
        np.savez(Path(folder, "rows.npz"), X=whitened.Z[whitened.point_of_row, 1:], y=suing.y, cap=cap)
        command = [python, "-I", "-W", "ignore", "-c", PEER_SCRIPT, "rows.npz"]
        return json.loads(subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE).stdout)


def without_reference(task: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in task.items() if name != "reference"}


def peer(reference: Path, python: str | None, quick: bool) -> None:
    if python is None:
        print("Give --peer-python, a Python that has rashomon-py 0.3.1 and not unwash, to run that beside us.")
        return
    for dataset, black_box in PEER_TASKS[: 1 if quick else None]:
        task = without_reference(authors_task(reference, dataset, black_box))
        ours = unwash.explore(**task)
        our_seconds = seconds(partial(unwash.explore, **task))
        theirs = run_peer(python, task, ours.max_log_loss)
        differing = int((ours.to_frame()["can_flip"] != theirs["flips"]).fillna(True).sum())
        print(
            f"{dataset}, {black_box}: {differing} of {ours.input.rows:,} rows differ. All of ours took "
            f"{our_seconds:.2f} s, and the peer's flips {theirs['seconds']:.2f} s."
        )
        for name, share in {"our discrepancy": ours.discrepancy.reached, **theirs["discrepancies"]}.items():
            print(f"  {name}: {share:.4f}", flush=True)


def tasks(reference: Path, quick: bool) -> None:
    rows = {}
    for dataset, black_box in TASKS[: 1 if quick else None]:
        result = unwash.explore(**authors_task(reference, dataset, black_box), delta=DELTA)
        without = result.without_detector
        assert without is not None
        rows[f"{dataset}, {black_box}"] = {
            "honest score": result.honest.score,
            "ambiguity": without.ambiguity.reached,
            "open": without.ambiguity.proved - without.ambiguity.reached,
            "with delta": result.ambiguity.reached,
            "shrinks at least": without.ambiguity_shrinks.at_least,
            "at most": without.ambiguity_shrinks.at_most,
            "discrepancy": without.discrepancy.reached,
            "proved": without.discrepancy.proved,
            "with delta ": result.discrepancy.reached,
            "proved ": result.discrepancy.proved,
            "shrinks at least ": without.discrepancy_shrinks.at_least,
        }
    print(pd.DataFrame(rows).T.round(4).to_string())


def measure_shape(row_count: int, column_count: int) -> str:
    """The time, the memory and the open rows, on normal features and a black box that is not quite linear."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((row_count, column_count)).round(3)
    weights = rng.standard_normal(column_count)
    decisions = X @ weights / np.linalg.norm(weights) + 0.3 * X[:, 0] * X[:, 1] + 0.2 * rng.logistic(size=row_count) > 0
    unwash.explore(X[:300, :3], decisions[:300])
    results = []
    time = seconds(lambda: results.append(unwash.explore(X, decisions)))
    (result,) = results
    megabytes = peak_megabytes()
    with tempfile.TemporaryDirectory() as folder:
        result.save(folder)
        size = sum(file.stat().st_size for file in Path(folder).rglob("*")) / 1e6
    ambiguity = result.ambiguity
    return (
        f"{row_count:,} rows, {column_count} columns: {time:.1f} s, {megabytes:,.0f} MB of memory, a folder of "
        f"{size:.1f} MB with {result.member_count:,} members. Ambiguity {ambiguity.reached:.3f} to "
        f"{ambiguity.proved:.3f}, with {ambiguity.open_rows:,} rows open."
    )


def scale(quick: bool) -> None:
    for shape in [(500, 5)] if quick else SHAPES:
        print(apart(measure_shape, *shape), flush=True)


def main() -> None:
    command_line = parser(__doc__)
    command_line.add_argument("parts", nargs="*", help=f"of {', '.join(PARTS)}; by default all")
    command_line.add_argument("--peer-python", help="a Python that has rashomon-py 0.3.1")
    args = command_line.parse_args()
    runs = {
        "peer": partial(peer, args.reference, args.peer_python),
        "tasks": partial(tasks, args.reference),
        "scale": scale,
    }
    for part in args.parts or PARTS:
        runs[part](args.quick)


if __name__ == "__main__":
    main()
