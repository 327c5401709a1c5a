"""No flag is ignored or overridden in silence."""

import pytest

import unwash
from tests.helpers import ROLES, cli, cli_json, loans

RANGE = "range t.csv --deltas 0.1 --drop vendor,score"
DETECT = "detect t.csv --explanation vendor"
BENCH = "bench t.csv --deltas 0.1 --strategy honest --jobs 1"


@pytest.fixture(autouse=True)
def table(_own_folders):
    table = loans().assign(vendor=lambda table: table["income"] > 3e4, score=lambda table: table["income"].rank() / 401)
    table["approved"] = table["approved"].map({0: "no", 1: "yes"})
    table.to_csv("t.csv", index=False)
    table.to_excel("t.xlsx", index=False)
    return table


@pytest.mark.parametrize(
    ("command", "flag"),
    [
        (f"{RANGE} --loss log --min-fidelity 0.75", "--loss"),
        (f"{RANGE} --loss zero-one --max-log-loss 0.5", "--loss"),
        (f"{RANGE} --explanation-cutoff 0.5", "--explanation-cutoff"),
        (f"{RANGE} --explanation-positive 1", "--explanation-positive"),
        (f"{RANGE} --categorical vendor", "--categorical"),
        (f"{RANGE} --aware --drop sex", "--drop"),
        ("detect t.csv --explanation score --cutoff 0.3 --explanation-cutoff 0.5", "--cutoff"),
        ("detect t.xlsx --explanation vendor --separator ;", "--separator"),
        (f"{DETECT} --date-order day-first", "--date-order"),
        (f"{DETECT} --detector violation --smoothing 1", "--smoothing"),
        (f"{BENCH} --seed 1 --seeds 2", "--seed"),
        ("bench --list --timeout 5", "--timeout"),
    ],
)
def test_a_flag_with_no_effect_is_named(command, flag):
    assert f"Note: {flag} has no effect" in cli(*command.split(), *ROLES).stderr


@pytest.mark.parametrize(
    ("command", "flag"),
    [
        (f"{DETECT} --delta 0.001 --delta 5 --check", "--delta"),
        (f"{DETECT} --detector joint --detector violation", "--detector"),
        (f"{RANGE} --out a --out=b", "--out"),
    ],
)
def test_a_repeated_flag_that_takes_one_value_is_named(command, flag):
    assert f"Note: {flag} is given 2 times" in cli(*command.split(), *ROLES).stderr


def test_flags_that_all_count_get_no_such_note():
    errors = cli(*RANGE.split(), *ROLES, "--deltas", 0.2, "--tolerance", 0.1, "--loss", "log").stderr
    assert "no effect" not in errors and "is given" not in errors


def test_held_out_decisions_are_read_as_the_suing_sets_were():
    words = ["robustness", "t.csv", *ROLES, "--delta", 0.1, "--explanation", "score", "--cutoff", 0.5]
    result = cli_json(*words, "--holdout", "t.csv")
    assert result["holdout"]["black_box_gap"] == result["black_box_gap"]
    assert result["holdout"]["fidelity"] == result["attack"]["fidelity"]


def test_two_series_of_one_name_are_both_checked_for_gaps(table):
    decisions = (table["approved"] == "yes").astype(float).mask(table.index < 20).rename("x")
    columns, groups = (decisions, table["vendor"].rename("x")), table["sex"]
    with pytest.raises(unwash.InputError, match="missing in 20 rows"):
        unwash.fraud_detect(*columns, sensitive_features=groups)
    result = unwash.fraud_detect(*columns, sensitive_features=groups, drop_missing=True)
    assert (result.input.rows, result.fidelity) == (380, (decisions == table["vendor"])[20:].mean())
