"""What columns mean: decisions, groups and features, from files and from Python."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse

import unwash
from tests.helpers import cli, loans, margins, read, save_bare


def test_columns_that_share_a_name():
    table = loans()
    assert read(table.assign(Income=table["income"]))[0].features == ["income", "ratio", "job"]
    clash = table.assign(Income=table["income"] + (table.index == 9))
    with pytest.raises(unwash.InputError, match=r"row 9: .* differs from a second column named 'Income'"):
        read(clash)
    assert read(clash, drop="income")[0].features == ["ratio", "job"]


def test_names_with_commas_are_not_split():
    table = loans(groups=("Asian, other", "White", "Black")).rename(columns={"job": "job, last"})
    audit = read(table, groups="asian, other,White", features=["job, last", "income,ratio"])[0]
    assert set(audit.suing.names) == {"Asian, other", "White"} and audit.features == ["job, last", "income", "ratio"]


def detect(decisions, explanations=None, groups="aabb", **options):
    detection = unwash.fraud_detect(
        decisions * 2, (explanations or decisions) * 2, sensitive_features=sorted(groups * 2), **options
    )
    return detection.positive, detection.explanation_positive, detection.fidelity


def test_decisions():
    assert detect(["Approved", "denied"] * 2, [1.0, 0.0] * 2) == (["Approved"], ["1"], 1)
    assert detect([True, False] * 2, ["N"] * 4) == (["True"], [], 0.5)
    assert detect([0, 1] * 2, positive=0) == (["0"], ["0"], 1)
    assert detect(["low", "mid", "low", "high"], ["n", "y"] * 2, positive="mid,High") == (["mid", "high"], ["y"], 1)
    assert detect([0.2, 0.5, 0.4, 0.9], cutoff=0.5) == ([">= 0.5"], [">= 0.5"], 1)
    assert detect(["no", "yes"] * 2, [0.2, 0.5, 0.4, 0.9], cutoff=0.45) == (["yes"], [">= 0.45"], 1)


@pytest.mark.parametrize(
    ("decisions", "options", "message"),
    [
        (["A", "B"] * 2, {}, "Say which is positive: `positive`"),
        ([1, 2] * 2, {}, "`positive`"),
        (["yes", "no", "yes", "maybe"], {}, "row 3: 'maybe' is a third value"),
        ([0.2, 0.5, 0.4, 0.9], {}, "`cutoff`"),
        (["A", "B"] * 2, {"positive": "C"}, "no value .* 'C'"),
        (["no", "yes"] * 2, {"positive": "no", "explanations": [0, 1] * 2}, "`explanation_positive`"),
        (["yes", "no", "NA", "no"], {"positive": "yes"}, r"missing in 2 rows \(first: row 2, 6\)"),
    ],
)
def test_doubtful_decisions_are_refused(decisions, options, message):
    with pytest.raises(unwash.InputError, match=message):
        detect(decisions, **options)


def test_groups():
    loans(groups=("NA", "None")).to_csv("t.csv", index=False)
    assert set(read("t.csv")[0].suing.names) == {"NA", "None"}
    for labels, absent in ((["a", "b"], np.nan), (["a", "b"], "nan"), ([1, 2], "NA"), ([True, False], None)):
        table = loans().assign(sex=pd.Series([absent, *labels * 200][:400], dtype=object))
        with pytest.raises(unwash.InputError, match="`drop_missing=True`"):
            read(table)
        audit = read(table, drop_missing=True)[0]
        assert (set(audit.suing.names), audit.table.left_out["missing"], len(audit.suing.y)) == (
            set(map(str, labels)),
            1,
            399,
        )
    table = loans().assign(age=np.arange(400) % 50 + 20)
    with pytest.raises(unwash.InputError, match="`cut_points='30,60'`"):
        read(table, sensitive="age")
    suing = read(table, sensitive="age", cut_points=[30, 60])[0].suing
    assert dict(zip(suing.names, suing.sizes.sum((0, 2)), strict=True)) == {
        "age < 30": 80,
        "30 <= age < 60": 240,
        "age >= 60": 80,
    }


def test_features_that_are_left_out_or_warned_of():
    table = loans()
    rng = np.random.default_rng(0)
    table = table.assign(
        customer_id=rng.permutation(10**6)[:400],
        line=np.arange(400),
        name=[f"person {index}" for index in range(400)],
        leak=table["approved"] + rng.random(400) / 2,
        title=table["sex"].map({"Male": "Mr", "Female": "Ms"}),
        children=["0", "1", "2", "3+"] * 100,
    )
    audit, notices = read(table, as_is="leak")
    assert audit.features == ["income", "ratio", "job", "leak", "children"]
    assert all(f"Left out column '{name}'" in notices for name in ("customer_id", "line", "name", "title"))
    assert read(table, features="line,job")[0].features == ["line", "job"]
    assert "sex" in read(table, aware=True, drop="leak")[0].features


def test_rare_categories_are_pooled_and_unseen_ones_counted(caplog):
    table = loans(1000)
    table.loc[:29, "job"] = [f"rare {index}" for index in range(30)]
    result = unwash.gap_range(table, "approved", sensitive_features="sex", deltas=0.05)
    result.save("out")
    model = unwash.load_result("out").honest.model
    weights = [term["weight"] for term in model.to_dict()["terms"] if term.get("equals", "").startswith("rare")]
    assert len(weights) == 30 and len(set(weights)) == 1
    new = table.assign(job=["Pilot"] * 3 + table["job"].tolist()[3:])
    assert model.predict(new).tolist() == (margins(model.to_dict(), new) > 0).tolist()
    assert "unseen categories in 3 rows ('Pilot')" in caplog.text
    assert unwash.verify("out", table).ok


def test_predict_reads_by_the_saved_rules():
    table = loans().assign(job=["007", "7a", "12"] * 133 + ["b"], ratio=lambda table: 100 * table["ratio"])
    model = unwash.gap_range(table, "approved", sensitive_features="sex", deltas=1, categorical="job").honest.model
    few = table[table["job"] == "007"].dropna()
    few.assign(ratio=[f"{value:.0f}%" for value in few["ratio"]]).to_csv("t.csv", index=False)
    assert (
        model.predict("t.csv").tolist()
        == model.predict(few).tolist()
        == model.predict(few[model.columns].to_numpy()).tolist()
    )
    model.save("m.json")
    few.drop(columns="job").to_csv("t.csv", index=False)
    assert "no column 'job'" in cli("predict", "m.json", "t.csv", status=2).stderr


def test_python_containers_agree_and_are_not_changed():
    table = loans()
    X = table[["income", "job", "ratio"]]
    y = table["approved"]
    groups = table["sex"]
    before = X.copy()
    expected = read(X, y, groups)[0].content_sha256
    for arguments in [
        (X.convert_dtypes().astype({"job": "category"}), y.astype("boolean"), groups.astype("category")),
        (pl.from_pandas(X), pl.from_pandas(y), pl.from_pandas(groups)),
        (X.to_numpy(), y.to_numpy()[:, None], groups.to_numpy()),
        (X.to_numpy().tolist(), y.tolist(), tuple(groups)),
        (X.to_dict("list"), y, groups.to_frame()),
        (X.to_dict("records"), y, groups),
        (table, y, groups),
    ]:
        assert read(*arguments)[0].content_sha256 == expected
    assert read(pl.from_pandas(X), y, groups)[0].features == list(X) and X.equals(before)
    dense = X[["income", "ratio"]].to_numpy()
    dense.setflags(write=False)
    for kind in ("bsr", "coo", "csc", "csr", "dok", "lil"):
        for container in (sparse.coo_matrix, sparse.coo_array):
            data = container(dense).asformat(kind)
            assert read(data, y, groups)[0].content_sha256 == read(dense, y, groups)[0].content_sha256


def test_a_result_verifies_against_any_container_that_it_can_be_made_from():
    table = loans()
    save_bare(unwash.gap_range(table, "approved", sensitive_features=["sex"], deltas=0.1), "out")
    for data in (table.to_dict("list"), table.to_dict("records"), pl.from_pandas(table).lazy(), pa.table(table)):
        assert unwash.verify("out", data).faults == []


def test_a_frame_may_declare_categories_of_numbers():
    table = loans().assign(region=pd.Categorical([10, 20, 30, 20] * 100))
    expected = read(table.astype({"region": int}), categorical="region")[0].content_sha256
    assert read(table)[0].content_sha256 == expected
    assert (
        read(pl.from_pandas(table.astype({"region": str})).cast({"region": pl.Categorical}))[0].content_sha256
        == expected
    )
    table.to_csv("t.csv", index=False)
    result = unwash.gap_range(table, "approved", sensitive_features="sex", deltas=0.1)
    assert unwash.verify(save_bare(result, "out"), "t.csv").faults == []


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda X, y, groups: (X, y.sample(frac=1, random_state=0), groups), "different indexes"),
        (lambda X, y, groups: (X, y.to_numpy()[1:], groups), "399 rows, but X has 400"),
        (lambda X, y, groups: (X, y, 3), "not int"),
        (lambda X, y, groups: (np.zeros((400, 2, 2)), y, groups), "dimensions"),
        (lambda X, y, groups: ([[1, 2], [3]], y, groups), "differ in length"),
        (lambda X, y, groups: (X.assign(job=[[1]] * 400), y, groups), "lists"),
    ],
)
def test_python_mistakes_are_our_value_error(change, message):
    table = loans()
    X, y, groups = change(table[["income", "job"]], table["approved"], table["sex"])
    with pytest.raises(unwash.InputError, match=message) as caught:
        unwash.gap_range(X, y, sensitive_features=groups)
    assert isinstance(caught.value, ValueError)


@pytest.mark.parametrize(
    ("decisions", "explanations", "options", "message"),
    [
        ([70, 20] * 2, [0.7, 0.2] * 2, {"cutoff": 50}, "cutoff 50 is outside column 'explanation'"),
        ([0, 2, 1, 2], [0, 1] * 2, {"positive": 2}, "`explanation_positive`"),
        ([0, 1] * 2, ["Yes"] * 4, {"explanation_positive": 1}, "no value"),
    ],
)
def test_an_explainer_is_never_read_as_constant_by_mistake(decisions, explanations, options, message):
    with pytest.raises(unwash.InputError, match=message):
        detect(decisions, explanations, **options)


def test_predict_keeps_its_rows_and_questions_another_scale(caplog):
    table = loans()
    model = unwash.gap_range(table, "approved", sensitive_features="sex", deltas=1, features="ratio").honest.model
    table[["ratio"]].to_csv("t.csv", index=False)
    assert model.predict("t.csv").tolist() == model.predict(table).tolist()
    with pytest.raises(unwash.InputError, match=r"'ratio' is about 100 times as large.*`as_is='ratio'`"):
        model.predict(table[["ratio"]] * 100)
    assert len(model.predict(table[["ratio"]] * 100, as_is="ratio")) == 400
    assert len(model.predict(table[["ratio"]][:5] * 100)) == 5 and "times as large" in caplog.text
    model = unwash.gap_range(table, "approved", sensitive_features="sex", deltas=1).honest.model
    table.assign(income=[f"{value / 1000:.3f}" for value in table["income"]]).to_csv("t.csv", index=False)
    with pytest.raises(unwash.InputError, match="`decimal=','`"):
        model.predict("t.csv")


def test_a_result_from_python_verifies_against_the_same_table_as_a_file():
    table = loans().assign(owner=[True, False] * 200, ratio=lambda table: table["ratio"].fillna(0) + 1e9)
    table = table.astype({"approved": float}).assign(job=table["job"].where(table.index % 9 > 0))
    unwash.gap_range(table, "approved", sensitive_features="sex", deltas=0.05).save("out")
    table.rename(columns=str.upper).to_csv("t.csv", index=False, na_rep="NA")
    assert unwash.verify("out", "t.csv").faults == []
