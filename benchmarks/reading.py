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

TURNS = 5  # of three readings each. Their times vary with how quickly the system hands out fresh memory.


def write(path: Path, rows: int, separator: str, decimal: str) -> None:
    rng = np.random.default_rng(0)
    table = pd.DataFrame({f"amount{at}": rng.lognormal(3, 1, rows).round(2) for at in range(25)})
    table = table.assign(**{f"count{at}": rng.poisson(3, rows) for at in range(15)})
    table = table.assign(**{f"kind{at}": rng.choice(["red", "green", "blue"], rows) for at in range(8)})
    table = table.assign(group=rng.choice(["A", "B"], rows), approved=rng.choice(["yes", "no"], rows))
    table.to_csv(path, index=False, sep=separator, decimal=decimal)


def measure(*file: Any) -> tuple[np.ndarray, float]:
    """Our seconds and pandas', [turn, reader, reading], and our peak megabytes."""
    ours(*file)
    peak = peak_megabytes()
    turns = [[[seconds(partial(work, *file)) for _ in range(3)] for work in (ours, theirs)] for _ in range(TURNS)]
    return np.array(turns), peak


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
            times, peak = apart(measure, path, *spelling)
            least = times.min(axis=(0, 2))
            median = np.median(times, axis=(0, 2))
            print(
                f"{name}, {rows:,} rows by 50: at best {least[0]:.2f} s, {least[0] / least[1]:.2f} times pandas; "
                f"median {median[0]:.2f} s, {median[0] / median[1]:.2f} times pandas; peak {peak:.0f} MB"
            )


if __name__ == "__main__":
    main()
