"""A result of every command: the saved samples, and fresh ones of the commands that save nothing."""

from functools import cache

import pandas as pd

import unwash
from tests.helpers import ROOT

SAMPLES = ROOT / "tests/samples"
TABLE = pd.read_csv(SAMPLES / "format1/table.csv")
NAMES = [f"format1/{name}" for name in ("range", "robustness", "fairwash", "bench")]
NAMES += sorted(f"{folder.parent.name}/{folder.name}" for folder in SAMPLES.glob("format[23]/*"))
NAMES += ["detection", "comparison"]


@cache
def sample(name):
    predictions = {"rich": TABLE["income"] > TABLE["income"].median(), "copy": TABLE["approved"]}
    options = {"sensitive_features": TABLE["sex"], "detector": "violation", "delta": 0.01}
    match name:
        case "detection":
            return unwash.fraud_detect(TABLE["approved"], predictions["rich"], **options)
        case "comparison":
            return unwash.fraud_detect(TABLE["approved"], predictions, **options)
        case "inspection":
            return unwash.inspect(TABLE, "approved", sensitive_features="sex")
        case "verification":
            return unwash.verify(SAMPLES / "format3/fairwash", SAMPLES / "format1/table.csv")
    return unwash.load_result(SAMPLES / name)
