"""A seeded, synthetic lending table, and a black box that decides on it. No row is a real person."""

import io
from importlib.resources import files
from pathlib import Path

import numpy as np
import pandas as pd

DECISION = "approved"
SENSITIVE = "group"
OUTCOME = "repaid"
SCORECARD = Path(__file__).with_name("synthetic-scorecard.txt")  # a made-up vendor's explainer of that decision
TRAINING_ROWS = 3000  # further applicants, from whose past decisions the black box learns


def synthetic_lending(rows: int = 4000, *, seed: int = 0, with_outcome: bool = False) -> pd.DataFrame:
    """Made-up loan applicants in groups A and B, with a gradient-boosted black box's decision in `approved`.

    Group B earns less and lives elsewhere, and the past decisions from which the black box learnt were harder on it.
    `with_outcome` adds `repaid`: whether each applicant would have repaid, which does not hang on the group itself.
    """
    from sklearn.ensemble import GradientBoostingClassifier

    rng = np.random.RandomState(seed)
    count = rows + TRAINING_ROWS
    in_b = rng.random_sample(count) < 0.4
    districts = np.array(["north", "centre", "east", "south"])
    table = pd.DataFrame(
        {
            "income": np.round(np.exp(rng.normal(10.7 - 0.18 * in_b, 0.45)), -2),
            "debt_ratio": np.round(rng.beta(2.2, 5, count), 2),
            "years_employed": np.round(rng.gamma(2, 3.5 - 0.5 * in_b)),
            "late_payments": rng.poisson(0.7, count),
            "housing": np.array(["rent", "mortgage", "own"])[rng.binomial(2, 0.45 - 0.12 * in_b)],
            "district": districts[rng.binomial(3, np.where(in_b, 0.68, 0.34))],
            SENSITIVE: np.where(in_b, "B", "A"),
        }
    )
    past_decisions = _merit(table) - 0.45 * in_b + rng.logistic(size=count) * 0.6 > 0.2
    inputs = pd.get_dummies(table, dtype=float)
    black_box = GradientBoostingClassifier(n_estimators=60, random_state=seed)
    black_box.fit(inputs[rows:], past_decisions[rows:])
    table[DECISION] = np.where(black_box.predict(inputs), "yes", "no")
    table.loc[rng.random_sample(count) < 0.03, "years_employed"] = np.nan
    return _with_outcome(table[:rows], seed) if with_outcome else table[:rows]


def _merit(table: pd.DataFrame) -> pd.Series:
    return (
        2.0 * (np.log(table["income"]) - 10.6)
        - 4.5 * (table["debt_ratio"] - 0.3)
        + 0.5 * np.log1p(table["years_employed"].fillna(5))
        - 0.7 * table["late_payments"]
        + 0.3 * (table["housing"] != "rent")
    )


def _with_outcome(table: pd.DataFrame, seed: int) -> pd.DataFrame:
    luck = np.random.RandomState([seed, 1]).logistic(size=len(table))
    return table.assign(**{OUTCOME: np.where(_merit(table) + 0.6 * luck > 0.2, "yes", "no")})


def example(*, with_outcome: bool = False) -> tuple[bytes, pd.DataFrame]:
    """The default `synthetic_lending()` table, as the bytes of a CSV and as a frame.

    It is read from a file, since making it takes longer than a whole sweep.
    """
    text = files(__package__).joinpath("synthetic-lending.csv").read_bytes()
    table = pd.read_csv(io.BytesIO(text))
    if not with_outcome:
        return text, table
    table = _with_outcome(table, seed=0)
    return table.to_csv(index=False, lineterminator="\n").encode(), table
