"""Weka's ARFF files. liac-arff reads them, once each line is in the form that it takes."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

import pandas as pd

from detect.errors import InputError
from unwash import size_limits
from unwash.tables.column import Column
from unwash.tables.reading import Reading, TableRule
from unwash.tables.sources.declared import new_column, unreadable
from unwash.tables.sources.frames import table_of
from unwash.tables.sources.plain_text import survey
from unwash.tables.sources.source import Source
from unwash.tables.table import Table
from unwash.tables.text import flag, fold

WEIGHT = "row weight"  # the name for the column of the weights in braces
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
    import arff

    text = survey(source, reading)
    lines = _Lines()
    with text.open() as file:
        try:
            found = arff.load(lines.tidied(file), return_type=arff.DENSE_GEN)
            attributes = found["attributes"]
            size_limits.enforce_shape(text.line_count - len(attributes), len(attributes))
            frame = pd.DataFrame(found["data"], columns=range(len(attributes)))
        except arff.ArffException as error:
            error.line = lines.number
            raise InputError(f"{source.path} cannot be read as ARFF. {error}") from None
    columns = []
    for at, (name, kind) in enumerate(attributes):
        column = new_column(name, frame[at], reading, categorical=isinstance(kind, list))
        columns.append(_by_pattern(column, lines.date_patterns[at]))
    table = table_of(columns, "X", reading)
    if not lines.weights:
        return table
    weights = [lines.weights.get(row, 1.0) for row in range(len(frame))]
    return replace(table, columns=[*table.columns, new_column(WEIGHT, weights, reading)], weight=WEIGHT)


class _Lines:
    """Takes out of each line what the library does not know: comments, tabs, dates, a last comma and a weight.

    Attributes:
        number: That of the last line read.
        date_patterns: One for each attribute, which is empty unless it declares how its dates are written.
        weights: Those that were given, by the row's position.
    """

    def __init__(self) -> None:
        self.number = 0
        self.date_patterns: list[str] = []
        self.weights: dict[int, float] = {}

    def tidied(self, lines: Iterable[str]) -> Iterator[str]:
        rows = 0
        for line in map(str.strip, lines):
            self.number += 1
            if "%" in line[1:] and not line.startswith("%"):
                line = _COMMENT.sub(lambda part: part[1] or "", line).strip()
            if found := _ATTRIBUTE.fullmatch(line):
                special = fold(found[2] or "")
                self.date_patterns.append(found[3].strip() if special == "date" else "")
                # The library would cut the decimals off a column that is declared to be whole.
                kind = "string" if special == "date" else "real" if special else found[3]
                yield f"@attribute {found[1]} {kind}"
            elif not line or line.startswith(("@", "%")):
                yield line.replace("\t", " ")
            else:
                if weight := line.endswith("}") and _ROW_WEIGHT.search(line):
                    self.weights[rows] = float(weight[1])
                    line = line[: weight.start()]
                rows += 1
                line = line.removesuffix(",")
                has_commas = line.startswith("{") or "," in (re.sub(_QUOTED, "", line) if " " in line else line)
                yield line.replace("\t", " ") if has_commas else ",".join(re.findall(rf"{_QUOTED}|\S+", line))


def _by_pattern(column: Column, pattern: str) -> Column:
    """Dates by the pattern that the file declares. One with fields that are not known here is left as text."""
    if pattern[:1] in ("'", '"'):
        pattern = pattern[1:-1].replace("\\", "")
    pieces = re.finditer(r"'[^']*'|([a-zA-Z])\1*|.", pattern)
    spelt = [_DATE_FIELDS.get(piece[0]) if piece[1] else piece[0].strip("'") for piece in pieces]
    if not spelt or None in spelt:
        return column
    column.reading.followed.add(TableRule.TIMES)
    moments = pd.to_datetime(column.values, format="".join(map(str, spelt)), errors="coerce")
    if (wrong := (moments.isna() & column.values.notna()).to_numpy()).any():
        problem = f"is not a date of the form {pattern!r}. Mend it, or give {flag('drop', column.name)}."
        return unreadable(column.name, len(column.rows), column.reading, column.about(wrong, problem))
    return replace(column, values=moments)
