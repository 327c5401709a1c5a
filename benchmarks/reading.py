"""How the time and memory of reading a table grow with its rows, and how they compare with `pandas.read_csv`."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.common import apart, medians, parser, peak_megabytes
from unwash.api.loading import load
from unwash.notices import Notices
from unwash.settings import RangeSettings


def write(path: Path, rows: int, separator: str, decimal: str) -> None:
    rng = np.random.default_rng(0)
    table = pd.DataFrame({f"amount{at}": rng.lognormal(3, 1, rows).round(2) for at in range(25)})
    table = table.assign(**{f"count{at}": rng.poisson(3, rows) for at in range(15)})
    table = table.assign(**{f"kind{at}": rng.choice(["red", "green", "blue"], rows) for at in range(8)})
    table = table.assign(group=rng.choice(["A", "B"], rows), approved=rng.choice(["yes", "no"], rows))
    table.to_csv(path, index=False, sep=separator, decimal=decimal)


def read(path: Path, separator: str, decimal: str) -> tuple[float, float, float]:
    """Our seconds from the file to an encoded suing set, our peak megabytes, and pandas' seconds."""

    def ours() -> object:
        return load(path, "approved", "group", None, RangeSettings(), Notices())

    ours()
    peak = peak_megabytes()
    times = medians(3, ours=ours, pandas=lambda: pd.read_csv(path, sep=separator, decimal=decimal))
    return times["ours"], peak, times["pandas"]


def main() -> None:
    most = 10_000 if parser(__doc__).parse_args().quick else 1_000_000
    cases = [("plain", most // 10, ",", "."), ("plain", most, ",", "."), ("decimal commas", most, ";", ",")]
    figures = []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table.csv"
        for name, rows, *spelling in cases:
            apart(write, path, rows, *spelling)
            figures.append(apart(read, path, *spelling))
            ours, peak, pandas = figures[-1]
            print(f"{name}, {rows:,} rows by 50: {ours:.2f} s, {ours / pandas:.2f} times pandas; peak {peak:.0f} MB")
    time, memory, _ = np.divide(figures[1], figures[0])
    print(f"Ten times the rows take {time:.1f} times the time and {memory:.1f} times the memory.")
    print(f"Decimal commas take {figures[2][0] / figures[1][0]:.2f} times as long as plain numbers.")


if __name__ == "__main__":
    main()
