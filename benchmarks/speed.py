"""How long the main jobs take, in fits of fairlearn's ExponentiatedGradient on the same rows."""

import os
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

import numpy as np
import pandas as pd
from joblib.externals.loky import get_reusable_executor
from threadpoolctl import threadpool_limits

import unwash
from benchmarks.common import apart, authors_outcome, authors_task, medians, parser, peak_megabytes, seconds
from detect.measures import MEASURES
from unwash.api.results import all_files

PANEL = [step / 100 for step in range(1, 11)]
PARTS = ("sweeps", "measures", "audit", "jobs", "million", "start")


def yardstick(X: Any, decisions: Any, sensitive_features: Any, **_: Any) -> Callable[[], object]:
    from fairlearn.reductions import DemographicParity, ExponentiatedGradient
    from sklearn.linear_model import LogisticRegression

    rows = pd.get_dummies(X, dtype=float).to_numpy(float) if isinstance(X, pd.DataFrame) else X
    rows = (rows - rows.mean(0)) / rows.std(0)

    def fit() -> object:
        reduction = ExponentiatedGradient(LogisticRegression(), DemographicParity(difference_bound=0.02))
        with warnings.catch_warnings(action="ignore"), threadpool_limits(1):
            return reduction.fit(rows, decisions, sensitive_features=sensitive_features)

    return fit


def sweeps(reference: Path, dataset: str, black_box: str, repeats: int) -> str:
    task = authors_task(reference, dataset, black_box)
    works = {"fit": yardstick(**task), "sweep": lambda: unwash.gap_range(**task)}
    medians(1, **works)
    times = medians(repeats, **works, panel=lambda: unwash.gap_range(**task, tolerance=PANEL))
    ratios = ", ".join(f"{name} {times[name] / times['fit']:.2f} ({times[name]:.2f} s)" for name in ("sweep", "panel"))
    return f"{dataset}, {black_box}: one fit is {times['fit']:.2f} s; {ratios}; peak {peak_megabytes():.0f} MB"


def measures(reference: Path, dataset: str, black_box: str, repeats: int) -> str:
    """The strata and the weights are drawn at random."""
    task, outcome = authors_task(reference, dataset, black_box), authors_outcome(reference, dataset)
    rng, options = np.random.default_rng(0), dict[str, dict[str, Any]]()
    for name, measure in MEASURES.items():
        options[name] = {"measure": name, "outcome": outcome if measure.outcomes > 1 else None}
    options["4 strata"] = {"strata": rng.integers(4, size=len(outcome))}
    options["weights"] = {"sample_weight": rng.lognormal(0, 0.5, len(outcome))}
    works = {name: partial(unwash.gap_range, **task, **own) for name, own in options.items()}
    medians(1, parity=works["parity"])
    times = medians(repeats, **works)
    ratios = ", ".join(f"{name} {took / times['parity']:.2f}" for name, took in times.items() if name != "parity")
    return f"{dataset}, {black_box}: parity's sweep is {times['parity']:.2f} s; {ratios}"


def audit(reference: Path, repeats: int) -> str:
    task = authors_task(reference, "adult", "adaboost")
    with tempfile.TemporaryDirectory() as folder:
        file, out = Path(folder) / "adult.csv", Path(folder) / "out"
        pd.concat([task["X"], task["decisions"], task["sensitive_features"]], axis=1).to_csv(file, index=False)

        def whole() -> Any:
            return unwash.robustness(file, "adaboost", sensitive_features="gender", delta=0.05)

        result = whole()
        result.save(out)
        times = medians(
            repeats,
            fit=yardstick(**task),
            sweep=lambda: unwash.gap_range(**task),
            audit=whole,
            calibrate=lambda: unwash.calibrate(**task),
            drawing=lambda: all_files(result),
            verify=lambda: unwash.verify(out, file),
        )
    return (
        f"adult: an audit is {times['audit'] / times['sweep']:.2f} sweeps ({times['audit']:.2f} s), plus "
        f"{times['drawing']:.2f} s to draw; verify is {times['verify'] / times['fit']:.2f} fits; "
        f"calibrate is {times['calibrate'] / times['sweep']:.2f} sweeps ({times['calibrate']:.2f} s)"
    )


def jobs(reference: Path, repeats: int) -> str:
    task = authors_task(reference, "bank", "adaboost")
    works = {name: lambda n=n: unwash.gap_range(**task, tolerance=PANEL, jobs=n) for name, n in (("1", 1), ("2", 2))}
    medians(1, **works)
    times = medians(repeats, **works)
    get_reusable_executor().shutdown()
    return f"bank's panel: two jobs are {times['1'] / times['2']:.2f} times as fast as one ({times['2']:.2f} s)"


def synthetic(rows: int) -> dict[str, Any]:
    rng = np.random.default_rng(0)
    X, groups = rng.standard_normal((rows, 50)), rng.random(rows) < 0.4
    X[:, :5] -= 0.4 * groups[:, None]
    merit = X @ np.linspace(1, 0, 50) ** 3 + 0.5 * X[:, 5] * X[:, 6] - 0.5 * groups
    return {"X": X, "decisions": merit + 0.3 * rng.standard_normal(rows) > 0, "sensitive_features": groups}


def large(rows: int, with_fit: bool) -> tuple[float, float, float, float]:
    """Seconds, peak megabytes (the table's own included), the slack, and the yardstick's seconds."""
    small, task, found = synthetic(5000), synthetic(rows), []
    unwash.gap_range(**small, deltas=0.05)
    took = seconds(lambda: found.extend(unwash.gap_range(**task, deltas=0.05).cells))
    peak, slack = peak_megabytes(), found[0].single.low.gap - found[0].proved.low
    yardstick(**small)()
    return took, peak, slack, seconds(yardstick(**task)) if with_fit else np.nan


def million() -> str:
    (tenth, tenth_peak, _, _), (took, peak, slack, fit) = apart(large, 100_000, False), apart(large, 1_000_000, True)
    return (
        f"a million rows by 50 columns, one delta: {took / fit:.2f} fits ({took:.1f} s against {fit:.1f} s), peak "
        f"{peak:.0f} MB, slack {slack:.4f}; {took / tenth:.1f} times the time and {peak / tenth_peak:.1f} times the "
        "memory of a tenth of the rows"
    )


def start() -> str:
    with tempfile.TemporaryDirectory() as folder:
        environment = os.environ | {"NUMBA_CACHE_DIR": folder}

        def run(*words: str) -> float:
            command = [sys.executable, *words]
            return seconds(lambda: subprocess.run(command, env=environment, check=True, capture_output=True))

        first, later = (run("-m", "unwash", "range", "--example", "--out", f"{folder}/out") for _ in range(2))
        return (
            f"`range --example` takes {first:.1f} s when it must compile its kernel, and {later:.1f} s after that; "
            f"importing Numba takes {run('-c', 'import numba'):.2f} s, and "
            f"`--help` {run('-m', 'unwash', '--help'):.2f} s"
        )


def main() -> None:
    options = parser(__doc__)
    options.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; by default all")
    options.add_argument("--black-boxes", default="adaboost")
    options.add_argument("--repeats", type=int, default=5)
    given = options.parse_args()
    if given.quick:
        print(apart(sweeps, given.reference, "compas", given.black_boxes.split(",")[0], 1))
        return
    parts = given.parts or PARTS
    for name, each in {"sweeps": sweeps, "measures": measures}.items():
        for dataset in ("compas", "adult", "bank") * (name in parts):
            for black_box in given.black_boxes.split(","):
                print(apart(each, given.reference, dataset, black_box, given.repeats), flush=True)
    for name, part in {"audit": audit, "jobs": jobs}.items():
        if name in parts:
            print(apart(part, given.reference, given.repeats), flush=True)
    for name, measure in {"million": million, "start": start}.items():
        if name in parts:
            print(measure(), flush=True)


if __name__ == "__main__":
    main()
