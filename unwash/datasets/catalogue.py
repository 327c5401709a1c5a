"""Where each data set comes from, who made it, and which of its columns are kept."""

import io
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from unwash.datasets.download import RawFile, cache_folder, read_raw, write_to_cache
from unwash.text import find
from unwash.version import __version__

OUTCOME = "outcome"


@dataclass(frozen=True)
class Dataset:
    """One public data set.

    Attributes:
        files: The raw files, as their makers published them.
        prepare: Takes the bytes of each file, and returns the paper's columns with the ground truth in `outcome`.
        sensitive: The name of the sensitive column.
        reference: The group that the paper's authors put first in the KL.
        credit: Who made the data set, and under what licence.
    """

    files: tuple[RawFile, ...]
    prepare: Callable[..., pd.DataFrame]
    sensitive: str
    reference: str
    credit: str


def _prepare_compas(raw: bytes) -> pd.DataFrame:
    """The COMPAS table, for its two largest groups. The file's names and dates of birth go no further than this."""
    kept = [
        "sex",
        "age",
        "race",
        "juv_fel_count",
        "juv_misd_count",
        "juv_other_count",
        "priors_count",
        "c_charge_degree",
    ]
    table = pd.read_csv(io.BytesIO(raw))
    table = table[table["race"].isin(["African-American", "Caucasian"])]
    degree = table["c_charge_degree"].map({"F": "Felony", "M": "Misdemeanor"})
    return table[kept].assign(c_charge_degree=degree, outcome=table["two_year_recid"])


def _prepare_adult(*raw: bytes) -> pd.DataFrame:
    """The Adult table, from its training and test files together. The outcome is an income above $50,000."""
    names = (
        "age workclass fnlwgt education education_num marital_status occupation relationship race gender "
        "capital_gain capital_loss hours_per_week native_country income"
    )
    table = pd.concat(
        pd.read_csv(io.BytesIO(part), names=names.split(), skipinitialspace=True, comment="|") for part in raw
    )
    high_income = table["income"].str.startswith(">50K").astype(int).to_numpy()
    return table.drop(columns=["fnlwgt", "education_num", "native_country", "income"]).assign(outcome=high_income)


def _prepare_bank(raw: bytes) -> pd.DataFrame:
    """The Bank Marketing table, with age in two bands. The outcome is whether the client subscribed."""
    table = pd.read_csv(io.BytesIO(raw), sep=";").rename(columns=lambda name: name.replace(".", "_"))
    band = table["age"].between(30, 60).map({True: "age:30-60", False: "age:not30-60"})
    return table.drop(columns="y").assign(age=band, outcome=(table["y"] == "yes").astype(int))


_UCI = "https://archive.ics.uci.edu/static/public"
_PROPUBLICA = "https://raw.githubusercontent.com/propublica/compas-analysis/bafff5da3f2e45eca6c2d5055faad269defd135a"
CATALOGUE = {
    "compas": Dataset(
        files=(
            RawFile(
                name="compas-scores-two-years.csv",
                sha256="c451db85908b2f7fef1d83203bedf6b71ecda0d5af468d82ae62178f91d0cc7d",
                url=f"{_PROPUBLICA}/compas-scores-two-years.csv",
            ),
        ),
        prepare=_prepare_compas,
        sensitive="race",
        reference="Caucasian",
        credit="COMPAS, by ProPublica (github.com/propublica/compas-analysis); no licence is stated.",
    ),
    "adult": Dataset(
        files=(
            RawFile(
                name="adult.data",
                sha256="5b00264637dbfec36bdeaab5676b0b309ff9eb788d63554ca0a249491c86603d",
                url=f"{_UCI}/2/adult.zip",
                members=("adult.data",),
            ),
            RawFile(
                name="adult.test",
                sha256="a2a9044bc167a35b2361efbabec64e89d69ce82d9790d2980119aac5fd7e9c05",
                url=f"{_UCI}/2/adult.zip",
                members=("adult.test",),
            ),
        ),
        prepare=_prepare_adult,
        sensitive="gender",
        reference="Male",
        credit="Adult, by Becker and Kohavi (UCI Machine Learning Repository, doi:10.24432/C5XW20), CC BY 4.0.",
    ),
    "bank": Dataset(
        files=(
            RawFile(
                name="bank-additional-full.csv",
                sha256="74adfc578bf77a7ff4bb1ba4a9f8709d9e3c6907342959c2c8416847e0afb4d8",
                url=f"{_UCI}/222/bank+marketing.zip",
                members=("bank-additional.zip", "bank-additional/bank-additional-full.csv"),
            ),
        ),
        prepare=_prepare_bank,
        sensitive="age",
        reference="age:30-60",
        credit=(
            "Bank Marketing, by Moro, Rita and Cortez (UCI Machine Learning Repository, doi:10.24432/C5K306), "
            "CC BY 4.0."
        ),
    ),
}


def look_up(name: str) -> Dataset:
    """The catalogue's entry for a data set. Raises InputError if there is none of that name."""
    names = list(CATALOGUE)
    return CATALOGUE[names[find(name, names, "data set")]]


def credit(name: str) -> str:
    """Who made a data set, and under what licence."""
    return look_up(name).credit


def load(name: str, *, data_dir: str | os.PathLike[str] | None = None) -> pd.DataFrame:
    """The columns that the paper uses of "compas", "adult" or "bank", with the ground truth in `outcome`.

    The raw files are read from `data_dir`, gzipped or not. Without it they are downloaded once, and the columns
    that are kept go into a cache, which the environment variable UNWASH_CACHE can move.
    """
    dataset = look_up(name)
    cached = cache_folder() / __version__ / f"{dataset.files[0].sha256[:16]}.csv"
    if data_dir is None and cached.is_file():
        return pd.read_csv(cached, keep_default_na=False)
    raw = [read_raw(file, None if data_dir is None else Path(data_dir)) for file in dataset.files]
    table = dataset.prepare(*raw).reset_index(drop=True)
    if data_dir is None:
        write_to_cache(cached, table.to_csv(index=False))
    return table
