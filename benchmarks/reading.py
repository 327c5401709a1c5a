"""How the time and memory of reading a table grow with its rows, and how they compare with `pandas.read_csv`."""

import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.common import apart, parser, peak_megabytes, seconds
from unwash.api.loading import load
from unwash.notices import Notices
from unwash.settings import RangeSettings

TURNS = 4  # of three readings each


def write(path: Path, rows: int, separator: str, decimal: str) -> None:
    rng = np.random.default_rng(0)
    table = pd.DataFrame({f"amount{at}": rng.lognormal(3, 1, rows).round(2) for at in range(25)})
    table = table.assign(**{f"count{at}": rng.poisson(3, rows) for at in range(15)})
    table = table.assign(**{f"kind{at}": rng.choice(["red", "green", "blue"], rows) for at in range(8)})
    table = table.assign(group=rng.choice(["A", "B"], rows), approved=rng.choice(["yes", "no"], rows))
    table.to_csv(path, index=False, sep=separator, decimal=decimal)


def first_call(path: Path, separator: str, decimal: str, is_ours: bool) -> tuple[float, float]:
    """The seconds and the peak megabytes of one reading, in a process that has read nothing yet."""
    return seconds(partial(ours if is_ours else theirs, path, separator, decimal)), peak_megabytes()


def quickest(*file: Any) -> tuple[float, float]:
    """Our least time and pandas', taking turns. Other times vary with how quickly the system hands out memory."""
    turns = [[[seconds(partial(work, *file)) for _ in range(3)] for work in (ours, theirs)] for _ in range(TURNS)]
    our_least, their_least = np.min(turns, axis=(0, 2))
    return our_least, their_least


def ours(path: Path, separator: str, decimal: str) -> object:
    """From the file to an encoded suing set. We are told nothing of how it is written."""
    return load(path, "approved", "group", None, RangeSettings(), Notices())


def theirs(path: Path, separator: str, decimal: str) -> object:
    return pd.read_csv(path, sep=separator, decimal=decimal)


def main() -> None:
    most = 10_000 if parser(__doc__).parse_args().quick else 1_000_000
    cases = [("plain", most // 10, ",", "."), ("plain", most, ",", "."), ("decimal commas", most, ";", ",")]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table.csv"
        for name, rows, *spelling in cases:
            apart(write, path, rows, *spelling)
            our_time, their_time = apart(quickest, path, *spelling)
            our_first, peak = apart(first_call, path, *spelling, True)
            their_first, _ = apart(first_call, path, *spelling, False)
            print(
                f"{name}, {rows:,} rows by 50: {our_time:.2f} s, {our_time / their_time:.2f} times pandas; in a fresh "
                f"process {our_first:.2f} s, {our_first / their_first:.2f} times pandas, with a peak of {peak:.0f} MB"
            )


if __name__ == "__main__":
    main()
