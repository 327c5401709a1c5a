"""Read Weka's ARFF files with liac-arff, after putting each line into the form that it takes."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

import pandas as pd

from detect.errors import InputError
from detect.messages import Message
from unwash import size_limits
from unwash.tables.column import Column
from unwash.tables.reading import Reading, TableRule
from unwash.tables.sources.declared import new_column, with_faulty_cell
from unwash.tables.sources.frames import table_from_columns
from unwash.tables.sources.plain_text import scan_text
from unwash.tables.sources.source import Source
from unwash.tables.table import Table
from unwash.text import fold

WEIGHT_COLUMN = "row weight"  # the name for the weights that rows give in braces
_ATTRIBUTE = re.compile(
    r"""(?i)\s*@attribute\s+('[^']*'|"[^"]*"|[^\s{]+)\s*(date|integer|real|numeric)?(.*)""", re.DOTALL
)
_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_COMMENT = re.compile(rf"({_QUOTED})|(?<=[\s,])%.*")
_ROW_WEIGHT = re.compile(r"(?<=\S)\s*,?\s*\{\s*([-+.\deE]+)\s*\}$")
# The fields of Java's date patterns, as `strptime` spells them.
_DATE_FIELDS = {"yyyy": "%Y", "MMMM": "%B", "MMM": "%b", "MM": "%m", "M": "%m", "dd": "%d", "d": "%d"}
_DATE_FIELDS |= {"yy": "%y", "HH": "%H", "H": "%H", "hh": "%I", "a": "%p", "mm": "%M", "ss": "%S", "SSS": "%f"}


def read_arff(source: Source, reading: Reading) -> Table:
    """Read an ARFF file, with its categories, date formats and row weights."""
    import arff

    text = scan_text(source, reading)
    cleaner = _LineCleaner()
    with text.open() as file:
        try:
            content = arff.load(cleaner.clean(file), return_type=arff.DENSE_GEN)
            attributes = content["attributes"]
            size_limits.enforce_shape(text.n_lines - len(attributes), len(attributes))
            frame = pd.DataFrame(content["data"], columns=range(len(attributes)))
        except arff.ArffException as error:
            error.line = cleaner.line_number
            raise InputError(
                Message("bad-arff", "{path} cannot be read as ARFF. {error}", path=source.path, error=str(error))
            ) from None
    columns = []
    for index, (name, kind) in enumerate(attributes):
        column = new_column(name, frame[index], reading, categorical=isinstance(kind, list))
        columns.append(_parse_dates(column, cleaner.date_patterns[index]))
    table = table_from_columns(columns, "X", reading)
    if not cleaner.weights:
        return table
    weights = new_column(WEIGHT_COLUMN, [cleaner.weights.get(row, 1.0) for row in range(len(frame))], reading)
    return replace(table, columns=[*table.columns, weights], declared_weight=WEIGHT_COLUMN)


class _LineCleaner:
    """Takes out of each line what liac-arff does not know: comments, tabs, dates, a last comma and a weight.

    Attributes:
        line_number: The number of the last line read, from 1.
        date_patterns: The Java date pattern of each attribute, or "" if it declares none.
        weights: The weight of each row that gives one, by the row's position.
    """

    def __init__(self) -> None:
        self.line_number = 0
        self.date_patterns: list[str] = []
        self.weights: dict[int, float] = {}
        self._n_rows = 0

    def clean(self, lines: Iterable[str]) -> Iterator[str]:
        for line in map(str.strip, lines):
            self.line_number += 1
            if "%" in line[1:] and not line.startswith("%"):
                line = _COMMENT.sub(lambda match: match[1] or "", line).strip()
            if attribute := _ATTRIBUTE.fullmatch(line):
                yield self._clean_attribute(*attribute.groups())
            elif not line or line.startswith(("@", "%")):
                yield line.replace("\t", " ")
            else:
                yield self._clean_row(line)

    def _clean_attribute(self, name: str, type_word: str | None, rest: str) -> str:
        is_date = fold(type_word or "") == "date"
        self.date_patterns.append(rest.strip() if is_date else "")
        if is_date:
            return f"@attribute {name} string"
        if type_word:  # the library would cut the decimals off a column that is declared to be whole
            return f"@attribute {name} real"
        return f"@attribute {name} {rest}"

    def _clean_row(self, line: str) -> str:
        weight = _ROW_WEIGHT.search(line) if line.endswith("}") else None
        if weight:
            self.weights[self._n_rows] = float(weight[1])
            line = line[: weight.start()]
        self._n_rows += 1
        line = line.removesuffix(",")
        is_sparse = line.startswith("{")
        if is_sparse or "," in (re.sub(_QUOTED, "", line) if " " in line else line):
            return line.replace("\t", " ")
        return ",".join(re.findall(rf"{_QUOTED}|\S+", line))


def _parse_dates(column: Column, pattern: str) -> Column:
    """The column as dates, by the file's Java pattern. With no pattern or an unknown field, it is left as it is."""
    if pattern[:1] in ("'", '"'):
        pattern = pattern[1:-1].replace("\\", "")
    pieces = re.finditer(r"'[^']*'|([a-zA-Z])\1*|.", pattern)
    directives = [_DATE_FIELDS.get(piece[0]) if piece[1] else piece[0].strip("'") for piece in pieces]
    if not directives or None in directives:
        return column
    column.reading.followed.add(TableRule.TIMES)
    dates = pd.to_datetime(column.values, format="".join(map(str, directives)), errors="coerce")
    unparsed = (dates.isna() & column.values.notna()).to_numpy()
    if unparsed.any():
        problem = Message(
            "date-unlike-pattern",
            "is not a date of the form {pattern!r}. Mend it, or give {drop}.",
            pattern=pattern,
            drop=column.as_value_of("drop"),
        )
        return with_faulty_cell(column, unparsed, problem)
    return replace(column, values=dates)
