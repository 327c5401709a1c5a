"""How long every command takes, from Python and from the command line, on tables of many shapes."""

import os
import platform
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import unwash
from benchmarks.common import parser, seconds
from unwash.commands import COMMANDS

ROWS = (1000, 10_000, 100_000)
COLUMNS = (10, 300, 1900)
GROUPS = (2, 8, 64)
REFUSED = 2  # the exit status for bad input
NEED_A_RESULT = {"verify", "report", "predict"}
FUNCTIONS = {command.name: command.function for command in COMMANDS}


class Shape(NamedTuple):
    rows: int = 10_000
    columns: int = 10
    groups: int = 2

    def __str__(self) -> str:
        return f"{self.rows:,} / {self.columns:,} / {self.groups}"


def one_change_at_a_time() -> list[Shape]:
    """The default shape, and each that differs from it in one dimension."""
    shapes = [Shape(rows=rows) for rows in ROWS]
    shapes += [Shape(columns=columns) for columns in COLUMNS[1:]]
    return shapes + [Shape(groups=groups) for groups in GROUPS[1:]]


def applicants(shape: Shape, seed: int) -> pd.DataFrame:
    """Correlated amounts, counts, flags and one category, with a group, an outcome, a decision and an explanation.

    The black box is not linear and is harder on the later groups. The explanation is linear and is softer on them.
    """
    rng = np.random.default_rng([seed, *shape])
    shares = np.linspace(2, 1, shape.groups)
    group = rng.choice(shape.groups, shape.rows, p=shares / shares.sum())
    disadvantage = group / (shape.groups - 1)
    factors = rng.standard_normal((shape.rows, 4)) - np.outer(disadvantage, [0.7, 0.3, 0, 0])
    latent = factors @ rng.normal(0, 0.4, (4, shape.columns)) + rng.standard_normal((shape.rows, shape.columns))
    forms: list[Callable[[np.ndarray], Any]] = [
        lambda values: (50 + 10 * values).round(1),
        lambda values: np.exp(7 + values / 2).round(),
        lambda values: np.floor(np.maximum(values + 1, 0) * 2),
        lambda values: (values > 0.5).astype(int),
    ]
    columns = {f"x{index}": forms[index % 4](latent[:, index]) for index in range(shape.columns - 1)}
    columns["branch"] = np.array(["north", "east", "south", "west"])[np.digitize(latent[:, -1], [-1, 0, 1])]

    linear = latent @ (rng.standard_normal(shape.columns) / (1 + np.arange(shape.columns)) ** 0.5)
    linear = linear / linear.std() + 0.6 * factors[:, 0]
    merit = linear + 0.4 * latent[:, 0] * latent[:, 1] - 0.3 * disadvantage
    columns["group"] = np.char.add("group ", group.astype(str))
    columns["outcome"] = (merit + rng.logistic(0, 0.6, shape.rows) > 0).astype(int)
    columns["decision"] = (merit + rng.normal(0, 0.2, shape.rows) > 0).astype(int)
    columns["explanation"] = (linear + 0.3 * disadvantage > 0.2).astype(int)
    return pd.DataFrame(columns)


def options_of(command: str) -> dict[str, Any]:
    """The keywords of a command that reads a table: its columns, and as few options as can be. `bench` has one run."""
    roles = {"decisions": "decision", "sensitive_features": "group"}
    if command == "detect":
        return roles | {"explanations": "explanation", "smoothing": 0.5}
    if command == "audit":
        return roles | {"explanation": "explanation", "drop": "outcome"}
    if command == "alternatives":
        return roles | {"outcome": "outcome", "drop": "explanation"}
    needed = {
        "fairwash": {"max_gap": 0.05},
        "robustness": {"delta": 0.05},
        "bench": {"strategy": "single", "deltas": 0.05},
    }.get(command, {})
    # With many groups, some have no row of one decision, and the detector's score is then undefined without smoothing.
    return roles | {"drop": "outcome,explanation", "smoothing": 0.5} | needed


def python_call(command: str, table: pd.DataFrame, folder: Path) -> Callable[[], object]:
    """`verify`, `report` and `predict` take the result that `range` has saved in the folder."""
    saved = folder / "range"
    if command == "verify":
        return lambda: unwash.verify(saved, folder / "table.csv")
    if command == "report":
        return lambda: unwash.report(saved, folder / "page.html")
    if command == "predict":
        return lambda: unwash.load_model(_saved_model(saved)).predict(table)
    keywords = options_of(command)
    if "drop" in keywords:
        keywords["drop"] = keywords["drop"].split(",")
    function = getattr(unwash, FUNCTIONS[command])
    return lambda: function(**{"data" if command == "detect" else "X": table}, **keywords)


def shell_words(command: str, folder: Path) -> list[str]:
    file = str(folder / "table.csv")
    saved = folder / "range"
    if command == "verify":
        return [str(saved), file]
    if command == "report":
        return [str(saved), "--out", str(folder / "again.html")]
    if command == "predict":
        return [str(_saved_model(saved)), file]
    flags = {"decisions": "decision", "sensitive_features": "sensitive", "explanations": "explanation"}
    words = [file]
    for keyword, value in options_of(command).items():
        words += ["--" + flags.get(keyword, keyword).replace("_", "-"), str(value)]
    return words if command in ("detect", "inspect") else [*words, "--out", str(folder / command)]


def _saved_model(saved: Path) -> Path:
    return min((saved / "models").glob("*.json"))


def from_python(command: str, table: pd.DataFrame, folder: Path) -> float:
    return seconds(python_call(command, table, folder))


def from_the_shell(command: str, folder: Path, limit: float) -> float | str:
    """The seconds, or why there are none."""
    words = [sys.executable, "-m", "unwash", command, *shell_words(command, folder)]
    # An installed package has its modules compiled.
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}
    started = time.perf_counter()
    try:
        finished = subprocess.run(words, env=environment, capture_output=True, text=True, timeout=limit)
    except subprocess.TimeoutExpired:
        return f"over {limit:g}"
    if finished.returncode not in (0, REFUSED):
        raise RuntimeError(finished.stderr)
    return "refused" if finished.returncode == REFUSED else time.perf_counter() - started


def times(shape: Shape, commands: list[str], seed: int, limit: float) -> Iterator[str]:
    """For each command, the seconds from Python and then from the command line, which also reads, draws and saves."""
    table = applicants(shape, seed)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        table.to_csv(folder / "table.csv", index=False)
        for command in commands:
            if command in NEED_A_RESULT and not (folder / "range" / "result.json").exists():
                yield "no result"
            elif isinstance(in_shell := from_the_shell(command, folder, limit), str):
                yield in_shell
            else:
                yield f"{from_python(command, table, folder):.2f} ({in_shell:.1f})"


def main() -> None:
    command_line = parser(__doc__)
    command_line.add_argument("commands", nargs="*", help="by default all")
    command_line.add_argument("--all-shapes", action="store_true", help="every combination, which takes hours")
    command_line.add_argument("--shape", type=int, nargs=3, action="append", metavar=("ROWS", "COLUMNS", "GROUPS"))
    command_line.add_argument("--seed", type=int, default=0)
    command_line.add_argument("--limit", type=float, default=600, help="the seconds after which a command is stopped")
    args = command_line.parse_args()
    shapes = [*product(ROWS, COLUMNS, GROUPS)] if args.all_shapes else args.shape or one_change_at_a_time()
    commands = args.commands or [*FUNCTIONS]
    if args.quick:
        shapes = [Shape(rows=300)]
        commands = ["detect"]
    if NEED_A_RESULT & set(commands):
        commands = [*dict.fromkeys(["range", *commands])]

    print(f"{platform.platform()}, {os.cpu_count()} cores, Python {platform.python_version()}")
    print(f"| Rows / columns / groups | {' | '.join(commands)} |")
    list(times(Shape(rows=300), commands, args.seed, 600))  # compiles the kernels, and imports the libraries
    for shape in shapes:
        print(f"| {Shape(*shape)} |", end="")
        for cell in times(Shape(*shape), commands, args.seed, args.limit):
            print(f" {cell} |", end="", flush=True)
        print()


if __name__ == "__main__":
    main()
