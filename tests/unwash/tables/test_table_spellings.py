"""An ordinary spelling gives the clean table's result. An ambiguous one gets a message."""

import csv
import gzip
import io
import sys
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

import unwash
from tests.helpers import ROLES, cli_json, loans, read

pytestmark = pytest.mark.libraries


def column(values, separator=",", others=(), **options):
    """How a feature with these values, repeated, is read from a file."""
    rows = [
        [values[index % len(values)], "mf"[index % 2], index // 2 % 2, *others] for index in range(4 * len(values) * 5)
    ]
    with Path("t.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=separator).writerows([["x", "sex", "approved", *["z"] * len(others)], *rows])
    return read("t.csv", features="x", **options)[0].suing.X[: len(values)].T.tolist()


def write_with_random_habits(table, rng, path):
    """Write the table with a random choice of habits."""

    def pick(*options):
        return options[rng.integers(len(options))]

    def cased(text):
        return pick(text, text.upper(), text.lower(), f" {text} ")

    kind = pick(",", ";", "\t", "|", "xlsx")
    comma = kind != "," and pick(True, False)
    gap = pick("", ",", " ", "\u00a0")
    money = pick("{}", "${}", "{} \u20ac")
    marks = str.maketrans(",.", ".,") if comma else {}
    absent = pick("", "NA", "?", "n/a")
    no, yes = pick(("0", "1"), ("No", "Yes"), ("-1", "1"), ("denied", "approved"), ("0.0", "1.0"))
    percent = pick(True, False)
    date = pick("%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d %b %Y", "%d.%m.%Y")

    def spell_ratio(ratio):
        if np.isnan(ratio):
            return absent
        return (f"{100 * ratio:.1f}%" if percent else str(ratio)).translate(marks)

    spelt = {
        "income": [money.format(f"{value:,}".replace(",", gap).translate(marks)) for value in table["income"]],
        "ratio": [spell_ratio(ratio) for ratio in table["ratio"]],
        "job": [cased(value) for value in table["job"]],
        "sex": [cased(value) for value in table["sex"]],
        "approved": [cased((no, yes)[value].translate(marks)) for value in table["approved"]],
        "owner": np.array(pick(("no", "yes"), ("FALSE", "TRUE"), ("0", "1")))[table["owner"]].tolist(),
        "applied": table["applied"].dt.strftime(date).tolist(),
    }
    names = list(rng.permutation(list(spelt)))
    rows = [[cased(name) for name in names], *map(list, zip(*(spelt[name] for name in names), strict=True))]
    lead = pick(None, "index", "empty")
    if lead:
        rows = [[str(index - 1) if index and lead == "index" else "", *row] for index, row in enumerate(rows)]
    rows = [
        *pick([], [["Loans, 2024"], []], [["Exported", "today"], ["By", "the vendor"]]),
        *rows,
        *pick([], [[], [""] * 7]),
    ]
    if kind == "xlsx":
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append([cell or None for cell in row])
        book.save(path)
        return
    text = io.StringIO()
    csv.writer(
        text, delimiter=kind, lineterminator=pick("\n", "\r\n", "\r"), quoting=pick(csv.QUOTE_MINIMAL, csv.QUOTE_ALL)
    ).writerows(rows)
    content = text.getvalue().encode(pick("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"))
    Path(path).write_bytes(pick(content, gzip.compress(content)))


@pytest.mark.parametrize("seed", range(6))
def test_random_spellings_give_the_clean_result(seed):
    rng = np.random.default_rng(seed)
    table = loans(120, seed).assign(
        owner=rng.integers(2, size=120),
        applied=pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(400, size=120), "D"),
    )
    clean = unwash.gap_range(table, "approved", sensitive_features="sex", deltas=0.05)
    model = clean.honest.model
    numbers = read(table)[0].content_sha256
    for _ in range(12):
        write_with_random_habits(table, rng, "t")
        assert read("t")[0].content_sha256 == numbers
        assert model.predict("t").tolist() == model.predict(table).tolist()
    varied = unwash.gap_range("t", "approved", sensitive_features="sex", deltas=0.05)
    assert varied.to_frame().equals(clean.to_frame())
    assert varied.honest.model.predict(table).tolist() == model.predict(table).tolist()
    varied.save("out")
    assert unwash.verify("out", "t").ok


@pytest.mark.parametrize(
    ("values", "options", "expected"),
    [
        (["1,234.5", "(12.00)", "\u22123", "4-", "1.5e3", ".5"], {}, [1234.5, -12, -3, -4, 1500, 0.5]),
        (["1.234,5", "7", "0,25"], {"separator": ";"}, [1234.5, 7, 0.25]),
        (["1'234.5", "1,23,456", "\uff11\uff12"], {}, [1234.5, 123456, 12]),
        (["$1,200", "-$15", "$ (17)", "3"], {}, [1200, -15, -17, 3]),
        (["12.3%", "0", "7 %"], {}, [0.123, 0, 0.07]),
        (["36 months", "60 months"], {}, [36, 60]),
        (["1,234", "5,678"], {}, [1234, 5678]),
        (["1.234", "5.678"], {}, [1.234, 5.678]),
        (["1.234", "567"], {"separator": ";", "others": ["0,5"]}, [1234, 567]),
        (["1.234", "567"], {"separator": ";", "others": ["0.5"]}, [1.234, 567]),
        (["1,234", "567"], {"decimal": ","}, [1.234, 567]),
        (["1970-01-02", "1970-01-03T12:00:00Z", "1970-01-02 06:00+02:00", "Jan 5, 1970"], {}, [1, 2.5, 1.25, 4]),
        (["02/01/1970", "13/01/1970"], {}, [1, 12]),
        (["02/01/1970", "03/01/1970"], {"date_order": "month-first"}, [31, 59]),
    ],
)
def test_numbers_and_dates(values, options, expected):
    assert column(values, **options) == [expected]


def test_missing_numbers_get_an_indicator():
    assert column(["1", "NA", "?", "", "#N/A", "-999"], missing="-999") == [[1, 0, 0, 0, 0, 0], [0, 1, 1, 1, 1, 1]]


@pytest.mark.parametrize(
    ("values", "options", "message"),
    [
        ([*map(str, range(30)), "3O"], {}, "Column 'x', row 32: '3O' is not a number.*`missing='x=3O'`"),
        (["1.234", "567"], {"separator": ";"}, "row 2: '1.234' could have .*`decimal=','`"),
        (["1,234", "567"], {"separator": "\t"}, "`decimal=','`"),
        (["1.5", "2.5", "3,5"], {}, "row 4: '3,5' cannot be read"),
        (["$5", "\u20ac6"], {}, "one unit"),
        (["5%", "6"], {}, "one unit"),
        (["02/01/2024", "03/01/2024"], {}, "row 2: '02/01/2024' could be day first or month first.*`date_order="),
        (["13/01/2024", "14/01/2024", "01/13/2024"], {}, "row 4: '01/13/2024' is not a date like the others"),
    ],
)
def test_ambiguous_values_are_refused(values, options, message):
    with pytest.raises(unwash.InputError, match=message):
        column(values, **options)


def test_a_spelling_far_down_the_file_is_not_missed():
    table = loans(3000).assign(income=["7"] * 2999 + ["1.250"], ratio="0,5")
    table.to_csv("t.csv", index=False, sep=";")
    assert read("t.csv", features="income")[0].suing.X[-1].tolist() == [1250]


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda lines: [*lines, "41000,0.3"], "Row 402 has 2 values"),
        (lambda lines: [*lines[:5], lines[5] + ",9", *lines[6:]], "Row 6 has more values"),
        (lambda lines: [*lines, lines[5] + ",9"], "Row 402 has 6 values"),
        (lambda lines: [*lines[:5], '"' + lines[5], *lines[6:]], "Row 6 has a quotation mark"),
        (lambda lines: lines[1:], "no header.*`columns`"),
        (lambda lines: [*lines[:5], "\0" + lines[5]], "NUL"),
        (lambda lines: [], "is empty"),
    ],
)
def test_damaged_files_are_refused(loans_csv, edit, message):
    loans_csv.write_text("\n".join(edit(loans_csv.read_text().splitlines())))
    with pytest.raises(unwash.InputError, match=message):
        read(loans_csv)


def test_what_r_and_pandas_write_and_what_is_recorded():
    table = loans()
    clean = read(table)[0].content_sha256
    table.to_csv("r.txt", sep=" ", na_rep="NA", index_label=False, quoting=csv.QUOTE_NONNUMERIC)
    table.to_csv("twice.csv")
    pd.read_csv("twice.csv").to_csv("twice.csv")
    table.to_excel("t.xlsx", startrow=2, startcol=1)
    table.to_parquet("t.parquet")
    Path("sep.csv").write_text("sep=;\n" + table.to_csv(sep=";", index=False))
    for name in ("r.txt", "twice.csv", "t.xlsx", "t.parquet", "sep.csv"):
        assert read(name)[0].content_sha256 == clean, name
    table.to_csv("bare.csv", header=False, index=False)
    assert read("bare.csv", columns="income,ratio,job,sex,approved")[0].content_sha256 == clean
    source = cli_json("detect", "sep.csv", *ROLES, "--explanation", "approved", "--encoding", "utf-8")["input"]
    assert (source["reading"]["separator"], source["guessed"]) == (";", ["header_row", "separator"])


def test_parquet_names_its_extra(monkeypatch):
    loans().to_parquet("t.parquet")
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(unwash.InputError, match=r"\[parquet\]"):
        read("t.parquet")


def test_sheets():
    with pd.ExcelWriter("t.xlsx", engine="openpyxl") as book:
        pd.DataFrame({"notes": ["none"]}).to_excel(book, sheet_name="About")
        loans().to_excel(book, sheet_name="2023", index=False)
    assert read("t.xlsx")[0].table.reading.choices["sheet"] == "2023"
    with pd.ExcelWriter("t.xlsx", mode="a", engine="openpyxl") as book:
        loans(100).to_excel(book, sheet_name="2024", index=False)
    with pytest.raises(unwash.InputError, match="Give `sheet`"):
        read("t.xlsx")
    assert len(read("t.xlsx", sheet=2024)[0].suing.y) == 100


@pytest.mark.parametrize("state", ["hidden", "veryHidden"])
def test_a_hidden_sheet_is_read_only_if_it_is_named(state):
    def write(visible):
        with pd.ExcelWriter("t.xlsx", engine="openpyxl") as book:
            visible.to_excel(book, sheet_name="Now", index=False)
            loans(500).to_excel(book, sheet_name="Draft", index=False)
            book.sheets["Draft"].sheet_state = state

    write(loans(300))
    assert [len(read("t.xlsx", **named)[0].suing.y) for named in ({}, {"sheet": "Draft"})] == [300, 500]
    write(pd.DataFrame({"note": ["See the other sheet"]}))
    with pytest.raises(unwash.InputError, match=r"hidden sheet, 'Draft'.*`sheet`"):
        read("t.xlsx")


def test_a_long_decimal_is_read_as_the_nearest_double():
    values = np.random.default_rng(0).normal(size=400) * 10.0 ** np.arange(-4, 4).repeat(50)
    loans()[["sex", "approved"]].assign(x=[*map(repr, values.tolist())]).to_csv("t.csv", index=False)
    assert read("t.csv")[0].suing.X[:, 0].tolist() == values.tolist()


def test_habits_of_spreadsheets_in_numbers():
    assert column(["$5", " $-   ", "'7", '="8"', "9,-"]) == [[5, 0, 7, 8, 9]]
    assert column(["1 year", "2 years", "3years"]) == [[1, 2, 3]]
    assert column(["2 bed flat", "3 bed house"]) == [[0, 1]]
    assert column(["1.5", "-99.0"], missing=-99) == [[1.5, 0], [0, 1]]
    assert column(["1970-02", "Mar 1970"]) == [[31, 59]]
    with pytest.raises(unwash.InputError, match="year first"):
        column(["21-08-31", "21-08-15", "21-09-02"])


def test_row_names_merged_cells_side_notes_and_accents():
    table = loans().sort_values("job", ignore_index=True).rename(columns={"income": "Größe"})
    clean = read(table)[0].content_sha256
    table.set_axis([f"p{index}" for index in range(400)]).to_csv("r.txt", sep="\t", index_label=False)
    Path("dos.csv").write_bytes(table.to_csv(index=False).replace("Café", "Cafe").encode("cp1252") + b"\x1a")
    table.set_index(["job", "Größe"]).to_excel("t.xlsx")
    book = openpyxl.load_workbook("t.xlsx")
    book.active["H1"] = "Summary"
    book.active["H2"] = "fine"
    book.save("t.xlsx")
    for name in ("r.txt", "dos.csv", "t.xlsx"):
        audit = read(name)[0]
        assert audit.content_sha256 == clean and "Größe" in audit.features, name
    book.active["C9"] = "=1/4"
    book.save("t.xlsx")
    with pytest.raises(unwash.InputError, match="'ratio', row 9: the formula has not been calculated"):
        read("t.xlsx")
