"""What a file declares is honoured, and a column that cannot be converted stops only a run that uses it."""

import datetime
from decimal import Decimal
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyreadstat
import pytest
import xlsxwriter
from pyarrow import parquet

import unwash
from tests.helpers import ROOT, loans, python, read, rezipped, save_bare, weight_by

pytestmark = pytest.mark.libraries
FOREIGN = ROOT / "tests" / "samples" / "foreign"
TABLE = loans().assign(job=loans()["job"].str.replace("é", "e"))
CLEAN = read(TABLE)[0].content_sha256
ROW = np.arange(400)
FACTOR = 1.0 + ROW % 3 + 2 * TABLE["approved"] * (TABLE["sex"] == "Male")


def day(text):
    """A date or a time as days since 1970."""
    return (np.datetime64(text, "s") - np.datetime64("1970")) / np.timedelta64(1, "D")


def columns_of(file, **options):
    return {column.name: column for column in unwash.inspect(file, **options).columns}


def feature(file, name, **options):
    """The numbers that this column is encoded as."""
    return read(file, features=name, **options)[0].suing.X[:, 0]


def test_the_weight_of_an_spss_file():
    table = TABLE.assign(note="x" * 300, factor=FACTOR)
    labels = {"column_labels": {"income": "Income a year"}, "missing_ranges": {"ratio": [{"lo": -9, "hi": -1}, 99]}}
    pyreadstat.write_sav(table, "t", **labels)
    # Before the weight come two numbers, 10 and 6 letters, a number, and 300 letters in two parts.
    weight_by("t", 2 + 2 + 1 + 1 + (32 + 6) + 1)
    weighted = read(table, sample_weight="factor")[0].content_sha256
    audit, notices = read("t")
    assert audit.content_sha256 == weighted and "declares column 'factor' to be its weight" in notices
    assert read("t", as_is="factor")[0].content_sha256 == read(table, drop="factor")[0].content_sha256
    assert read("t", sample_weight="income")[0].table.role_names["sample_weight"] == "income"
    result = unwash.gap_range("t", "approved", sensitive_features="sex", deltas=0.1)
    assert result.settings.sample_weight == "factor" and unwash.verify(save_bare(result, "out"), "t").ok


def test_the_weight_of_a_portable_spss_file():
    pyreadstat.write_por(TABLE.assign(factor=FACTOR).rename(columns=str.upper), "t")
    assert read("t")[0].suing.weights is None
    text = "".join(Path("t").read_text(encoding="latin-1").splitlines())
    first_variable = text.index("70/6/INCOME")
    text = f"{text[:first_variable]}66/FACTOR{text[first_variable:]}"
    lines = [text[start : start + 80].ljust(80, "Z") for start in range(0, len(text), 80)]
    Path("t").write_bytes("\r\n".join([*lines, ""]).encode("latin-1"))
    assert read("t")[0].table.role_names["sample_weight"] == "FACTOR"


def arff(rows, *more):
    kinds = ["income numeric", "ratio real", "job string", "sex {Male,Female}", "approved {0,1}", *more]
    Path("t").write_text("\n".join(["@relation loans", *(f"@attribute {kind}" for kind in kinds), "@data", *rows]))
    return "t"


def test_the_weights_dates_and_last_commas_of_arff():
    rows = TABLE.to_csv(header=False, index=False, na_rep="?").replace("Cafe owner", "'Cafe owner'").splitlines()
    assert read(arff(f"{row}," for row in rows))[0].content_sha256 == CLEAN
    assert read(arff(f"{row.replace(',', ' ')} % a remark" for row in rows))[0].content_sha256 == CLEAN
    weighted = [row if weight == 1 else f"{row}, {{{weight}}}" for row, weight in zip(rows, FACTOR, strict=True)]
    expected = read(TABLE.assign(factor=FACTOR), sample_weight="factor")[0].content_sha256
    assert read(arff(weighted))[0].content_sha256 == expected
    dated = [f"{row},0{1 + index % 2}/03/2024" for index, row in enumerate(rows)]
    assert feature(arff(dated, 'day date "dd/MM/yyyy"'), "day")[:2].tolist() == [day("2024-03-01"), day("2024-03-02")]
    with pytest.raises(unwash.InputError, match="line 10"):
        read(arff([*rows[:2], "1,2", *rows[2:]]))


@pytest.mark.parametrize("write", [pyreadstat.write_sav, pyreadstat.write_dta])
def test_each_row_keeps_the_code_under_its_label(write):
    decile = 1 + ROW * 3 % 10
    labels = {code: "None" if code == 1 else "Weak" if code < 8 else "Strong" for code in range(1, 11)}
    write(TABLE.assign(decile=decile), "t", variable_value_labels={"decile": labels})
    assert read("t", "decile", cutoff=6)[0].suing.y.tolist() == (decile >= 6).tolist()
    assert read("t", "decile", positive="Strong")[0].suing.y.tolist() == (decile >= 8).tolist()
    assert read("t", "decile", positive="7,8")[0].suing.y.tolist() == np.isin(decile, [7, 8]).tolist()
    assert feature("t", "decile").tolist() == decile.tolist()
    assert [unwash.inspect("t", where=f"decile={value}").rows for value in ("Weak", "2,3")] == [240, 80]
    assert unwash.inspect("t", sensitive_features="decile").groups == {"None": 40, "Weak": 240, "Strong": 120}
    assert unwash.inspect("t", sensitive_features="decile", cut_points=3).groups["decile < 3"] == 80


def test_codes_are_named_and_doubted_beneath_labels_too():
    coded = TABLE.assign(sex=np.where(TABLE["sex"] == "Male", 1, 2), approved=np.where(TABLE["approved"], "A", "D"))
    labels = {"sex": {1: "Male", 2: "Female", 9: "Sonstiges"}, "approved": {"A": "Offer", "D": "No offer"}}
    labels["mood"] = {-3: "Very bad", 3: "Very good"}
    pyreadstat.write_sav(coded.assign(mood=ROW % 7 - 3), "t", variable_value_labels=labels)
    assert read("t", positive="A", groups="1,2", where="approved=A,D", drop="mood")[0].content_sha256 == CLEAN
    assert feature("t", "mood", positive="Offer").tolist() == (ROW % 7 - 3).tolist()
    for code, shown in ((-999, "-999"), (9, "Sonstiges")):
        pyreadstat.write_sav(
            coded.assign(sex=coded["sex"].where(ROW % 9 > 0, code)), "t", variable_value_labels={"sex": labels["sex"]}
        )
        with pytest.raises(unwash.InputError, match=f"'sex' has {shown} in 45 rows, which looks like a code"):
            read("t", positive="A")


def test_a_label_that_says_there_was_no_answer():
    age = np.where(ROW % 8, 20 + ROW % 70, 98)
    sex = np.where(ROW % 5, 1 + ROW % 2, 3)
    scale = np.where(ROW % 10, 1 + ROW % 3, 4)
    labels = {"age": {98: "Refused"}, "sex": {1: "Male", 2: "Female", 3: "Don't know"}}
    labels["scale"] = {1: "Low", 2: "Middle", 3: "High", 4: "No answer"}
    pyreadstat.write_sav(TABLE.assign(age=age, sex=sex, scale=scale), "t", variable_value_labels=labels)
    inspection = unwash.inspect("t", sensitive_features="sex")
    assert inspection.groups == {"Female": 160, "Male": 160} and columns_of("t")["age"].missing == 50
    with pytest.raises(unwash.InputError, match="'age' has 98 in 50 rows"):
        read("t", sensitive="age", cut_points=50)
    with pytest.raises(unwash.InputError, match="'scale' has 4 in 40 rows"):
        read("t", "scale", "job", cutoff=3)


@pytest.mark.parametrize(
    ("write", "shown_as", "stored", "expected"),
    [
        (pyreadstat.write_dta, "%tdnn/dd/CCYY", 7305, "1980-01-01"),
        (pyreadstat.write_dta, "%-td", 7305, "1980-01-01"),
        (pyreadstat.write_dta, "%dD_m_Y", -1, "1959-12-31"),
        (pyreadstat.write_dta, "%tcDDmonCCYY_HH:MM", 7305.25 * 86_400_000, "1980-01-01T06:00"),
        (pyreadstat.write_dta, "%tw", 20 * 52 + 1, "1980-01-08"),
        (pyreadstat.write_dta, "%tm", -1, "1959-12-01"),
        (pyreadstat.write_dta, "%tq", 81, "1980-04-01"),
        (pyreadstat.write_dta, "%th", 41, "1980-07-01"),
        (pyreadstat.write_sav, "EDATE10", 12_534_912_000, "1980-01-01"),
        (pyreadstat.write_sav, "MOYR8", 12_534_912_000, "1980-01-01"),
        (pyreadstat.write_sav, "DATETIME23.2", 12_534_912_000 + 21_600, "1980-01-01T06:00"),
        (pyreadstat.write_sav, "TIME8", 49 * 3600, "1970-01-03T01:00"),
        (pyreadstat.write_xport, "DDMMYYS10.", 7305, "1980-01-01"),
        (pyreadstat.write_xport, "E8601DT19.", 7305.25 * 86_400, "1980-01-01T06:00"),
    ],
)
def test_a_display_format_says_what_the_numbers_count(write, shown_as, stored, expected):
    write(TABLE.assign(born=np.where(ROW % 2, np.nan, stored)), "t", variable_format={"born": shown_as})
    assert feature("t", "born")[0] == pytest.approx(day(expected), abs=1e-9)


def test_a_stata_date_in_single_precision():
    TABLE.assign(born=np.float32(7305 + ROW)).to_stata("t", write_index=False)
    content = Path("t").read_bytes()
    offset = content.rindex(b"%9.0g")
    Path("t").write_bytes(content[:offset] + b"%td\0\0" + content[offset + 5 :])
    assert feature("t", "born").tolist() == (day("1980-01-01") + ROW).tolist()


def test_an_impossible_date_stops_only_a_run_that_uses_it():
    closed = np.where(ROW == 7, 1e15, 12_534_912_000)
    pyreadstat.write_sav(TABLE.assign(closed=closed), "t", variable_format={"closed": "DATE11"})
    with pytest.raises(
        unwash.InputError, match=r"'closed', row 8: '1000000000000000' is no possible date.*`drop='closed'`"
    ):
        read("t")
    assert read("t", drop="closed")[0].content_sha256 == CLEAN


@pytest.mark.parametrize("zone", ["Europe/Paris", "America/New_York"])
def test_local_time_in_every_form(zone):
    born = pd.Series(pd.Timestamp("1979-12-25") + pd.to_timedelta(ROW % 200, "D")).dt.tz_localize(zone)
    table = TABLE.assign(born=born)
    table.to_parquet("t.parquet")
    table.to_csv("t.csv", index=False)
    for source in (table, table.convert_dtypes(dtype_backend="pyarrow"), pa.table(table), "t.parquet", "t.csv"):
        assert feature(source, "born").tolist() == (day("1979-12-25") + ROW % 200).tolist()
        groups = unwash.inspect(source, sensitive_features="born", cut_points="1980-01-01").groups
        assert groups["born < 1980-01-01"] == 14


def test_parquet_column_by_column():
    closed = [datetime.datetime(9999, 12, 31), datetime.datetime(2020, 1, 1), datetime.datetime(2020, 1, 2), None]
    more = {
        "tags": pa.array([{"a": [1, 2], "b": "x"}] * 400),
        "closed": pa.array(closed * 100, pa.timestamp("us")),
        "never": pa.array(np.where(ROW == 4, 10**9, 0).astype(np.int32)).cast(pa.date32()),
        "price": pa.array([Decimal("1.10"), Decimal("2.35")] * 200),
    }
    table = pa.table(more | dict(zip(TABLE, pa.table(TABLE).columns, strict=True)))
    prefixed = {"use_dictionary": ["sex"], "column_encoding": {"job": "DELTA_BYTE_ARRAY"}}
    parquet.write_table(table, "t", use_deprecated_int96_timestamps=True, row_group_size=150, **prefixed)
    with pytest.raises(unwash.InputError, match=r"(?s)2 things.*'tags' holds lists.*'never', row 5"):
        read("t")
    assert read("t", drop=[*more])[0].content_sha256 == CLEAN
    assert feature("t", "closed", as_is="closed")[0] == day("9999-12-31")
    assert feature("t", "price")[:2].tolist() == [1.1, 2.35] and columns_of("t")["closed"].missing == 200


def test_parquet_keeps_the_categories_of_its_frame():
    TABLE.assign(region=pd.Categorical([10, 20, 30, 20] * 100)).to_parquet("t")
    assert columns_of("t")["region"].commonest == ["20", "10", "30"]


def test_the_periods_of_pandas_are_dates_in_a_process_that_has_not_met_them():
    TABLE.assign(month=pd.period_range("2020-01", periods=400, freq="M")).to_parquet("t")
    run = python("-c", "import unwash; print(unwash.inspect('t').columns[-1].low)")
    assert float(run.stdout) == day("2020-01-01")


def test_each_class_of_r():
    inspection = unwash.inspect(FOREIGN / "classes.rds")
    columns = {column.name: column.commonest or [column.low, column.high] for column in inspection.columns}
    assert columns["clock"] == [day("2024-01-01T06:00"), day("2024-01-20T06:00")]
    assert columns["midnight"] == [day("1980-01-01"), day("1980-01-20")]
    assert columns["day"] == [day("2024-01-02"), day("2024-01-20")]
    assert (columns["wait"], columns["large"], columns["scaled"]) == ([24, 480], [5e9, 5e9 + 2], [-1, 1])
    assert (columns["level"], columns["region"], columns["letter"]) == (
        ["low", "high"],
        ["10", "20"],
        ["Owner", "Tenant"],
    )
    assert columns["band"] == [1, 3] and columns["approved"] == ["True", "False"]
    assert {column.name: column.missing for column in inspection.columns if column.missing} == {
        "day": 1,
        "large": 1,
        "level": 5,
        "band": 5,
    }
    assert [fault.split(".")[0] for fault in inspection.faults] == [
        "Column 'pair' holds lists or other objects",
        "Column 'nested' holds lists or other objects",
        "Column 'never', row 7: 'inf' is no possible date or time",
    ]


def test_two_r_columns_of_one_name_get_what_they_would_in_a_csv():
    numbers = np.arange(1, 21)
    frame = pd.DataFrame(np.c_[numbers, [*numbers[:-1], 0], numbers % 3, numbers % 3], columns=[*"xxyy"])
    frame.to_csv("t.csv", index=False)
    from_r = unwash.inspect(FOREIGN / "twice.rds")
    from_csv = unwash.inspect("t.csv")
    assert (
        from_r.columns == from_csv.columns and "row 20: '20' differs from a second column named 'x'" in from_r.faults[0]
    )


def test_an_r_workspace_with_a_model_and_a_function():
    assert [*columns_of(FOREIGN / "workspace.RData")] == ["sex", "approved", "region"]


@pytest.mark.parametrize("kept", [-1, -30, -80, -160])
def test_a_sas_transport_file_that_is_cut_short(kept):
    pyreadstat.write_xport(TABLE[:399].drop(columns="job"), "t")
    assert unwash.inspect("t").rows == 399
    Path("t").write_bytes(Path("t").read_bytes()[:kept])
    with pytest.raises(unwash.InputError, match="cut short"):
        unwash.inspect("t")


def with_formulas(value_of):
    """Write a workbook whose column `vendor` has formulas, saved with the value that `value_of` gives each row."""
    with xlsxwriter.Workbook("t.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, [*TABLE, "vendor"])
        for index, row in enumerate(TABLE.fillna(0).itertuples(index=False), 1):
            sheet.write_row(index, 0, row)
            sheet.write_formula(index, 5, f"=IF(A{index + 1}>30000,1,0)", value=value_of(row))
    return "t.xlsx"


@pytest.mark.parametrize("placeholder", [0, ""])
def test_formulas_that_were_never_calculated_are_not_believed(placeholder):
    with pytest.raises(unwash.InputError, match=r"'vendor', row 2: the formula has not been calculated.*save it"):
        read(with_formulas(lambda row: placeholder), explanation="vendor")
    assert len(read("t.xlsx", drop="vendor")[0].suing.y) == 400


def test_a_last_row_of_sums_that_were_never_calculated_is_skipped():
    TABLE.to_excel("t.xlsx", index=False, engine="openpyxl")
    book = openpyxl.load_workbook("t.xlsx")
    book.active.append(["=SUM(A2:A401)", None, "Total", None, "=SUM(E2:E401)"])
    book.save("t.xlsx")
    assert read("t.xlsx")[0].content_sha256 == CLEAN


def test_formulas_with_saved_values_are_read():
    audit = read(with_formulas(lambda row: int(row.income > 30_000)), explanation="vendor")[0]
    assert audit.explanations.values.tolist() == (TABLE["income"] > 30_000).tolist()
    rezipped(with_formulas(lambda row: 0), lambda name, part: (name, part.replace(b' fullCalcOnLoad="1"', b"")))
    assert not read("t.xlsx", explanation="vendor")[0].explanations.values.any()


@pytest.mark.parametrize("options", [{}, {"constant_memory": True}], ids=["shared", "inline"])
def test_a_carriage_return_in_a_cell_makes_no_new_group(options):
    with xlsxwriter.Workbook("t.xlsx", options) as book:
        sheet = book.add_worksheet()
        rows = TABLE.assign(sex=TABLE["sex"] + np.where(ROW % 3, "", "\r")).to_numpy(object, na_value="")
        for index, row in enumerate([[f"{name}\r\n" for name in TABLE], *rows]):
            sheet.write_row(index, 0, row)
    assert read("t.xlsx")[0].content_sha256 == CLEAN


def test_a_workbook_with_its_parts_elsewhere_and_a_strict_one():
    TABLE.to_excel("t.xlsx", index=False, engine="openpyxl")
    rezipped("t.xlsx", lambda name, part: (name.removeprefix("xl/"), part.replace(b"xl/", b"")))
    assert read("t.xlsx")[0].content_sha256 == CLEAN
    usual = b"schemas.openxmlformats.org/officeDocument/2006"
    strict = b"purl.oclc.org/ooxml/officeDocument"
    rezipped("t.xlsx", lambda name, part: (name, part.replace(usual, strict)))
    with pytest.raises(unwash.InputError, match=r"Strict Open XML.*Save it as an ordinary Excel workbook"):
        read("t.xlsx")


def test_a_header_that_is_merged_down_two_rows():
    book = openpyxl.Workbook()
    for row in (["sex", "Money", None, "approved"], [None, "income", "ratio", None]):
        book.active.append(row)
    for row in TABLE[["sex", "income", "ratio", "approved"]].fillna(0).to_numpy().tolist():
        book.active.append(row)
    for cells in ("A1:A2", "B1:C1", "D1:D2"):
        book.active.merge_cells(cells)
    book.save("t.xlsx")
    assert read("t.xlsx")[0].content_sha256 == read(TABLE.fillna(0), drop="job")[0].content_sha256


def test_durations_in_a_workbook_and_a_column_without_a_name():
    book = openpyxl.Workbook()
    book.active.append(["wait", None, "sex", "approved"])
    for index, row in enumerate(TABLE.itertuples()):
        book.active.append([datetime.timedelta(hours=1 + 24 * (index % 4)), row.income, row.sex, row.approved])
    book.save("t.xlsx")
    audit = read("t.xlsx")[0]
    assert audit.features == ["wait", "column 2"] and len(np.unique(audit.suing.X[:, 1])) == 4
