"""Forgeries that are consistent in themselves, so that only the arithmetic or the evidence gives them away."""

import json
import re
from pathlib import Path

import pytest

import unwash
from tests.helpers import cli, loans, save_bare
from unwash.storage.saving import as_file

TABLE = {"X": "loans.csv", "decisions": "approved", "sensitive_features": "sex"}


def faults(content, table="loans.csv"):
    Path("out/result.json").write_text(json.dumps(content))
    return " ".join(unwash.verify("out", table).faults)


def saved(result):
    return json.loads(Path(save_bare(result, "out"), "result.json").read_text())


@pytest.mark.parametrize("tiny", [5e-324, 1e-323, 2e-320, 1e-310])
def test_multipliers_that_underflow_prove_nothing(loans_csv, tiny):
    content = saved(unwash.gap_range(**TABLE, deltas=0.2, min_fidelity=0.75))
    (cell,) = content["cells"]
    empty = cell["certificates"]["low"] | {"gap_weights": [0, 0], "fidelity_multiplier": 2 * tiny, "value": tiny}
    empty["kl"][0]["multiplier"] = tiny
    cell |= dict.fromkeys(("proved", "proved_on_features", "mixture", "single")) | {"status": "empty"}
    cell |= {"certificates": {"empty": empty}, "feature_certificates": {"empty": empty}}
    assert "does not prove the cell empty" in faults(content)


def test_an_attack_cannot_be_disowned_while_its_model_is_in_the_folder(loans_csv):
    content = saved(unwash.robustness(**TABLE, delta=0.2, deltas=0.2, min_fidelity=0.7))
    assert content["verdict"] == "evadable"
    content["cells"][0] |= {"mixture": None, "single": None, "status": "unknown"}
    content |= {"attack": None, "verdict": "undecided"}
    del content["confusion"]["attack"]
    assert "cells[0].single.fairest is bettered by another explainer" in faults(content)


def test_a_cell_is_judged_by_the_limits_of_the_settings(loans_csv):
    content = saved(unwash.robustness(**TABLE, delta=0.2, deltas=0.2, tolerance=0))
    assert content["honest_status"] == "passes"
    content["cells"][0]["min_fidelity"] += 1e-12
    found = faults(content | {"honest_status": "over-budget"})
    assert "cells[0].min_fidelity is given as" in found and "honest_status is given as" in found


def test_a_result_from_python_holds_to_its_features_and_their_encoding():
    table = loans()
    result = unwash.gap_range(table[["ratio"]], table["approved"], sensitive_features=table["sex"], deltas=0.1)
    content = saved(result)
    assert faults(content, table) == ""
    assert faults(content | {"settings": content["settings"] | {"features": ["ratio", "income"]}}, table)

    text = json.dumps(content)
    for file in list(Path("out/models").iterdir()):
        model = json.loads(file.read_text())
        model["encoding"]["columns"][0]["missing"] = ["0.5"]
        name, edited = as_file(model)
        Path("out", name).write_bytes(edited)
        text = text.replace(f"models/{file.name}", name)
        file.unlink()
    assert "does not read the features that the settings give" in faults(json.loads(text), table)


def test_held_out_figures_that_were_removed_are_said_to_be_absent(loans_csv):
    content = saved(unwash.robustness(**TABLE, delta=0.2, deltas=0.2, holdout=loans_csv))
    assert faults(content | {"holdout": None, "durable": content["durable"] | {"holdout": None}}) == ""
    assert "no held-out figures to check" in cli("verify", "out", loans_csv, "--holdout", loans_csv).stdout


def test_the_words_and_figures_of_the_report_must_match(loans_csv):
    unwash.robustness(**TABLE, delta=0.2, deltas=0.2, min_fidelity=0.7).save("out")
    report = Path("out/report.html")
    page = report.read_text()
    for edited in (
        page.replace("can be evaded", "is robust"),
        re.sub(r"(<td[^>]*>)0\.\d", r"\g<1>0.99", page, count=1),
        page.replace("</svg>", "<text>robust</text></svg>", 1),
        page.replace("</svg>", " " * 3 * len(page) + "</svg>", 1) + "<h1>robust</h1>",
    ):
        report.write_text(edited)
        assert unwash.verify("out", loans_csv).faults == ["report.html does not say what result.json says"]
    report.write_bytes(page.replace("\n", "\r\n").encode())
    assert unwash.verify("out", loans_csv).ok


def test_a_report_beside_a_result_that_has_none_is_listed(loans_csv):
    saved(unwash.fairwash(**TABLE, max_gap=0.2))
    Path("out/report.html").write_text("robust")
    assert "'report.html': no part of the result" in unwash.verify("out", loans_csv).unchecked


def test_a_proof_under_a_cap_is_stated_with_its_small_print(loans_csv):
    shown = cli("robustness", loans_csv, "--decision", "approved", "--sensitive", "sex", "--delta", 0.2,
                "--max-log-loss", 0.01, "--out", "out").stdout  # fmt: skip
    claim = "It is proved that no logistic model whose margins have a root mean square of at most 1,000,000"
    assert claim in shown and claim in Path("out/report.html").read_text()
