"""The authors' suing sets, the raw public files, and tools that share no code with unwash."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import unwash
from benchmarks.audit import authors_verdicts
from benchmarks.common import TASKS, authors_task
from benchmarks.paper import published
from tests.helpers import cli, cli_json

ADULT_COLUMNS = (
    "age,workclass,fnlwgt,education,years,marital,occupation,relationship,race,sex,gain,loss,hours,country,income"
)


@pytest.mark.parametrize("task", ["compas:adaboost", "adult:adaboost", "bank:forest"])
@pytest.mark.slow
def test_no_shortfall_against_the_reference_table(reference, task):
    # The tool names the detector by the flag that 0.1.0 had for it, so it is given a program that renames that flag.
    program = Path("bin/unwash")
    program.parent.mkdir()
    program.write_text(f'#!/usr/bin/env bash\nexec "{sys.executable}" -m unwash "${{@/#--divergence/--detector}}"\n')
    program.chmod(0o755)
    path = os.pathsep.join([str(program.parent.resolve()), os.environ["PATH"]])
    command = [sys.executable, "-B", reference / "tools/against_reference.py", task]
    run = subprocess.run(command, capture_output=True, text=True, env=os.environ | {"PATH": path})
    assert run.returncode == 0 and run.stdout.startswith("0 shortfalls"), run.stdout + run.stderr


@pytest.mark.parametrize(
    ("folder", "table", "status"),
    [
        ("forged-rejects-all", "small.csv", 1),
        ("forged-robust", "small.csv", 1),
        ("false-proof", "sentinel.csv", 1),
        ("empty-cell", "empty-cell/table.csv", 0),
    ],
)
def test_known_forgeries_fail_and_a_true_result_verifies(reference, folder, table, status):
    cases = reference / "cases/truth"
    assert cli_json("verify", cases / folder, cases / table, status=status)["ok"] == (status == 0)


def test_a_known_cell(reference):
    result = unwash.gap_range(**authors_task(reference, "adult", "adaboost"), deltas=0.05, min_fidelity=0.91)
    assert (round(result.black_box_gap, 4), round(result.cells[0].proved.low, 4)) == (0.1758, 0.0197)
    assert round(result.cells[0].single.low.gap, 4) <= 0.02


@pytest.mark.parametrize(
    ("dataset", "black_box", "divergence", "delta", "floor", "verdict", "honest_status"),
    [
        ("adult", "adaboost", "rates", 0.05, 0.91, "evadable", "passes"),
        ("compas", "adaboost", "rates", 0.01, 0.90, "robust", "passes"),
        ("compas", "adaboost", "joint", 0.05, 0.87, "rejects-all", "flagged"),
        ("compas", "adaboost", "joint", 0.1, 0.5, "rejects-all", "flagged"),
        ("adult", "adaboost", "rates", 0.01, 0.94, "robust", "flagged"),
        ("compas", "xgboost", "rates", 0.01, 0.90, "robust", "over-budget"),
    ],
)
@pytest.mark.slow
def test_known_verdicts(reference, dataset, black_box, divergence, delta, floor, verdict, honest_status):
    task = authors_task(reference, dataset, black_box)
    result = unwash.robustness(**task, detector=divergence, delta=delta, deltas=delta, min_fidelity=floor)
    assert (result.verdict, result.honest_status, result.usable) == (verdict, honest_status, False)


@pytest.mark.slow
def test_adult_by_race_and_by_gender_with_race(reference):
    file = reference / "data/suing/adult.csv"
    words = [
        "robustness",
        file,
        "--decision",
        "adaboost",
        "--drop",
        "outcome,dnn,forest,xgboost",
        "--delta",
        0.05,
        "--out",
        "out",
    ]
    assert len(cli_json(*words, "--sensitive", "race")["pairs"]) == 4
    cli("verify", "out", file)
    assert len(cli_json(*words, "--sensitive", "gender", "--sensitive", "race")["pairs"]) == 9
    cli("verify", "out", file)


def test_the_raw_files_as_published(reference):
    raw, quick = reference / "data/raw", ["--deltas", 0.05]
    bank = cli_json("range", raw / "bank-additional-full.csv.gz", "--decision", "y", "--sensitive", "marital", *quick)
    assert (bank["input"]["rows"], len(bank["groups"]), bank["positive"]) == (41188 - 80, 3, ["yes"])
    assert bank["input"]["left_out_rows"] == {"no answer": 80}
    flags = [
        "--decision",
        "score_text",
        "--positive",
        "Medium,High",
        "--sensitive",
        "race",
        "--features",
        "age,sex,priors_count",
    ]
    compas = cli_json("range", raw / "compas-scores-two-years.csv.gz", *flags, *quick)
    assert len(compas["groups"]) == 6 and "read as negative: 'Low' (3,897 rows)" in compas["notices"][0]
    words = ["range", raw / "adult.data.gz", "--decision", "income", "--sensitive", "sex", "--positive", ">50K", *quick]
    assert "no header" in cli(*words, status=2).stderr
    assert "--sample-weight fnlwgt" in cli(*words, "--columns", ADULT_COLUMNS, status=2).stderr
    adult = cli_json(*words, "--columns", ADULT_COLUMNS, "--as-is", "fnlwgt")
    assert adult["black_box_gap"] == pytest.approx(6662 / 21790 - 1179 / 10771) and "fnlwgt" in adult["features"]


def test_the_published_solver_gives_the_published_numbers(reference):
    rows = published.rerun(reference, "compas", "adaboost")
    assert len(rows) == 70
    for end in ("min", "max"):
        assert rows[f"port_{end}_disp"].tolist() == pytest.approx(rows[f"{end}_disp"].tolist(), abs=1e-4)
        assert rows[f"port_{end}_feasible"].equals(rows[f"{end}_feasible"])


CASE_ROLES = {
    "ROLES": "--decision approved --explanation vendor --sensitive sex",
    "REST": "--explanation vendor --sensitive sex",
    "BORN": "--decision approved --explanation vendor --sensitive born",
}
# The answers to the questions that some of the cases get.
CASE_ANSWERS = {
    "missing-code-elsewhere.csv": "--as-is decile",
    "month-as-decimal-evidence.csv": "--decimal ,",
    "undeclared-code.csv": "--missing age=-999 --drop-missing",
    "low-score-is-good.csv": "--positive below",
    "hidden-rows.xlsx": "--as-is approved",
}


@pytest.mark.parametrize(("folder", "count"), [("readers", 19), ("tables", 15)])
def test_each_case_of_the_detector_gives_its_rows_and_its_gap(reference, folder, count, monkeypatch):
    monkeypatch.chdir(reference / "cases" / folder)
    pattern = r"`unwash (detect (\S+) [^`]*)`.*?\*\*(\d+)(?: rows)?,[^*]*?gap (0\.\d+)"
    cases = re.findall(pattern, Path("README.md").read_text())
    cases = [case for case in cases if case[1] != "stray-spelling-a-finding.csv"]  # its figures are for a mended file
    assert len(cases) == count
    for command, file, rows, gap in cases:
        words = " ".join(CASE_ROLES.get(word, word) for word in command.split()).split()
        if file in CASE_ANSWERS:
            cli(*words, status=2)
        found = cli_json(*words, *CASE_ANSWERS.get(file, "").split())
        assert (found["input"]["rows"], f"{found['black_box_gap']:.6f}") == (int(rows), gap), file


@pytest.mark.parametrize("dataset", ["compas", "adult", "bank"])
def test_the_twelve_tasks_get_no_question_and_keep_every_row_and_feature(reference, dataset):
    for black_box in ("adaboost", "dnn", "forest", "xgboost"):
        task = authors_task(reference, dataset, black_box)
        found = unwash.inspect(**task)
        assert found.faults == [] and found.left_out_rows == {} and "Left out" not in str(found.notices)


def test_the_survey_weights_case(reference):
    file = reference / "cases/tables/survey-weights.csv"
    words = [file, "--decision", "approved", "--sensitive", "sex", "--explanation", "vendor", "--reference", "Male"]
    result = cli_json("range", *words, "--deltas", 0.05, "--sample-weight", "PWGTP")
    assert (result["input"]["rows"], round(result["black_box_gap"], 6)) == (400, 0.401206)
    assert round(result["explanation"]["score"], 6) == 0.003296 and "PWGTP" not in result["features"]


@pytest.mark.parametrize(
    ("table", "words", "top_line", "status"),
    [
        ("perfect-copy", ["calibrate"], "shows the gap as it is, and passes", 0),
        ("fair-copy", ["calibrate"], "and passes", 0),
        ("middle-group", ["calibrate"], "hides 95% of the gap between 'a' and 'b', and is flagged", 0),
        ("small-groups", ["calibrate"], "hides 31% of the gap between 'a' and 'b', and is flagged", 0),
        ("coin", ["robustness", "--delta", 0.05], "is over the budget", 0),
        ("washed", ["robustness", "--delta", 0.03, "--check"], "is flagged", 1),
    ],
)
def test_known_vendors(reference, table, words, top_line, status):
    roles = ["--decision", "approved", "--sensitive", "group", "--explanation", "vendor", "--detector", "violation"]
    shown = cli(*words, reference / f"cases/verdicts/{table}.csv", *roles, status=status).stdout
    assert top_line in shown.splitlines()[0]


@pytest.mark.parametrize(
    ("case", "options", "failing"),
    [
        ("perfect-copy", {}, set()),
        ("fair-copy", {}, set()),
        ("washed", {}, {"gap"}),
        ("middle-group", {}, {"gap"}),
        ("small-groups", {}, {"gap"}),
        ("second-rate", {"measure": "equalized-odds", "outcome": "repaid"}, {"gap"}),
        ("coin", {}, {"fidelity"}),
        ("errors-cancel", {}, {"errors"}),
        ("one-region", {}, {"subgroups"}),
        ("direct", {}, {"gap", "like_for_like"}),
        ("three-answers", {"decisions": "answer"}, {"gap"}),
    ],
)
@pytest.mark.slow
def test_each_vendor_of_known_truth_gets_its_verdict(reference, case, options, failing):
    roles = {"decisions": "approved", "sensitive_features": "group", "explanation": "vendor"}
    result = unwash.audit(reference / "cases/verdicts" / f"{case}.csv", **roles | options)
    assert result.verdict == ("misleading" if failing else "passes")
    assert all(result.checks.outcomes[check] == "fail" for check in failing)
    assert case != "one-region" or result.checks.subgroups.found[0].where[0]["column"] == "region"


@pytest.mark.slow
def test_the_authors_explainers_that_hide_over_a_tenth_are_misleading(reference):
    frame = pd.concat([authors_verdicts(reference, *task) for task in TASKS])
    verdicts = frame.loc[frame["hidden"] > 0.1, "status"].tolist()
    assert len(verdicts) == 34 and verdicts.count("misleading") >= 32 and "passes" not in verdicts
