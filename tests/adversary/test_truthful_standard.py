"""Thresholds that spare truthful explainers in place of plain ones."""

import json
import shlex
from pathlib import Path

import numpy as np
import pytest

import unwash
from adversary.audit.calibration import ON_OTHER_ROWS
from adversary.audit.comparison_search import prepare_audit, under_truthful_standard
from benchmarks.explain import SIX_GROUPS, made_up_table
from rashomon import Budget, Search, SearchOptions
from tests.helpers import ROLES, cli, cli_json, loans, read, save_bare, survey

OPTIONS = {"sensitive_features": "sex", "detector": "violation", "explainer": "logistic"}


def test_it_lets_less_through_and_spares_what_explain_fits():
    table = loans(3000)
    plain, truthful = (unwash.calibrate(table, "approved", standard=name, **OPTIONS) for name in ("plain", "truthful"))
    (trial,) = truthful.detectors
    assert trial.hidden_proved < plain.detectors[0].hidden_proved / 2
    assert plain.truthful_standard is None and truthful.if_truthful is None
    assert abs(truthful.honest_by_kind["logistic"].hidden) <= 0.02 < plain.honest.hidden
    assert unwash.verify(save_bare(truthful, "out"), table).faults == []

    model = unwash.explain(table, "approved", sensitive_features="sex").explainer.model
    others = [loans(3000, seed) for seed in range(1, 41)]
    scores = [
        unwash.fraud_detect(
            rows["approved"], model.predict(rows), sensitive_features=rows["sex"], detector="violation"
        ).score
        for rows in others
    ]
    assert np.mean(np.array(scores) > trial.delta) <= 0.05


def test_however_large_the_table_an_explainer_may_hide_its_allowance():
    result = unwash.calibrate(
        loans(3000), "approved", standard="truthful", max_hidden=0.1, max_false_alarms=1, **OPTIONS
    )
    assert result.detectors[0].delta == pytest.approx(0.1 * result.black_box_gap, rel=0.01)


@pytest.mark.parametrize("weight", [None, "share"])
def test_on_other_rows_it_errs_as_often_as_a_plain_fit_and_keeps_its_gap(weight):
    suing = read(survey(2000), features="income,ratio,job", aware=True, sample_weight=weight)[0].suing
    search = Search(suing, SearchOptions())
    plain = prepare_audit(search, ["logistic"], Budget(), 0.5, 0.05)
    setup = under_truthful_standard(search, plain, 0.02)
    calibration = setup.calibration(suing.detector)
    here, there, of_plain = calibration.honest["logistic"], calibration.honest[ON_OTHER_ROWS], plain.honest.counts
    errors = [counts[0, :, 0, 1] + counts[0, :, 1, 0] for counts in (here, there, of_plain)]
    assert errors[1] == pytest.approx(np.maximum(errors[0], errors[2])) and errors[1].sum() > errors[0].sum()
    assert there.sum(-1) == pytest.approx(here.sum(-1)) and there.sum(-2) == pytest.approx(here.sum(-2))
    assert calibration.rows[ON_OTHER_ROWS].sum() == pytest.approx(2000)


def test_where_no_test_is_usable_the_default_run_gives_a_command_that_works():
    loans(1500).to_csv("t.csv", index=False)
    words = ["t.csv", *ROLES, "--explainer", "logistic", "--hide", 0.3]
    output = cli("calibrate", *words, "--out", "out").stdout
    content = json.loads(Path("out/result.json").read_text())
    asked_for = cli_json("calibrate", *words, "--standard", "truthful", "--out", "asked")
    assert content["recommended"] is None and content["if_truthful"]["recommended"] == "violation"
    assert content["if_truthful"]["detectors"] == asked_for["detectors"]
    delta = asked_for["detectors"][2]["delta"]
    assert f"With --standard truthful, the violation test is usable at delta {delta:g}" in output
    cli("verify", "out", "t.csv")

    verdict = cli_json(*shlex.split(output.splitlines()[-1])[1:], "--out", "verdict")
    assert verdict["usable"] and verdict["settings"]["standard"] == "truthful"
    cli("verify", "verdict", "t.csv")

    content["if_truthful"]["settings"]["hide"] = 0.9
    Path("out/result.json").write_text(json.dumps(content))
    assert "not the same calibration" in cli("verify", "out", "t.csv", status=1).stdout


def test_a_direct_use_of_the_group_is_judged_by_explainers_that_see_it():
    table = loans(1500)
    result = unwash.calibrate(table, "approved", hide=0.3, **OPTIONS)
    assert not result.settings.aware and result.if_truthful.settings.aware and "sex" in result.if_truthful.features
    assert "made-aware" in result.if_truthful.notice_codes and "made-aware" not in result.notice_codes
    result.save("out")
    assert unwash.load_result("out") == result and unwash.verify("out", table).faults == []
    verdict = unwash.robustness(table, "approved", delta=0.1, deltas=0.1, standard="truthful", **OPTIONS)
    assert verdict.settings.aware and verdict.truthful_standard.outside_bands == []


def test_a_table_that_is_unfit_for_the_truthful_standard_keeps_its_plain_calibration():
    table = loans(1500)
    X = table[["income", "ratio"]].rename(columns={"ratio": "Sex"})
    result = unwash.calibrate(X, table["approved"], hide=0.3, **OPTIONS | {"sensitive_features": table["sex"]})
    assert result.if_truthful is None and result.detectors[0].delta > 0
    assert "has the same name" in result.notices_with("truthful-not-tried")[0]


def test_where_no_truthful_explainer_is_found_the_closest_is_spared_and_that_is_said():
    task = made_up_table(0, SIX_GROUPS, 3)
    result = unwash.calibrate(**task, standard="truthful", detector="violation", explainer="logistic")
    assert result.truthful_standard.outside_bands == ["logistic"]
    assert "No truthful logistic model was found here" in result._repr_html_()


def test_a_band_without_the_standard_gets_a_notice():
    result = unwash.robustness(loans(), "approved", delta=0.1, deltas=0.1, max_hidden=0.1, **OPTIONS)
    assert "`max_hidden` has no effect unless `standard` is truthful." in result.notices
