import io
import json
from pathlib import Path
from xml.etree import ElementTree

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import unwash
from tests.helpers import ROLES, cli, cli_json, loans, margins, tree_of


def test_range_writes_what_python_gives_and_predict_applies_its_models(loans_csv):
    shown = cli("range", loans_csv, *ROLES, "--deltas", "0.02,0.2", "--deltas", 0.1, "--out", "out").stdout
    assert all(
        part in shown for part in ("Positive decision: '1'", "Reference group", "'income', 'ratio', 'job'", "At delta")
    )
    assert {"result.json", "ranges.csv", "ranges.png", "ranges.svg", "report.html"} <= set(tree_of("out"))
    assert f"The page to send is {Path('out/report.html')}" in shown
    table, saved = loans(), unwash.load_result("out")
    direct = unwash.gap_range(
        table.drop(columns=["sex", "approved"]),
        table["approved"],
        sensitive_features=table["sex"],
        deltas=[0.02, 0.1, 0.2],
    )
    assert saved.cells == direct.cells
    written = pd.read_csv("out/ranges.csv")
    pd.testing.assert_frame_equal(written, direct.to_frame()[written.columns])

    cell = json.loads(Path("out/result.json").read_text())["cells"][0]
    single, mixture = (Path("out") / cell[kind]["low"]["model"] for kind in ("single", "mixture"))
    table.drop(columns="approved").iloc[::-1].to_csv("new.csv", index=False)
    predicted = pd.read_csv(io.StringIO(cli("predict", single, "new.csv").stdout))["prediction"]
    assert predicted.tolist() == (margins(json.loads(single.read_text()), table) > 0)[::-1].tolist()
    drawn = pd.read_csv(io.StringIO(cli("predict", mixture, loans_csv).stdout))
    agreement = np.where(table["approved"], drawn["probability"], 1 - drawn["probability"]).mean()
    assert agreement == pytest.approx(cell["mixture"]["low"]["fidelity"])


def test_json_is_all_that_is_printed_and_its_settings_run_it_again(loans_csv):
    printed = cli_json("range", loans_csv, *ROLES, "--deltas", "0.001,0.9", "--detector", "joint", "--seed", 3)
    assert printed == json.loads(Path("unwash-range/result.json").read_text())
    empty = printed["cells"][0]
    assert (empty["status"], empty["proved"], empty["single"], list(empty["certificates"])) == (
        "empty",
        None,
        None,
        ["empty"],
    )
    settings = dict(printed["settings"])
    again = unwash.gap_range(
        loans_csv, settings.pop("decision"), sensitive_features=settings.pop("sensitive"), **settings
    )
    assert again.to_dict() == printed


def test_the_example_is_labelled_synthetic_and_verifies():
    assert "synthetic" in cli("range", "--example", "--deltas", 0.05, "--out", "out").stdout
    assert "synthetic" in Path("out/ranges.svg").read_text()
    cli("verify", "out", "out/synthetic-lending.csv")


def test_the_plot_has_a_panel_a_budget_and_keeps_text_as_text():
    table = loans(groups=("$x^$", "<b>\x07\u4f60"))
    result = unwash.gap_range(
        table, "approved", sensitive_features="sex", deltas=[0.001, 0.9], tolerance=[0.02, 0.1], detector="joint"
    )
    assert len(result.plot()) == 2
    ax = plt.subplots()[1]
    assert result.plot(ax) is ax and "delta" in ax.get_xlabel()
    plt.close("all")
    result.save("out")
    text = "".join(ElementTree.parse("out/ranges.svg").getroot().itertext())
    assert "$x^$ minus <b>\\x07\u4f60" in text and "proved empty" in text


def changed(**columns):
    def change(table):
        for name, value in columns.items():
            table[name] = table[name].astype(object)
            table.loc[5, name] = value
        return table

    return change


@pytest.mark.parametrize(
    ("change", "flags", "message"),
    [
        (None, ["--decision", "aproved"], "Did you mean 'approved'"),
        (None, ["--drop", "incme"], "Did you mean 'income'"),
        (None, ["--reference", "Femal"], "Did you mean 'Female'"),
        (None, ["--drop", "income,ratio,job"], "no features"),
        (None, ["--features", "sex"], "--aware"),
        (None, ["--features", "approved"], "cannot be a feature"),
        (None, ["--deltas", "-0.1"], "--deltas: -0.1 is out of range"),
        (None, ["--deltas", "nan"], "not a finite number"),
        (None, ["--deltas", "0.1;0.2"], "not a number"),
        (None, ["--min-fidelity", "90"], "--min-fidelity: 90 is out of range"),
        (None, ["--max-log-loss", "0"], "out of range"),
        (None, ["--tolerance", "0.1", "--min-fidelity", "0.8"], "cannot go with"),
        (None, ["--detector", "kl"], "none of rates, joint, positives"),
        (None, ["--smoothing", "-1"], "--smoothing"),
        (None, ["--seed", "-1"], "--seed"),
        (None, ["--jobs", "0"], "--jobs"),
        (None, ["--out", "t.csv"], "not a writable folder"),
        (lambda table: table[:0], [], "empty"),
        (lambda table: table.assign(approved=1), [], "constant"),
        (lambda table: table.assign(sex="Male"), [], "only one group"),
        (changed(approved=2), [], "row 7: '2' is a third value"),
        (changed(approved=None), [], "'approved' is missing in 1 row (first: row 7)"),
        (changed(sex=None), [], "'sex' is missing in 1 row"),
        (changed(sex="Other"), [], "Group 'Other'"),
        (changed(income="inf"), [], "Column 'income', row 7: 'inf' is infinite"),
    ],
)
def test_bad_input_gets_one_message_and_status_2(change, flags, message):
    (change(loans()) if change else loans()).to_csv("t.csv", index=False)
    result = cli("range", "t.csv", *ROLES, *flags, status=2)
    assert message in result.stderr and result.stderr.count("Error") == 1
    assert not result.stdout and list(Path().iterdir()) == [Path("t.csv")]


def test_a_missing_file_suggests_the_nearest(loans_csv):
    assert "Did you mean loans.csv" in cli("range", "loan.csv", *ROLES, status=2).stderr
