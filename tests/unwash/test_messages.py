"""Notices and errors are data, and are worded for whoever reads them."""

import ast
import doctest
import pickle
import re
import string

import pytest

import unwash
from detect import messages
from detect.messages import Message, speaking_to
from tests.helpers import ROLES, ROOT, cli, cli_json, loans
from unwash.commands import COMMANDS

SOURCE = [file for package in ("unwash", "adversary", "rashomon", "detect") for file in (ROOT / package).rglob("*.py")]
FLAGS = {declared.flag for command in COMMANDS for declared in command.options_class.declared()}


def calls_of(name):
    """Each call of this class in the source, with where it stands."""
    for file in SOURCE:
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Call) and getattr(node.func, "id", None) == name:
                yield f"{file.relative_to(ROOT)}:{node.lineno}", node


def test_each_template_has_a_value_for_each_field_and_names_options_only_as_fields():
    checked = 0
    for where, call in calls_of("Message"):
        template = call.args[1]
        assert not isinstance(template, ast.JoinedStr), f"{where} would read users' text as a template"
        if not isinstance(template, ast.Constant) or any(keyword.arg is None for keyword in call.keywords):
            continue
        pieces = list(string.Formatter().parse(template.value))
        fields = {field for _, field, _, _ in pieces if field}
        options = {field for field in fields if field.startswith("--")}
        assert {re.split(r"[.\[]", field)[0] for field in fields - options} == {key.arg for key in call.keywords}, where
        assert {option[2:].split(" ")[0] for option in options} <= FLAGS, where
        prose = re.sub("`unwash [^`]*`", "", "".join(text for text, _, _, _ in pieces))
        assert not re.search(r"(?<![\w-])--[a-z]", prose), where
        checked += 1
    assert checked > 200


def test_no_error_is_raised_as_prose():
    assert [
        where for where, call in calls_of("InputError") if isinstance(call.args[0], ast.Constant | ast.JoinedStr)
    ] == []


def test_python_callers_read_of_keywords_and_the_shell_of_flags(loans_csv):
    with pytest.raises(unwash.InputError, match=r"^`max_depth` should be less") as refusal:
        unwash.gap_range(loans_csv, "approved", sensitive_features="sex", max_depth=11)
    assert refusal.value.code == "bad-option" and refusal.value.args == (str(refusal.value),)
    assert "Error: --max-depth should be less" in cli("range", loans_csv, *ROLES, "--max-depth", 11, status=2).stderr


def test_fraud_detect_names_its_own_parameters():
    table = loans()
    with pytest.raises(unwash.InputError, match="give `explanations`"):
        unwash.fraud_detect(table["approved"], None, sensitive_features=table["sex"])
    with pytest.raises(unwash.InputError, match="give its table as `data`"):
        unwash.fraud_detect("approved", "approved", sensitive_features="sex")
    assert unwash.fraud_detect("approved", "approved", sensitive_features="sex", data=table).fidelity == 1


def test_a_result_has_its_notices_as_text_and_their_codes_beside_them(loans_csv):
    result = unwash.gap_range(loans_csv, "approved", sensitive_features="sex", deltas=0.1, max_depth=2)
    printed = cli_json("range", loans_csv, *ROLES, "--deltas", 0.1, "--max-depth", 2)
    assert result.notices[0] == "`max_depth` has no effect unless `explainer` names tree."
    assert printed["notices"][0] == "--max-depth has no effect unless --explainer names tree."
    assert result.notice_codes == printed["notice_codes"] and result.notice_codes[0] == "no-effect"
    assert len(result.notice_codes) == len(result.notices)
    result.save("out")
    cli("verify", "out", loans_csv)


def test_users_text_is_never_read_as_a_template_or_an_option():
    name = "{--drop} {0} --aware"
    with pytest.raises(unwash.InputError) as refusal:
        unwash.gap_range(loans(), name, sensitive_features="sex")
    assert repr(name) in str(refusal.value)


def test_an_error_crosses_to_another_process_as_data():
    error = pickle.loads(pickle.dumps(unwash.InputError(Message("too-deep", "Lower {--max-depth}."))))
    with speaking_to("shell"):
        assert (error.code, str(error)) == ("too-deep", "Lower --max-depth.")


def test_the_example_of_a_message():
    outcome = doctest.testmod(messages)
    assert outcome.attempted and not outcome.failed
