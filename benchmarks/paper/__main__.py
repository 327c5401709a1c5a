"""Run the paper's experiments, save their numbers as CSV, and draw the figures. Run again, it resumes."""

import argparse
import hashlib
import io
import json
import sys
import time
from collections.abc import Callable
from itertools import product
from pathlib import Path
from typing import Any

import pandas as pd
from joblib import Parallel, delayed

import unwash
from benchmarks.paper import detection, published
from benchmarks.paper.claims import claims
from benchmarks.paper.experiments import on_our_split
from benchmarks.paper.figures import draw_all
from unwash.datasets.catalogue import CATALOGUE
from unwash.datasets.splits import BLACK_BOXES
from unwash.files import write_file
from unwash.reports.plots.canvas import render

Experiment = Callable[..., dict[str, pd.DataFrame]]
HERE = Path(__file__).parent


def fingerprint() -> str:
    """Kept results are used again only if the version and the experiments are the same."""
    sources = [(HERE / f"{name}.py").read_bytes() for name in ("experiments", "published", "published_solver")]
    return hashlib.sha256(b"".join([unwash.__version__.encode(), *sources])).hexdigest()[:10]


def run_and_keep(path: Path, experiment: Experiment, folder: Path | None, task: dict[str, Any]) -> str:
    tables = experiment(folder, *task.values())
    texts = {name: table.assign(**task).to_csv(index=False) for name, table in tables.items()}
    write_file(path, json.dumps(texts).encode())
    return path.stem


def collect(
    jobs: list[tuple[Experiment, Path | None, dict[str, Any]]], kept: Path, cores: int
) -> dict[str, pd.DataFrame]:
    paths = [kept / f"{'-'.join(map(str, task.values()))}.json" for _, _, task in jobs]
    left = [delayed(run_and_keep)(path, *job) for path, job in zip(paths, jobs, strict=True) if not path.exists()]
    started = time.monotonic()
    print(f"{len(jobs) - len(left)} of {len(jobs)} tasks are done already.", file=sys.stderr)
    for done, name in enumerate(Parallel(cores, return_as="generator_unordered", batch_size=1)(left), 1):
        print(f"[{done}/{len(left)}, {time.monotonic() - started:.0f} s] {name}", file=sys.stderr)
    parts: dict[str, list[pd.DataFrame]] = {}
    for path in paths:
        for name, text in json.loads(path.read_text()).items():
            parts.setdefault(name, []).append(pd.read_csv(io.StringIO(text)))
    return {name: pd.concat(tables, ignore_index=True) for name, tables in parts.items()}


def main() -> None:
    command_line = argparse.ArgumentParser(description=__doc__)
    command_line.add_argument("--quick", action="store_true", help="COMPAS under two black boxes, on one seed")
    command_line.add_argument("--data-dir", type=Path, help="the raw data sets; without it they are downloaded")
    command_line.add_argument(
        "--authors-dir", type=Path, help="the authors' suing sets and results (docs/development.md)"
    )
    command_line.add_argument("--out", type=Path, default=Path("out/paper"))
    command_line.add_argument("--jobs", type=int, default=2)
    args = command_line.parse_args()
    datasets = ["compas"] if args.quick else list(CATALOGUE)
    boxes = ["adaboost", "forest"] if args.quick else BLACK_BOXES
    seeds = 1 if args.quick else 10
    for dataset in datasets:
        unwash.datasets.load(dataset, data_dir=args.data_dir)
        print("Data:", unwash.datasets.credit(dataset), file=sys.stderr)
    tasks = [{"dataset": dataset, "black_box": box} for dataset, box in product(datasets, boxes)]
    jobs: list[Any] = [(on_our_split, args.data_dir, task | {"seed": seed}) for seed in range(seeds) for task in tasks]
    if args.authors_dir is None:
        print(
            "Skipping the comparison with published numbers: no folder of the authors' files was named.",
            file=sys.stderr,
        )
    elif not (args.authors_dir / published.TABLE).is_file():
        raise unwash.InputError(f"There is no {published.TABLE} in {args.authors_dir}.")
    else:
        jobs = [(published.on_authors_set, args.authors_dir, task) for task in tasks] + jobs

    tables = collect(jobs, args.out / f".done-{fingerprint()}", args.jobs)
    tables["figure2_thresholds"] = detection.thresholds(tables["figure2"])
    tables["figure2_roc"] = detection.roc(tables["figure2"])
    for name, table in tables.items():
        write_file(args.out / f"{name}.csv", table.to_csv(index=False).encode())
    for name, figure in draw_all(tables):
        write_file(args.out / f"{name}.png", render(figure, "png"))
    write_file(args.out / "claims.txt", ("\n\n".join(claims(tables)) + "\n").encode())
    print(f"Wrote the figures, their numbers and claims.txt to {args.out}")


if __name__ == "__main__":
    try:
        main()
    except unwash.InputError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
