"""`verify` reads a file as the result says that it was read, however a later release would guess."""

import json
from pathlib import Path

import pandas as pd
import pytest

import unwash
from tests.helpers import loans, save_bare
from unwash.tables.columns import dates, numbers
from unwash.tables.reading import Reading
from unwash.tables.sources import delimited, plain_text, workbook

OPTIONS = {"sensitive_features": "sex", "deltas": 0.1}


def european():
    """Decimal commas, a column that could be read either way, and dates that put the day first."""
    table = loans(200)
    return table.assign(
        ratio=table["ratio"].map(lambda value: f"{value:.2f}".replace(".", ","), na_action="ignore"),
        rate=[f"{1 + row % 7},{100 + 37 * row % 900}" for row in range(200)],
        opened=(pd.Timestamp("2020-01-01") + pd.to_timedelta(table.index % 90, "D")).strftime("%d/%m/%Y"),
    )


@pytest.fixture
def result():
    Path("t.csv").write_text("Loans\n\n" + european().to_csv(sep=";", index=False), encoding="cp1252")
    made = unwash.gap_range("t.csv", "approved", **OPTIONS)
    save_bare(made, "out")
    return made


@pytest.mark.parametrize(
    ("module", "name", "other_guess"),
    [
        (delimited, "_guess_separator", lambda *_: ","),
        (plain_text, "ENCODINGS", ["cp1251"]),
        (Reading, "count_wanted", lambda self, row: int(bool(row) and row[0].isdigit())),
        (numbers, "guess_decimal_mark", lambda *_: "."),
        (dates, "_may_be_year_first", lambda _: True),
    ],
    ids=["separator", "encoding", "header", "decimal", "dates"],
)
def test_another_guess_does_not_break_a_result(result, module, name, other_guess, monkeypatch):
    monkeypatch.setattr(module, name, other_guess)
    try:
        afresh = unwash.gap_range("t.csv", "approved", **OPTIONS).input.reading
    except unwash.InputError:
        afresh = None
    assert afresh != result.input.reading
    outcome = unwash.verify("out", "t.csv")
    assert outcome.faults == [] and "separator = ';'" in str(outcome.unchecked)


def test_another_choice_of_sheet_does_not_break_a_result(monkeypatch):
    with pd.ExcelWriter("t.xlsx") as book:
        pd.DataFrame({"note": ["see the next sheet"]}).to_excel(book, sheet_name="Cover")
        loans(200).to_excel(book, sheet_name="Loans", index=False)
    save_bare(unwash.gap_range("t.xlsx", "approved", **OPTIONS), "out")
    choose = workbook._choose_sheet
    monkeypatch.setattr(
        workbook, "_choose_sheet", lambda sheets, how: choose(sheets, how) if how.options.sheet else sheets[0]
    )
    assert unwash.verify("out", "t.xlsx").faults == []


@pytest.mark.parametrize(
    ("choice", "value"),
    [
        ("separator", ","),
        ("encoding", "cp1251"),
        ("encoding", "no such thing"),
        ("header_row", 4),
        ("header_row", "x"),
        ("decimal in rate", "."),
        ("date order in opened", "month-first"),
    ],
)
def test_a_reading_that_gives_another_table_fails(result, choice, value):
    content = json.loads(Path("out/result.json").read_text())
    assert content["input"]["reading"][choice] != value
    content["input"]["reading"][choice] = value
    Path("out/result.json").write_text(json.dumps(content))
    assert unwash.verify("out", "t.csv").faults


def test_a_frame_whose_text_has_decimal_commas_and_dates_verifies():
    made = unwash.gap_range(european(), "approved", **OPTIONS)
    assert made.input.reading["decimal in rate"] == ","
    assert unwash.verify(save_bare(made, "out"), european()).faults == []
