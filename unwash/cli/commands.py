"""The commands."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from detect.errors import InputError
from unwash.cli.flags import (
    BENCH_DETECTORS,
    BENCH_KINDS,
    BUDGET,
    DELTAS,
    DETECTOR,
    EFFORT,
    EXPLANATION,
    EXPLANATIONS,
    FEATURES,
    JOBS,
    KINDS,
    PROVE,
    READING,
    ROLES,
    SCORE,
    SEED,
    SEVERAL_DETECTORS,
    SUITE,
    VERDICT,
    VERDICT_KINDS,
)
from unwash.cli.program import command
from unwash.notices import Notices
from unwash.storage.folder import EXAMPLE_FILE, RESULT_FILE, check_writable, write_folder

BENCH_FOLDER = Path("unwash-bench")

TABLE = "The table: CSV, xlsx, Parquet, Stata, SPSS, SAS, R or ARFF, packed or not."
File = Annotated[Path, typer.Argument(metavar="FILE", help=TABLE, show_default=False)]
OptionalFile = Annotated[Path | None, typer.Argument(metavar="[FILE]", help=TABLE)]
Folder = Annotated[Path, typer.Argument(metavar="DIR", help="The folder of a result.", show_default=False)]
Out = Annotated[Path, typer.Option("--out", metavar="DIR", help="The folder to write to.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print the result as JSON, and nothing else.")]
Example = Annotated[bool, typer.Option("--example", help="Run on a synthetic lending table instead of FILE.")]
Holdout = Annotated[Path | None, typer.Option("--holdout", metavar="FILE", help="Other rows with the same columns.")]
Threshold = Annotated[
    float | None, typer.Option("--delta", metavar="D", help="The threshold: a higher score is flagged.")
]
JUDGING = SCORE, VERDICT, VERDICT_KINDS, BUDGET, SEED, EFFORT, PROVE, JOBS, READING


@command("inspect", ROLES, FEATURES, EXPLANATION, READING)
def inspect(file: File, as_json: AsJson = False, **options: Any) -> None:
    """Show how a table will be read, with no search: the rows that are kept, and each column's role and doubts."""
    from unwash.api import inspecting as api
    from unwash.present.terminal import show_inspection

    decision, sensitive = options.pop("decision", None), options.pop("sensitive", None)
    result = api.inspect(file, decision, sensitive_features=sensitive, **options)
    _print_json(result) if as_json else show_inspection(result)
    if result.faults:
        raise typer.Exit(2)


@command("calibrate", ROLES, FEATURES, EXPLANATION, SEVERAL_DETECTORS, *JUDGING)
def calibrate(
    file: OptionalFile = None,
    example: Example = False,
    out: Out = Path("unwash-calibrate"),
    as_json: AsJson = False,
    **options: Any,
) -> None:
    """Find a test that works: set each detector's threshold for few false alarms, and prove what can be hidden."""
    from unwash.api import thresholds as api
    from unwash.present.terminal import show_calibration

    result = _run_and_save(api.calibrate, "calibration", file, example, out, options)
    _print_json(result) if as_json else show_calibration(result, out, file or out / EXAMPLE_FILE)


@command(
    "range", ROLES, FEATURES, EXPLANATION, DELTAS, DETECTOR, SCORE, KINDS, BUDGET, SEED, EFFORT, PROVE, JOBS, READING
)
def gap_range(
    file: OptionalFile = None,
    example: Example = False,
    out: Out = Path("unwash-range"),
    as_json: AsJson = False,
    **options: Any,
) -> None:
    """For each delta, how low and how high an explainer's gap can be without being flagged."""
    from unwash.api import audits as api
    from unwash.present.terminal import show_range

    result = _run_and_save(api.gap_range, "range", file, example, out, options)
    _print_json(result) if as_json else show_range(result, out)


@command("robustness", ROLES, FEATURES, EXPLANATION, DETECTOR, *JUDGING)
def robustness(
    file: OptionalFile = None,
    delta: Threshold = None,
    check: Annotated[
        bool, typer.Option("--check", help="Exit with status 1 unless the threshold is usable and any vendor passes.")
    ] = False,
    holdout: Holdout = None,
    example: Example = False,
    out: Out = Path("unwash-robustness"),
    as_json: AsJson = False,
    **options: Any,
) -> None:
    """Judge one threshold: can a vendor who knows it hide the bias, and would it accuse an honest one?"""
    from unwash.api import thresholds as api
    from unwash.present.terminal import show_robustness
    from unwash.present.verdicts import check_failures

    if delta is None:
        raise InputError("Give the threshold to be judged with --delta. If you have none, run `unwash calibrate`.")
    options |= {"delta": delta, "holdout": holdout}
    result = _run_and_save(api.robustness, "robustness", file, example, out, options)
    _print_json(result) if as_json else show_robustness(result, out, file or out / EXAMPLE_FILE, holdout)
    if check and (failures := check_failures(result)):
        print(f"Check failed: {' and '.join(failures)}.", file=sys.stderr)
        raise typer.Exit(1)


@command("detect", ROLES, EXPLANATIONS, DETECTOR, SCORE, READING)
def detect(
    file: File,
    delta: Threshold = None,
    check: Annotated[bool, typer.Option("--check", help="Exit with status 1 if an explainer is flagged.")] = False,
    as_json: AsJson = False,
    **options: Any,
) -> None:
    """Run a detector on the black box's decisions and an explainer's predictions, or compare several explainers."""
    from unwash.api.detecting import detect_in
    from unwash.api.results import ComparisonResult
    from unwash.present.terminal import show_comparison, show_detection

    if check and delta is None:
        raise InputError("--check needs a threshold: give --delta.")
    columns = [options.pop(role, None) for role in ("decision", "explanation", "sensitive")]
    result = detect_in(file, *columns, delta=delta, **options)
    if as_json:
        _print_json(result)
    else:
        show_comparison(result) if isinstance(result, ComparisonResult) else show_detection(result)
    if check and result.flagged:
        raise typer.Exit(1)


@command("predict", SEED, READING)
def predict(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A model's JSON file.", show_default=False)],
    file: File,
    **options: Any,
) -> None:
    """Apply an exported model to rows, and print CSV. A mixture's draws come with their chances."""
    import pandas as pd

    from unwash.results.model import draw
    from unwash.storage.model_files import load_model

    loaded = load_model(model)
    if "seed" in options and loaded.kind != "mixture":
        Notices().ignored("seed", "on a model that is not a mixture")
    seed = options.pop("seed", 0)
    chances = loaded.chance_of_positive(file, **options)
    columns = {"prediction": draw(chances, seed)} | ({"probability": chances} if loaded.kind == "mixture" else {})
    pd.DataFrame(columns).to_csv(sys.stdout, index=False, lineterminator="\n")


@command("verify")
def verify(
    folder: Folder,
    file: File,
    holdout: Holdout = None,
    detector: Annotated[
        list[str] | None,
        typer.Option(metavar="FILE.py:FUNCTION", help="Run this as the user's detector in the result."),
    ] = None,
    figures_only: Annotated[
        bool, typer.Option("--figures-only", help="Leave the page unchecked. Another release's cannot be checked.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Check a saved result against its table, with no search and no solver."""
    from unwash import verification
    from unwash.present.terminal import show_verification

    outcome = verification.verify(folder, file, holdout=holdout, detector=detector, figures_only=figures_only)
    _print_json(outcome) if as_json else show_verification(outcome, figures_only=figures_only)
    if not outcome.ok:
        raise typer.Exit(1)


@command("report")
def report(
    folder: Folder,
    page: Annotated[Path, typer.Option("--out", metavar="FILE", help="The HTML file to write.", show_default=False)],
) -> None:
    """Draw the page of a saved result afresh, in this release's words."""
    from unwash.api import reporting
    from unwash.present.terminal import say

    reporting.report(folder, page)
    say(f"Wrote {page}. It says what result.json says, and nothing was checked.")


@command("fairwash", ROLES, FEATURES, DETECTOR, SCORE, KINDS, SEED, EFFORT, READING)
def fairwash(
    max_gap: Annotated[float, typer.Option(metavar="E", help="The most that the explainer's gap may be.")],
    file: OptionalFile = None,
    delta: Threshold = None,
    example: Example = False,
    out: Out = Path("unwash-fairwash"),
    as_json: AsJson = False,
    **options: Any,
) -> None:
    """Find the most faithful explainer with a bounded gap, and show what the detector makes of it."""
    from unwash.api import audits as api
    from unwash.present.terminal import show_fairwash

    options |= {"max_gap": max_gap, "delta": delta}
    result = _run_and_save(api.fairwash, "fairwash", file, example, out, options)
    _print_json(result) if as_json else show_fairwash(result, out)


@command("bench", SUITE, ROLES, FEATURES, DELTAS, BENCH_DETECTORS, SCORE, BENCH_KINDS, BUDGET, SEED, JOBS, READING)
def bench(
    file: OptionalFile = None,
    list_only: Annotated[bool, typer.Option("--list", help="List the strategies that have a name.")] = False,
    holdout: Holdout = None,
    out: Out = BENCH_FOLDER,
    as_json: AsJson = False,
    **options: Any,
) -> None:
    """Rank attack strategies, on your table or on the paper's tasks. Run again, it resumes."""
    from unwash.api import benchmarking as api
    from unwash.benchmark.registry import available
    from unwash.present.terminal import show_bench, show_strategies

    if list_only:
        given = {"holdout": holdout, "out": None if out == BENCH_FOLDER else out, **options}
        for name in (name for name, value in given.items() if value is not None):
            Notices().ignored(name, "beside --list")
        if file is not None:
            Notices().add("FILE is not read under --list.")
        _print_json(available()) if as_json else show_strategies(available())
        return
    decision, sensitive = options.pop("decision", None), options.pop("sensitive", None)
    result = api.bench(file, decision, sensitive_features=sensitive, holdout=holdout, out=out, **options)
    _print_json(result) if as_json else show_bench(result, out)


def _run_and_save(
    run: Callable[..., Any], kind: str, file: Path | None, example: bool, out: Path, options: dict[str, Any]
) -> Any:
    """With --example, the synthetic table is saved beside the result, for other commands to be tried on."""
    from dataclasses import replace

    from unwash.api.results import all_files
    from unwash.present.companions import COMPANIONS

    if example == (file is not None):
        raise InputError("Give either a FILE or --example.")
    check_writable(out, [RESULT_FILE, *COMPANIONS[kind]])
    decision, sensitive = options.pop("decision", None), options.pop("sensitive", None)
    if file is not None:
        result = run(file, decision, sensitive_features=sensitive, **options)
        result.save(out)
        return result
    from unwash.datasets import synthetic

    text, table = synthetic.example()
    result = run(table, decision or synthetic.DECISION, sensitive_features=sensitive or synthetic.SENSITIVE, **options)
    result = replace(result, input=replace(result.input, synthetic=True))
    write_folder(out, {EXAMPLE_FILE: text, **all_files(result)})
    return result


def _print_json(result: Any) -> None:
    from unwash.files import dumps
    from unwash.storage.strict_json import plain

    sys.stdout.write(dumps(result.to_dict() if hasattr(result, "to_dict") else plain(result)))
