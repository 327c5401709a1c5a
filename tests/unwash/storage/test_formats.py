"""Saved files open in every later release. Never change the samples: add new ones beside them."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import unwash
from tests.helpers import ROOT, leaves, part, save_bare
from unwash.version import FORMAT

pytestmark = pytest.mark.libraries
SAMPLES = ROOT / "tests" / "samples" / "format1"
RESULTS = [SAMPLES / kind for kind in ("range", "robustness", "fairwash", "bench")]
RESULTS += sorted(SAMPLES.parent.glob("format[2-9]/*"))
ON_THE_OLD_VIOLATION = SAMPLES.with_name("format2") / "odds"
VERIFIABLE = [folder for folder in RESULTS if folder not in (SAMPLES / "bench", ON_THE_OLD_VIOLATION)]
EXPLANATION = ("explanation", "explanation_positive", "explanation_cutoff")
NEVER_READ = {"fairwash": EXPLANATION, "bench": (*EXPLANATION, "effort", "prove_logistic")}
BY_HAND = {
    "format": 1,
    "kind": "logistic",
    "intercept": -3.1,
    "terms": [
        {"column": "age", "weight": 0.1},
        {"column": "work", "equals": "Private", "weight": 0.2},
        {"column": "age", "missing": True, "weight": 3},
    ],
}


def assert_nothing_is_lost(folder):
    """Each saved value is in the loaded result: at its own place, or where the changelog says that it has gone."""
    saved = json.loads((folder / "result.json").read_text())
    loaded = unwash.load_result(folder).to_dict()
    never_read = NEVER_READ.get(saved["kind"], ())
    for path, value in leaves(saved):
        if path == ("format",):
            assert loaded["original_format"] == value
        elif path[-1] == "dropped_rows":
            assert part(loaded, path[:-1])["left_out_rows"].get("missing", 0) == value
        elif path == ("settings", "divergence"):
            assert value in ("rates", *np.atleast_1d(loaded["settings"]["detector"]))
        elif path in (("settings", "explainer"), ("settings", "detector")) and isinstance(value, str):
            assert ",".join(np.atleast_1d(part(loaded, path))) == value
        elif not (path[0] == "settings" and path[1] in never_read):
            assert part(loaded, path) == value, path


def model_from(content):
    Path("model.json").write_text(content if isinstance(content, str) else json.dumps(content))
    return unwash.load_model("model.json")


@pytest.mark.parametrize("folder", RESULTS, ids=lambda folder: f"{folder.parent.name}-{folder.name}")
def test_a_saved_result_opens_whole(folder):
    result = unwash.load_result(folder)
    assert_nothing_is_lost(folder)
    assert "<table" in result._repr_html_()
    result.save("again")
    assert json.loads(Path("again/result.json").read_text())["format"] == FORMAT
    assert unwash.load_result("again") == result


@pytest.mark.parametrize("folder", VERIFIABLE, ids=lambda folder: f"{folder.parent.name}-{folder.name}")
def test_a_result_that_is_saved_again_is_checked_by_the_rules_of_its_first_format(folder):
    unwash.load_result(folder).save("again")
    first, again = (unwash.verify(saved, SAMPLES / "table.csv") for saved in (folder, "again"))
    assert again.faults == [] and set(first.unchecked) <= set(again.unchecked)


@pytest.mark.parametrize(
    ("folder", "change"),
    [
        ("format3/robustness", {"original_format": 2}),
        ("format2/robustness", {"original_format": 1}),
        ("format1/range", {"detector": "violation"}),
        ("format1/range", {"original_format": 0}),
        ("format1/range", {"original_format": 4}),
    ],
)
def test_a_result_cannot_claim_an_earlier_format_and_keep_later_figures(folder, change):
    result = unwash.load_result(SAMPLES.parent / folder)
    save_bare(result, "out")
    Path("out/result.json").write_text(json.dumps(result.to_dict() | change))
    with pytest.raises(unwash.InputError, match="malformed"):
        unwash.load_result("out")


@pytest.mark.parametrize(
    ("holder", "name", "value"), [("settings", "divergence", "positives"), ("input", "dropped_rows", 7)]
)
def test_a_retired_field_is_not_dropped_if_it_contradicts_another(holder, name, value):
    shutil.copytree(SAMPLES.with_name("format2") / "range", "out")
    content = json.loads(Path("out/result.json").read_text())
    content[holder][name] = value
    Path("out/result.json").write_text(json.dumps(content))
    with pytest.raises(unwash.InputError, match="contradicts"):
        unwash.load_result("out")


def test_an_earlier_result_cannot_pass_for_a_new_one():
    result = unwash.load_result(SAMPLES.with_name("format2") / "robustness")
    save_bare(replace(result, original_format=FORMAT), "out")
    assert not unwash.verify("out", SAMPLES / "table.csv").ok


@pytest.mark.parametrize("folder", RESULTS, ids=lambda folder: f"{folder.parent.name}-{folder.name}")
def test_a_saved_result_still_verifies(folder):
    """This also holds the resamples still, since `verify` draws them again."""
    if folder == SAMPLES / "bench":
        with pytest.raises(unwash.InputError, match="no certificates"):
            unwash.verify(folder, SAMPLES / "table.csv")
    elif folder == ON_THE_OLD_VIOLATION:
        with pytest.raises(
            unwash.InputError, match=r"says nothing against it.*violation score of 0\.2\.0.*Run it again"
        ):
            unwash.verify(folder, SAMPLES / "table.csv")
    else:
        assert unwash.verify(folder, SAMPLES / "table.csv").faults == []


@pytest.mark.parametrize(
    "name",
    [
        "collinear-under-a-cap",
        "clocks-under-a-cap",
        "hidden-sheet",
        "empty-cell-numpy-2.4",
        "empty-cell-numpy-2.5",
        "frame-pandas-2.2",
        "frame-single-precision",
    ],
)
def test_what_the_first_release_worked_out_in_another_way_still_verifies(name):
    assert unwash.verify(SAMPLES / name, *(SAMPLES / name).glob("table.*")).faults == []


@pytest.mark.parametrize(
    ("folder", "rule"),
    [
        ("format1/misread", "1939- below all the others"),
        ("format1/sparse-first-rows", "may begin with a sparse row"),
        ("read_otherwise/unknown-group", "Unknown and its like are no group"),
        ("read_otherwise/code", "a code such as -999 in a feature is missing"),
        ("read_otherwise/rare-n", "a row is a person if"),
        ("read_otherwise/weighted", "the weight that a file declares"),
    ],
)
def test_a_result_on_a_table_that_is_now_read_otherwise_opens_but_is_neither_true_nor_false(folder, rule):
    folder = SAMPLES.parent / folder
    assert_nothing_is_lost(folder)
    with pytest.raises(unwash.InputError, match=f"now read otherwise.*{rule}.*Run it again"):
        unwash.verify(folder, *folder.glob("table.*"))


def test_a_question_that_a_release_did_not_ask_is_taken_as_answered():
    folder = SAMPLES.with_name("read_otherwise") / "not-asked"
    assert unwash.verify(folder, folder / "table.csv").faults == []
    assert len(unwash.inspect(folder / "table.csv", "approved", sensitive_features="sex").faults) == 3


def test_rows_that_a_release_left_out_for_another_reason_are_no_fault():
    folder = SAMPLES.with_name("read_otherwise") / "counted-otherwise"
    outcome = unwash.verify(folder, folder / "table.csv")
    assert outcome.faults == [] and "input.left_out_rows" in str(outcome.unchecked)


def test_a_false_figure_is_found_although_a_safe_reading_now_applies():
    shutil.copytree(SAMPLES.with_name("read_otherwise") / "code", "out")
    content = json.loads(Path("out/result.json").read_text())
    Path("out/result.json").write_text(json.dumps(content | {"black_box_gap": 0.001}))
    assert "black_box_gap" in unwash.verify("out", "out/table.csv").faults[0]


@pytest.mark.parametrize("number", [1, 2, 3])
def test_a_code_with_decimals_is_missing_in_single_precision(number):
    rule = {"columns": [{"column": "age", "type": "number", "missing": ["-9.9"]}]}
    table = pd.DataFrame({"age": [-9.9, 20], "work": "Private"}).astype({"age": "float32"})
    assert model_from(BY_HAND | {"format": number, "encoding": rule}).predict(table).tolist() == [1, 0]


def test_an_earlier_model_still_reads_times_in_utc_and_a_new_one_by_their_clock():
    rule = {"columns": [{"column": "day", "type": "date"}]}
    model = {"kind": "logistic", "intercept": 0.01, "terms": [{"column": "day", "weight": 1}], "encoding": rule}
    typed = pd.DataFrame({"day": [pd.Timestamp("1970-01-01", tz="Europe/Paris")]})
    for table in (typed, typed.astype(str)):
        assert [model_from(model | {"format": number}).predict(table)[0] for number in (2, 3)] == [0, 1]


@pytest.mark.parametrize("name", ["cp1252", "utf-16", "workbook"])
def test_a_result_from_another_kind_of_file_verifies_and_predicts_as_it_did(name):
    (table,) = (SAMPLES / name).glob("table.*")
    assert unwash.verify(SAMPLES / name, table).faults == []
    predicted = unwash.load_result(SAMPLES / name).honest.model.predict(table)
    assert "".join(map(str, predicted)) == (SAMPLES / name / "predicted.txt").read_text()


def test_a_result_of_format_1_has_the_newer_attributes_but_may_not_hold_them():
    result = unwash.load_result(SAMPLES / "robustness")
    assert (result.detector, result.honest.score, result.remedy) == (result.divergence, result.honest.kl, None)
    assert "understates" in str(unwash.verify(SAMPLES / "robustness", SAMPLES / "table.csv").unchecked)
    shutil.copytree(SAMPLES / "robustness", "copy")
    content = json.loads(Path("copy/result.json").read_text())
    Path("copy/result.json").write_text(json.dumps(content | {"detector": "violation"}))
    with pytest.raises(unwash.InputError, match="fields of format 2"):
        unwash.load_result("copy")


def test_saved_models_of_every_kind_still_predict_the_same():
    table = pd.read_csv(SAMPLES / "table.csv")
    runs = [run for folder in RESULTS if folder.name == "bench" for run in unwash.load_result(folder).runs]
    assert {run.model.kind for run in runs} == {"logistic", "tree", "rule-list", "scorecard", "mixture"}
    for run in runs:
        agreement = 1 - (run.model.chance_of_positive(table) - table["approved"]).abs().mean()
        assert agreement == pytest.approx(run.fidelity, abs=1e-12)
        run.model.save("model.json")
        assert unwash.load_model("model.json") == run.model


def test_a_model_written_by_hand():
    rows = pd.DataFrame({"age": [30, 30, None, None, 32], "work": ["Private", "State", "private ", None, "State"]})
    assert model_from(BY_HAND).predict(rows).tolist() == [1, 0, 1, 0, 1]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (BY_HAND | {"kind": "forest"}, "forest"),
        (BY_HAND | {"format": 4}, "newer"),
        (BY_HAND | {"terms": [{"column": "age", "weight": 1, "power": 2}]}, "power"),
        (BY_HAND | {"intercept": "1"}, "intercept"),
        (
            {
                "format": 1,
                "kind": "mixture",
                "members": [{"weight": 0.5, "model": {"kind": "tree", "root": {"predict": 1}}}],
            },
            "sum to 1",
        ),
        ('{"format": 1, "kind": "logistic", "intercept": NaN, "terms": []}', "NaN"),
        ('{"format": 1, "format": 1}', "repeated"),
        ("[" * 100_000, "not valid JSON"),
        ("[]", "no format number"),
    ],
    ids=lambda value: value[:12] if isinstance(value, str) else "",
)
def test_a_reader_refuses_what_it_does_not_know(content, message):
    with pytest.raises(unwash.InputError, match=message):
        model_from(content)
