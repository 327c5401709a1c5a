"""How the time and memory of reading a table grow with its rows, and how they compare with `pandas.read_csv`."""

import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.common import apart, medians, parser, peak_megabytes, read_audit_table, seconds

REPEATS = 9


def write(path: Path, rows: int, separator: str, decimal: str) -> None:
    rng = np.random.default_rng(0)
    table = pd.DataFrame({f"amount{number}": rng.lognormal(3, 1, rows).round(2) for number in range(25)})
    table = table.assign(**{f"count{number}": rng.poisson(3, rows) for number in range(15)})
    table = table.assign(**{f"kind{number}": rng.choice(["red", "green", "blue"], rows) for number in range(8)})
    table = table.assign(group=rng.choice(["A", "B"], rows), approved=rng.choice(["yes", "no"], rows))
    table.to_csv(path, index=False, sep=separator, decimal=decimal)


def measure(*file: Any) -> tuple[dict[str, float], dict[str, float], float]:
    """Each reader's median seconds when they take turns, its least in a row of readings, and our peak megabytes."""
    works = {"ours": partial(read_with_unwash, *file), "pandas": partial(read_with_pandas, *file)}
    works["ours"]()
    peak = peak_megabytes()
    in_turns = medians(REPEATS, **works)
    in_a_row = {name: min(seconds(work) for _ in range(REPEATS)) for name, work in works.items()}
    return in_turns, in_a_row, peak


def read_with_unwash(path: Path, separator: str, decimal: str) -> object:
    """From the file to an encoded suing set. We are told nothing of how it is written."""
    return read_audit_table(path, "approved", "group")


def read_with_pandas(path: Path, separator: str, decimal: str) -> object:
    return pd.read_csv(path, sep=separator, decimal=decimal)


def main() -> None:
    most = 10_000 if parser(__doc__).parse_args().quick else 1_000_000
    cases = [("plain", most // 10, ",", "."), ("plain", most, ",", "."), ("decimal commas", most, ";", ",")]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table.csv"
        for name, rows, *spelling in cases:
            apart(write, path, rows, *spelling)
            in_turns, in_a_row, peak = apart(measure, path, *spelling)
            median, least = (
                f"{times['ours']:.2f} s, {times['ours'] / times['pandas']:.2f} times pandas"
                for times in (in_turns, in_a_row)
            )
            print(f"{name}, {rows:,} rows by 50: median {median}; at best {least}; peak {peak:.0f} MB")


if __name__ == "__main__":
    main()
