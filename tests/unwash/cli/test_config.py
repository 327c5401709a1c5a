from pathlib import Path

import pytest

from tests.helpers import ROLES, cli, cli_json

CONFIG = """
decision = "approved"
sensitive = "sex"
min_fidelity = 0.8
drop = ["job"]
aware = true
delta = 0.3

[range]
deltas = [0.1, 0.2]
"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_a_config_gives_what_its_flags_would(loans_csv, encoding):
    Path("a.toml").write_text(CONFIG, encoding=encoding, newline="\r\n")
    typed = ["--min-fidelity", 0.8, "--drop", "job", "--aware"]
    assert cli_json("range", loans_csv, "--config", "a.toml") == cli_json(
        "range", loans_csv, *ROLES, *typed, "--deltas", "0.1,0.2"
    )
    assert cli_json("range", loans_csv, "--deltas", 0.5, "--config", "a.toml")["settings"]["deltas"] == [0.5]
    assert cli_json("range", loans_csv, "--config", "a.toml", "--tolerance", 0.1)["settings"]["min_fidelity"] == []
    assert cli_json("detect", loans_csv, "--config", "a.toml", "--explanation", "approved")["delta"] == 0.3


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('decison = "a"', "Did you mean `decision`"),
        ("decision = approved", "not valid TOML"),
        ("[range]\ndelta = 1", "under [range]"),
        ('decision = ["a", "b"]', "takes one value"),
        ("drop = {a = 1}", "a value or a list"),
        ("min-fidelity = 1\nmin_fidelity = 1", "twice"),
        ('seed = "x"', "--seed"),
        ("#" * 1_000_001, "too many characters"),
    ],
    ids=lambda text: text[:20],
)
def test_a_faulty_config_is_named(loans_csv, text, message):
    Path("a.toml").write_text(text)
    assert message in cli("range", loans_csv, *ROLES, "--config", "a.toml", status=2).stderr


def test_quiet_keeps_the_result_its_notices_and_errors(loans_csv):
    run = cli("range", loans_csv, *ROLES, "--deltas", 0.1, "--min-fidelity", 0.1, "--quiet", "--json")
    assert run.stderr == "" and "constant explainer" in run.stdout
    assert "Error" in cli("range", "gone.csv", *ROLES, "--quiet", status=2).stderr
