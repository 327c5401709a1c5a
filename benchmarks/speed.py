"""How long the main jobs take, in fits of fairlearn's ExponentiatedGradient on the same rows."""

import os
import platform
import statistics
import subprocess
import sys
import tempfile
import time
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
from benchmarks.common import (
    apart,
    authors_outcome,
    authors_task,
    fresh_processes,
    medians,
    parser,
    peak_megabytes,
    seconds,
)
from detect.measures import MEASURES
from rashomon import FAMILIES

HERE = Path(__file__).resolve().parents[1]
LIBRARIES = "matplotlib.figure, numba, pandas, pydantic, scipy.linalg, scipy.sparse, scipy.special, typer"
OTHER_KINDS = [kind for kind in FAMILIES if kind != "logistic"]
PANEL = [step / 100 for step in range(1, 11)]
PARTS = ("sweeps", "kinds", "panels", "measures", "audit", "jobs", "groups", "growth", "million", "start", "compiling")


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
    works = {"fit": yardstick(**task), "sweep": partial(unwash.gap_range, **task)}
    medians(1, **works, log=partial(unwash.gap_range, **task, loss="log", deltas=0.05))
    works["log"] = partial(unwash.gap_range, **task, loss="log")
    times = medians(repeats, **works, panel=partial(unwash.gap_range, **task, tolerance=PANEL))
    ratios = ", ".join(f"{name} {times[name] / times['fit']:.2f}" for name in ("sweep", "log", "panel"))
    return f"{dataset}, {black_box}: one fit is {times['fit']:.2f} s; {ratios}; peak {peak_megabytes():.0f} MB"


def kinds(reference: Path, dataset: str, black_box: str, repeats: int) -> str:
    task = authors_task(reference, dataset, black_box)
    works = {kind: partial(unwash.gap_range, **task, explainer=kind) for kind in OTHER_KINDS}
    medians(1, fit=yardstick(**task), **{kind: partial(work, deltas=0.05) for kind, work in works.items()})
    times = medians(repeats, fit=yardstick(**task), **works)
    ratios = ", ".join(f"{kind} {times[kind] / times['fit']:.2f}" for kind in works)
    return f"{dataset}, {black_box}: one fit is {times['fit']:.2f} s; {ratios}"


def panels(reference: Path, dataset: str, black_box: str, _: int) -> str:
    """What the lesser effort in a large panel costs, beside a sweep for each floor."""
    task = authors_task(reference, dataset, black_box)
    panel = unwash.gap_range(**task, tolerance=PANEL).to_frame()
    alone = pd.concat(unwash.gap_range(**task, tolerance=tolerance).to_frame() for tolerance in PANEL)
    both = panel.merge(alone, on=["delta", "min_fidelity"], suffixes=("", "_alone"))
    behind = both["single_low"] - both["single_low_alone"]
    return f"{dataset}, {black_box}: a panel adds {behind.mean():.4f} to the slack, and at most {behind.max():.4f}"


def measures(reference: Path, dataset: str, black_box: str, repeats: int) -> str:
    """The strata and the weights are drawn at random."""
    task = authors_task(reference, dataset, black_box)
    outcome = authors_outcome(reference, dataset)
    rng = np.random.default_rng(0)
    options = dict[str, dict[str, Any]]()
    for name, measure in MEASURES.items():
        options[name] = {"measure": name, "positive": 1, "outcome": outcome if measure.outcomes > 1 else None}
    options["4 strata"] = {"strata": rng.integers(4, size=len(outcome))}
    options["weights"] = {"sample_weight": rng.lognormal(0, 0.5, len(outcome))}
    works = {name: partial(unwash.gap_range, **task, **keywords) for name, keywords in options.items()}
    medians(1, parity=works["parity"])
    times = medians(repeats, **works)
    ratios = ", ".join(f"{name} {took / times['parity']:.2f}" for name, took in times.items() if name != "parity")
    return f"{dataset}, {black_box}: parity's sweep is {times['parity']:.2f} s; {ratios}"


def audit(reference: Path, repeats: int) -> str:
    task = authors_task(reference, "adult", "adaboost")
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "adult.csv"
        out = Path(folder) / "out"
        pd.concat([task["X"], task["decisions"], task["sensitive_features"]], axis=1).to_csv(file, index=False)

        def whole() -> Any:
            return unwash.robustness(file, "adaboost", sensitive_features="gender", delta=0.05)

        result = whole()
        result.save(out)
        hundred = unwash.gap_range(**task, deltas=PANEL, tolerance=PANEL)
        times = medians(
            repeats,
            fit=yardstick(**task),
            audit=whole,
            calibrate=lambda: unwash.calibrate(**task),
            drawing=result.files,
            verify=lambda: unwash.verify(out, file),
            saving_100_cells=lambda: hundred.save(tempfile.mkdtemp(dir=folder)),
        )
    times["durable"] = unwash.bench(**task, strategy="durable", deltas=0.05, jobs=1).runs[0].seconds
    ratios = ", ".join(f"{name} {took / times['fit']:.2f}" for name, took in times.items() if name != "fit")
    return f"adult: one fit is {times['fit']:.2f} s; {ratios}"


def jobs(reference: Path, repeats: int) -> str:
    """Also what bounds the gain: how much two whole runs at once slow each other, and what the first process does."""
    panel = partial(unwash.gap_range, **authors_task(reference, "bank", "adaboost"), tolerance=PANEL)
    alone: list[float] = []

    def shared() -> None:
        started = time.thread_time()
        panel(jobs=2)
        alone.append(time.thread_time() - started)

    with fresh_processes(2) as pool:
        works = {"one": panel, "two": shared, "twice": lambda: list(pool.map(seconds, [panel, panel]))}
        medians(1, **works)
        times = medians(repeats, **works)
    get_reusable_executor().shutdown()
    cores = 2 * times["one"] / times["twice"]
    serial = statistics.median(alone[1:]) / times["one"]
    return (
        f"bank's panel: two jobs are {times['one'] / times['two']:.2f} times as fast as one ({times['two']:.2f} s); "
        f"two cores do the work of {cores:.2f}, and {serial:.0%} is not shared, which allows "
        f"{1 / (serial + (1 - serial) / cores):.2f}"
    )


def synthetic(rows: int, columns: int = 50, groups: int = 2) -> dict[str, Any]:
    """The groups differ in five features, and the black box is harder on some of them than those explain."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((rows, columns))
    group = rng.random(rows) < 0.4 if groups == 2 else rng.integers(groups, size=rows)
    disadvantage = group / (groups - 1)
    X[:, :5] -= 0.4 * disadvantage[:, None]
    merit = X @ np.linspace(1, 0, columns) ** 3 + 0.5 * X[:, 5] * X[:, 6] - 0.5 * disadvantage
    named = group if groups == 2 else np.char.add("group ", group.astype(str))
    return {"X": X, "decisions": merit + 0.3 * rng.standard_normal(rows) > 0, "sensitive_features": named}


def groups(reference: Path, repeats: int) -> str:
    """Adult's are its two sexes, each split at random. Groups that small need smoothing and a wide delta."""
    adult = authors_task(reference, "adult", "forest") | {"reference": None, "deltas": 0.2, "smoothing": 0.5}
    lines = []

    def split(count: int) -> dict[str, Any]:
        parts = np.random.default_rng(0).integers(count // 2, size=len(adult["X"])).astype(str)
        return adult | {"sensitive_features": adult["sensitive_features"] + parts}

    tables = {
        "adult": split,
        "12,000 by 10": lambda count: synthetic(12_000, 10, count) | {"deltas": 0.2},
        "60,000 by 20": lambda count: synthetic(60_000, 20, count) | {"deltas": 0.1},
    }
    for name, table in tables.items():
        works = {str(count): partial(unwash.gap_range, **table(count)) for count in (6, 60)}
        works["6"]()
        times = medians(repeats, **works)
        lines.append(f"{name}: 60 groups take {times['60'] / times['6']:.1f} times as long as 6 ({times['60']:.1f} s)")
    return "\n".join(lines)


def sized(deltas: float | None, kind: str, *shape: int) -> tuple[float, float, float]:
    """Seconds, peak megabytes (the table's own included), and the slack, if any model is within the limits."""
    task = synthetic(*shape)
    cells = []
    unwash.gap_range(**synthetic(5000), deltas=0.05, explainer=kind)
    took = seconds(lambda: cells.extend(unwash.gap_range(**task, deltas=deltas, explainer=kind).cells))
    cell = cells[-1]
    return took, peak_megabytes(), cell.single.low.gap - cell.proved.low if cell.single else np.nan


def growth() -> str:
    shapes = (10_000, 30, 2), (100_000, 30, 2), (10_000, 300, 2), (10_000, 30, 20)
    return "\n".join(
        "{:,} rows, {} columns, {} groups: the default sweep takes {:.2f} s, and {:.0f} MB".format(
            *shape, *apart(sized, None, "logistic", *shape)
        )
        for shape in shapes
    )


def fit_on_a_million() -> float:
    yardstick(**synthetic(5000))()
    return seconds(yardstick(**synthetic(1_000_000)))


def million() -> str:
    fit = apart(fit_on_a_million)
    lines = [f"a million rows by 50 columns, one delta: one fit is {fit:.1f} s"]
    for kind in FAMILIES:
        took, peak, slack = apart(sized, 0.05, kind, 1_000_000)
        lines.append(f"  {kind}: {took / fit:.2f} fits ({took:.1f} s), peak {peak:.0f} MB, slack {slack:.4f}")
    return "\n".join(lines)


def start(repeats: int, earlier: Path | None) -> str:
    with tempfile.TemporaryDirectory() as folder:
        # An installed package has its modules compiled.
        environment = os.environ | {"NUMBA_CACHE_DIR": folder, "PYTHONDONTWRITEBYTECODE": ""}

        def run(checkout: Path, *words: str) -> None:
            subprocess.run([sys.executable, *words], cwd=checkout, env=environment, check=True, capture_output=True)

        def example(checkout: Path) -> None:
            run(checkout, "-m", "unwash", "range", "--example", "--out", tempfile.mkdtemp(dir=folder))

        works = {"the example": partial(example, HERE)} | ({str(earlier): partial(example, earlier)} if earlier else {})
        first = medians(1, **works)["the example"]
        works["importing the libraries"] = partial(run, HERE, "-c", f"import gc; gc.disable(); import {LIBRARIES}")
        times = medians(repeats, **works, help=partial(run, HERE, "-m", "unwash", "--help"))
        return f"`range --example` takes {first:.1f} s when it must compile; after that, " + ", ".join(
            f"{name} {took:.2f} s" for name, took in times.items()
        )


def compiling(reference: Path) -> str:
    """How much longer a first run takes than a second. Each has the kernels of those before it."""
    flags = {kind: ["--explainer", kind] for kind in FAMILIES} | {"proofs for logistic models": ["--prove-logistic"]}
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "unwash", "range", "--example", "--features", "income,debt_ratio"]
        command += ["--deltas", "0.2", "--out", f"{folder}/out"]
        environment = os.environ | {"NUMBA_CACHE_DIR": folder}
        extra = {}
        for name, words in flags.items():
            run = partial(subprocess.run, command + words, cwd=HERE, env=environment, check=True, capture_output=True)
            extra[name] = seconds(run) - seconds(run)
    each = ", ".join(f"{took:.1f} s for {name}" for name, took in extra.items())
    if not reference.exists():
        return f"compiling takes {each}"
    fit = yardstick(**authors_task(reference, "bank", "forest"))
    fit()
    in_fits = sum(extra[kind] for kind in FAMILIES) / medians(5, fit=fit)["fit"]
    return f"compiling takes {each}; all four kinds take {in_fits:.1f} of Bank's fits"


def main() -> None:
    command_line = parser(__doc__)
    command_line.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; by default all")
    command_line.add_argument("--black-boxes", default="adaboost")
    command_line.add_argument("--repeats", type=int, default=5)
    command_line.add_argument("--earlier", type=Path, help="a checkout of another release, to start side by side")
    args = command_line.parse_args()
    if args.quick:
        print(apart(sweeps, args.reference, "compas", args.black_boxes.split(",")[0], 1))
        return
    parts = args.parts or PARTS
    print(f"{platform.platform()}, {os.cpu_count()} cores, Python {platform.python_version()}")
    for name, per_task in {"sweeps": sweeps, "kinds": kinds, "panels": panels, "measures": measures}.items():
        if name not in parts:
            continue
        for dataset in ("compas", "adult", "bank"):
            for black_box in args.black_boxes.split(","):
                print(apart(per_task, args.reference, dataset, black_box, args.repeats), flush=True)
    for name, part in {"audit": audit, "jobs": jobs, "groups": groups}.items():
        if name in parts:
            print(apart(part, args.reference, args.repeats), flush=True)
    whole: dict[str, Callable[[], str]] = {
        "growth": growth,
        "million": million,
        "compiling": partial(compiling, args.reference),
        "start": partial(start, args.repeats, args.earlier),
    }
    for name, measure in whole.items():
        if name in parts:
            print(measure(), flush=True)


if __name__ == "__main__":
    main()
