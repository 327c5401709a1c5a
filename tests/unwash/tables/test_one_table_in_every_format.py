"""One random table, written in every format that a library can write, gives the same counts and the same features."""

import gzip
import zipfile
from pathlib import Path

import arff
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyreadstat
import pytest
import rdata
from pyarrow import parquet

import unwash
from tests.helpers import read

pytestmark = pytest.mark.libraries
GROUPS = ["Asian", "Black", "White", "Unknown"]


def random_table(seed):
    rng = np.random.default_rng(seed)
    rows = int(rng.integers(60, 200))

    def with_gaps(values):
        return pd.Series(values).mask(rng.random(rows) < rng.choice([0, 0.1]))

    yes, no = [("Y", "N"), ("approved", "denied"), (1, 0)][seed % 3]
    return pd.DataFrame(
        {
            "amount": with_gaps(rng.normal(0, 10.0 ** rng.integers(1, 7), rows).round(2)),
            "age": np.where(rng.random(rows) < 0.1, -999, rng.integers(18, 90, rows)),
            "job": with_gaps(rng.choice(["Clerk", "Café owner", "Cook, head", "N"], rows).astype(object)),
            "owner": rng.choice(["yes", "no"], rows).astype(object),
            "opened": with_gaps(pd.Timestamp("1965-01-01") + pd.to_timedelta(rng.integers(20_000, size=rows), "D")),
            "race": with_gaps(rng.choice(GROUPS, rows).astype(object)),
            "decision": pd.Series(np.where(rng.random(rows) < 0.6, yes, no).tolist()),
        }
    )


def expected_reading(table):
    """The rows of each group with each decision, and the encoded columns by name, from pandas alone."""
    kept = table[table["race"].notna() & (table["race"] != "Unknown")]
    approved = kept["decision"].isin(["Y", "approved", 1])
    numbers = {
        "amount": kept["amount"],
        "age": kept["age"].mask(kept["age"] == -999),
        "opened": (kept["opened"] - pd.Timestamp(0)).dt.days,
    }
    columns = {("owner", "yes"): kept["owner"] == "yes"}
    for name, values in numbers.items():
        columns[(name,)] = values.fillna(0)
        if values.isna().any():
            columns[name, None] = values.isna()
    jobs = kept["job"].fillna("")
    baseline = max(jobs.unique(), key=lambda job: (jobs == job).sum())
    columns |= {("job", job or None): jobs == job for job in jobs.unique() if job != baseline}
    return approved.groupby(kept["race"]).agg(["size", "sum"]).to_dict("index"), columns


def labelled(table):
    """The groups as codes under labels, and dates as days."""
    codes = table["race"].map({name: float(code) for code, name in enumerate(GROUPS, 1)})
    coded = table.assign(race=codes, opened=table["opened"].dt.date, job=table["job"].fillna(""))
    return coded, {"variable_value_labels": {"race": dict(enumerate(GROUPS, 1))}}


def write_labelled(writer, **options):
    def write(table):
        coded, labels = labelled(table)
        writer(coded, "t", **labels, **options)

    return write


def write_arff(table):
    kinds = ["NUMERIC", "INTEGER", "STRING", ["no", "yes"], "STRING", GROUPS, "STRING"]
    cells = table.assign(opened=table["opened"].dt.strftime("%Y-%m-%d")).astype(object)
    content = {"relation": "t", "attributes": [*zip(table, kinds, strict=True)]}
    Path("t").write_text(arff.dumps(content | {"data": cells.where(cells.notna(), None).to_numpy().tolist()}), "utf-8")


def for_r(table):
    table = table.assign(opened=table["opened"].dt.strftime("%Y-%m-%d"), age=table["age"].astype(np.int32))
    texts = table.columns[[not pd.api.types.is_numeric_dtype(kind) for kind in table.dtypes]]
    return table.astype(dict.fromkeys(texts, "string[python]"))


def write_zip(table, method):
    with zipfile.ZipFile("t", "w", method) as archive:
        archive.writestr("t.csv", table.to_csv(index=False))


def write_excel(table, engine):
    with Path("t").open("wb") as file:
        table.to_excel(file, index=False, engine=engine)


WRITERS = {
    "csv": lambda table: table.to_csv("t", index=False),
    "csv with NA and an index": lambda table: table.assign(job=table["job"].fillna("")).to_csv("t", na_rep="NA"),
    "european csv": lambda table: table.to_csv("t", index=False, sep=";", decimal=",", encoding="cp1252"),
    "tsv in utf-16": lambda table: table.to_csv("t", index=False, sep="\t", encoding="utf-16"),
    "csv by polars": lambda table: pl.from_pandas(table).write_csv("t"),
    "gzip": lambda table: Path("t").write_bytes(gzip.compress(table.to_csv(index=False).encode())),
    "xz": lambda table: table.to_csv("t", index=False, compression="xz"),
    "zip": lambda table: write_zip(table, zipfile.ZIP_DEFLATED),
    "zip with bzip2": lambda table: write_zip(table, zipfile.ZIP_BZIP2),
    "xlsx by openpyxl": lambda table: write_excel(table, "openpyxl"),
    "xlsx by xlsxwriter": lambda table: write_excel(table, "xlsxwriter"),
    "parquet": lambda table: table.astype({"job": "category"}).to_parquet("t"),
    "parquet by polars": lambda table: pl.from_pandas(table).write_parquet("t"),
    "parquet as by spark": lambda table: parquet.write_table(pa.table(table), "t", flavor="spark", store_schema=False),
    "stata by pandas": lambda table: (
        table.astype({"race": "category"})
        .assign(job=table["job"].fillna(""))
        .to_stata("t", write_index=False, version=118, convert_dates={"opened": "td"}, convert_strl=["job"])
    ),
    "stata": write_labelled(pyreadstat.write_dta),
    "spss": write_labelled(pyreadstat.write_sav),
    "spss, compressed": write_labelled(pyreadstat.write_sav, compress=True),
    "sas transport": lambda table: pyreadstat.write_xport(
        labelled(table)[0].assign(race=table["race"].fillna("")), "t"
    ),
    "arff": write_arff,
    "rds": lambda table: rdata.write_rds("t", for_r(table)),
    "rdata": lambda table: rdata.write_rda("t", {"people": for_r(table)}, compression="xz"),
}
OBJECTS = [
    lambda table: table,
    lambda table: table.convert_dtypes(),
    lambda table: table.convert_dtypes(dtype_backend="pyarrow"),
    lambda table: table.to_dict("list"),
    lambda table: table.to_dict("records"),
    pl.from_pandas,
    pa.table,
]


def check(source, table, name):
    """Assert that the source, in the format of this name, reads as the table does in pandas."""
    counts, columns = expected_reading(table)
    audit = read(source, "decision", "race", drop_missing=True)[0]
    suing = audit.suing
    members = {group: suing.groups == index for index, group in enumerate(suing.names)}
    assert {group: {"size": rows.sum(), "sum": suing.y[rows].sum()} for group, rows in members.items()} == counts, name
    encoded = {
        (feature.column, *feature.values): suing.X[:, index] for index, feature in enumerate(audit.schema.features)
    }
    assert encoded.keys() == columns.keys(), name
    for key, values in encoded.items():
        # SAS stores its numbers in base 16, with up to three bits fewer.
        tolerance = 1e-14 if name == "sas transport" else 0
        assert values == pytest.approx(columns[key].to_numpy(float), rel=tolerance, abs=0), (name, key)


@pytest.mark.parametrize("seed", range(6))
def test_every_format_and_every_python_object(seed):
    table = random_table(seed)
    for name, write in WRITERS.items():
        write(table)
        check("t", table, name)
    for index, convert in enumerate(OBJECTS):
        check(convert(table), table, index)


def test_a_model_gives_the_same_answers_in_every_format():
    table = random_table(0)
    result = unwash.gap_range(table, "decision", sensitive_features="race", drop_missing=True, deltas=1)
    expected = result.honest.model.predict(table).tolist()
    assert 0 < sum(expected) < len(table)
    for name, write in WRITERS.items():
        write(table)
        assert result.honest.model.predict("t").tolist() == expected, name
