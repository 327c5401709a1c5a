"""The commands."""

import inspect
import sys
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from detect.errors import InputError
from unwash.cli.flags import BUDGET, DELTAS, EFFORT, EXPLANATION, FEATURES, JOBS, READING, ROLES, SCORE, SEED, SUITE
from unwash.cli.session import session
from unwash.notices import Notices
from unwash.storage.folder import EXAMPLE_FILE, RESULT_FILE, check_writable, write_folder
from unwash.version import __version__

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
BENCH_FOLDER = Path("unwash-bench")

File = Annotated[Path, typer.Argument(metavar="FILE", help="The table: CSV, TSV, xlsx or Parquet.", show_default=False)]
OptionalFile = Annotated[Path | None, typer.Argument(metavar="[FILE]", help="The table: CSV, TSV, xlsx or Parquet.")]
Out = Annotated[Path, typer.Option("--out", metavar="DIR", help="The folder to write to.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print the result as JSON, and nothing else.")]
Example = Annotated[bool, typer.Option("--example", help="Run on a synthetic lending table instead of FILE.")]
Holdout = Annotated[Path | None, typer.Option("--holdout", metavar="FILE", help="Other rows with the same columns.")]
Threshold = Annotated[
    float | None, typer.Option("--delta", metavar="D", help="The threshold: a higher score is flagged.")
]


class _Command(TyperCommand):
    """Tells of a flag that takes one value and is given several times. The parser would keep the last in silence."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        values, _, order = self.make_parser(ctx).parse_args(list(args))
        ctx.meta["repeated"] = [
            f"{flag.opts[0]} is given {times} times, and takes one value. The last, {values[flag.name]!r}, is used."
            for flag, times in Counter(order).items()
            if times > 1 and not (flag.multiple or getattr(flag, "is_flag", False))
        ]
        return super().parse_args(ctx, args)

    def invoke(self, ctx: Any) -> Any:
        with session():
            for text in ctx.meta["repeated"]:
                Notices().add(text)
            return super().invoke(ctx)


def command(name: str, *shared: list[inspect.Parameter]) -> Callable[[Callable[..., None]], None]:
    """Register a command. The shared flags that are given reach it as `**options`."""

    def register(function: Callable[..., None]) -> None:
        own = [one for one in inspect.signature(function).parameters.values() if one.kind != one.VAR_KEYWORD]
        parameters = [*own, *(parameter for group in shared for parameter in group)]

        def run(**given: Any) -> None:
            function(**{key: value for key, value in given.items() if value is not None})

        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        app.command(name, cls=_Command, help=function.__doc__)(run)

    return register


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"unwash {__version__}")
        raise typer.Exit


@app.callback()
def unwash(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Attack the FRAUD-Detect fairwashing detector, with exported attacks and proved bounds."""


@command("range", ROLES, FEATURES, EXPLANATION, DELTAS, SCORE, BUDGET, SEED, EFFORT, JOBS, READING)
def gap_range(
    file: OptionalFile = None,
    example: Example = False,
    out: Out = Path("unwash-range"),
    as_json: AsJson = False,
    **options: Any,
) -> None:
    """For each delta, how low and how high an explainer's parity gap can be without being flagged."""
    from unwash.api import audits as api
    from unwash.present.terminal import show_range

    result = _run_and_save(api.gap_range, "range", file, example, out, options)
    _print_json(result) if as_json else show_range(result, out)


@command("robustness", ROLES, FEATURES, EXPLANATION, SCORE, BUDGET, SEED, EFFORT, JOBS, READING)
def robustness(
    file: OptionalFile = None,
    delta: Threshold = None,
    hide: Annotated[float, typer.Option(metavar="SHARE", help="The share of the gap whose hiding is evasion.")] = 0.5,
    max_false_alarms: Annotated[float, typer.Option(metavar="RATE", help="The most that a usable delta has.")] = 0.05,
    holdout: Holdout = None,
    example: Example = False,
    out: Out = Path("unwash-robustness"),
    as_json: AsJson = False,
    **options: Any,
) -> None:
    """Judge one threshold: can a vendor who knows it hide the bias, and would it accuse an honest one?"""
    from unwash.api import audits as api
    from unwash.present.terminal import show_robustness

    if delta is None:
        raise InputError("Give the threshold to be judged with --delta.")
    options |= {"delta": delta, "hide": hide, "max_false_alarms": max_false_alarms, "holdout": holdout}
    result = _run_and_save(api.robustness, "robustness", file, example, out, options)
    _print_json(result) if as_json else show_robustness(result, out, file or out / EXAMPLE_FILE, holdout)


@command("detect", ROLES, EXPLANATION, SCORE, READING)
def detect(
    file: File,
    delta: Threshold = None,
    check: Annotated[bool, typer.Option("--check", help="Exit with status 1 if the explainer is flagged.")] = False,
    as_json: AsJson = False,
    **options: Any,
) -> None:
    """Run FRAUD-Detect on the black box's decisions and an explainer's predictions."""
    from unwash.api.audits import detect_in
    from unwash.present.terminal import show_detection

    if check and delta is None:
        raise InputError("--check needs a threshold: give --delta.")
    columns = [options.pop(role, None) for role in ("decision", "explanation", "sensitive")]
    result = detect_in(file, *columns, delta=delta, **options)
    _print_json(result) if as_json else show_detection(result)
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
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The folder of a result.", show_default=False)],
    file: File,
    holdout: Holdout = None,
    as_json: AsJson = False,
) -> None:
    """Check a saved range or robustness result against its table, with no search and no solver."""
    from unwash import verification
    from unwash.present.terminal import show_verification

    outcome = verification.verify(folder, file, holdout=holdout)
    _print_json(outcome) if as_json else show_verification(outcome)
    if not outcome.ok:
        raise typer.Exit(1)


@command("fairwash", ROLES, FEATURES, SCORE, SEED, EFFORT, READING)
def fairwash(
    max_gap: Annotated[float, typer.Option(metavar="E", help="The most that the explainer's gap may be.")],
    file: OptionalFile = None,
    explainer: Annotated[str, typer.Option(metavar="KIND", help="logistic, or tree for one of depth 4.")] = "logistic",
    delta: Threshold = None,
    example: Example = False,
    out: Out = Path("unwash-fairwash"),
    as_json: AsJson = False,
    **options: Any,
) -> None:
    """Find the most faithful explainer with a bounded gap, and show what the detector makes of it."""
    from unwash.api import audits as api
    from unwash.present.terminal import show_fairwash

    options |= {"max_gap": max_gap, "explainer": explainer, "delta": delta}
    result = _run_and_save(api.fairwash, "fairwash", file, example, out, options)
    _print_json(result) if as_json else show_fairwash(result, out)


@command("bench", SUITE, ROLES, FEATURES, DELTAS, SCORE, BUDGET, SEED, JOBS, READING)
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
    from unwash.datasets.synthetic import DECISION, SENSITIVE, synthetic_lending

    table = synthetic_lending()
    result = run(table, decision or DECISION, sensitive_features=sensitive or SENSITIVE, **options)
    result = replace(result, input=replace(result.input, synthetic=True))
    write_folder(out, {EXAMPLE_FILE: table.to_csv(index=False).encode(), **all_files(result)})
    return result


def _print_json(result: Any) -> None:
    from unwash.files import dumps
    from unwash.storage.strict_json import plain

    sys.stdout.write(dumps(result.to_dict() if hasattr(result, "to_dict") else plain(result)))
