"""Every result's frame has the same three columns, and its shares are those of models that are run again."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import unwash
from tests.helpers import loans
from tests.unwash.results.samples import NAMES, SAMPLES, TABLE, sample

pytestmark = pytest.mark.libraries


def hidden_by(predictions, table=TABLE):
    spreads = [np.ptp(pd.Series(values).groupby(table["sex"]).mean()) for values in (predictions, table["approved"])]
    return 1 - spreads[0] / spreads[1]


@pytest.mark.parametrize("name", NAMES)
def test_every_frame_has_the_share_hidden_the_kind_and_the_status(name):
    frame = sample(name).to_frame()
    assert frame["hidden"].dtype == float and frame.index.tolist() == list(range(len(frame))) != []
    assert set(frame["kind"].dropna()) <= {"logistic", "tree", "rule-list", "scorecard", "mixture"}
    assert frame["status"].notna().all() or name.endswith("fairwash")
    assert not frame.map(lambda cell: isinstance(cell, list | dict)).any(axis=None)
    if "hidden_proved" in frame:
        assert not (frame["hidden"] > frame["hidden_proved"] + 1e-9).any()


def test_a_column_has_one_type_in_all_frames():
    frames = [sample(name).to_frame() for name in NAMES]
    frames.append(sample("format3/robustness").explainers_frame())
    joined = pd.concat(frames)
    assert {name for frame in frames for name in frame if frame[name].dtype != joined[name].dtype} == {
        "seed",  # whole numbers that other frames lack
        "row",
        "prediction",
    }


def test_a_range_has_a_row_for_each_cell_and_kind():
    table = loans()
    options = {"deltas": [1e-4, 0.6], "detector": "joint", "explainer": "logistic,tree", "max_depth": 2}
    result = unwash.gap_range(table, "approved", sensitive_features="sex", tolerance=0.15, **options)
    frame = result.to_frame().set_index(["delta", "kind"])
    assert frame["status"].tolist() == ["empty", "empty", "feasible", "feasible"]
    assert frame.loc[1e-4].filter(like="hidden").isna().all(axis=None)

    cell = result.cells[1]
    for kind, row in frame.loc[0.6].iterrows():
        predictions = cell.by_kind[kind].fairest.model.predict(table)
        assert row["hidden"] == pytest.approx(hidden_by(predictions, table))
        assert row["fidelity"] == pytest.approx((predictions == table["approved"]).mean())
        chances = cell.mixture.fairest.model.chance_of_positive(table)
        assert row["hidden_mixture"] == pytest.approx(hidden_by(chances, table))
        assert row["hidden_proved"] == pytest.approx(1 - cell.proved.fairest / result.black_box_gap)
    assert frame.loc[0.6, "hidden"].nunique() == 2
    assert result.csv_table({})["tree_low"].tolist()[1] == frame.loc[(0.6, "tree"), "single_low"]


def test_a_range_of_one_kind_has_the_rows_and_the_columns_of_its_csv():
    written = pd.read_csv(SAMPLES / "format1/range/ranges.csv")
    pd.testing.assert_frame_equal(sample("format1/range").to_frame()[written.columns], written)


def test_with_no_gap_no_share_is_given():
    table = pd.concat([loans(100).assign(sex=sex) for sex in ("Male", "Female")], ignore_index=True)
    frame = unwash.gap_range(table, "approved", sensitive_features="sex", deltas=0.1).to_frame()
    assert frame["status"].tolist() == ["feasible"] and frame.filter(like="hidden").isna().all(axis=None)


@pytest.mark.parametrize("name", [name for name in NAMES if name.endswith("robustness")])
def test_a_verdict_stands_only_beside_its_own_threshold(name):
    result = sample(name)
    frame = result.to_frame()
    judged = frame.dropna(subset="verdict")
    assert set(judged["delta"]) == {result.delta} and set(judged["verdict"]) == {result.verdict}
    assert set(judged["pair_hidden_proved" if result.pair else "hidden_proved"]) == {result.hidden_proved}

    explainers = result.explainers_frame()
    by_role = explainers.drop_duplicates("role").set_index("role")
    assert by_role.loc["honest", ["kind", "status"]].tolist() == ["logistic", result.honest_status]
    assert by_role.loc["attack", ["status", "hidden"]].tolist() == ["passes", result.attack.hidden]
    assert ("vendor" in by_role.index) == (result.explanation is not None)


def test_a_calibration_keeps_what_is_reached_apart_from_what_is_proved():
    result = unwash.calibrate(loans(1500), "approved", sensitive_features="sex", explainer="logistic", hide=0.7)
    frame = result.to_frame()
    assert frame.query("recommended")[["detector", "status"]].to_numpy().tolist() == [[result.recommended, "usable"]]
    assert ((frame["hidden_proved"] < 0.7) == (frame["status"] == "usable")).all()
    for trial, row in zip(result.detectors, frame.itertuples(), strict=True):
        assert row.hidden == pytest.approx(hidden_by(trial.attack.model.predict(loans(1500)), loans(1500)))


def test_a_detection_and_a_fairwashed_model_are_flagged_only_at_a_threshold():
    frame = sample("comparison").to_frame()
    assert frame["status"].tolist() == ["flagged", "passes"] and frame["kind"].isna().all()
    assert frame["hidden"].tolist() == pytest.approx([hidden_by(TABLE["income"] > TABLE["income"].median()), 0])

    washed = sample("format3/fairwash")
    assert washed.to_frame()["hidden"].item() == pytest.approx(hidden_by(washed.explainer.model.predict(TABLE)))
    at_deltas = [replace(washed, detection=replace(washed.detection, delta=delta)) for delta in (0, 99, None)]
    statuses = pd.concat(result.to_frame() for result in at_deltas)["status"]
    assert statuses.fillna("unjudged").tolist() == ["flagged", "passes", "unjudged"]


def test_an_audit_has_the_same_columns_with_no_explainer():
    result = sample("format3/audit")
    frame = result.to_frame().set_index("explanation")
    assert frame.loc["card.txt", ["kind", "status", "gap_check"]].tolist() == ["scorecard", "inconclusive", "open"]
    assert frame.loc["vendor", "hidden"] == pytest.approx(hidden_by(TABLE["vendor"] == "yes"))
    alone = replace(result, audits=[], explainers=[]).to_frame()
    assert alone.dtypes.equals(result.to_frame().dtypes)
    assert alone.dropna(axis=1).to_dict("records") == [
        {"decision": "1", "black_box_gap": frame["black_box_gap"].iloc[0]}
    ]


@pytest.mark.parametrize("kinds", [["logistic"], ["logistic", "tree"]])
def test_each_person_has_a_status_and_the_kind_of_the_model_that_flips_them(kinds):
    result = sample("format3/exploration")
    result = replace(result, settings=result.settings.model_copy(update={"explainer": kinds}))
    people = result.to_frame()
    shares = people["status"].value_counts(normalize=True)
    assert [shares["flips"], 1 - shares["fixed"]] == pytest.approx([result.ambiguity.reached, result.ambiguity.proved])
    flipped = people.dropna(subset="kind")
    assert flipped["kind"].tolist() == [result.flip(row).kind for row in people.query("status == 'flips'")["row"]]
    assert people["hidden"].isna().all()


def test_an_inspection_and_a_verification_are_tables_too():
    columns = sample("inspection").to_frame().set_index("name")
    assert columns.index.tolist() == list(TABLE) and columns.loc["income", "high"] == TABLE["income"].max()
    faulty = replace(sample("verification"), ok=False, faults=["a"], unchecked=["b"])
    assert faulty.to_frame().to_dict("list") == {"status": ["fault", "unchecked"], "detail": ["a", "b"]}
    assert repr(faulty).startswith("<verify result: NOT verified, with 1 fault")
