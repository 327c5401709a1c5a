"""R's .rds and .RData files. rdata parses them, and each column of a data frame is then converted by its class."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from detect.errors import InputError
from unwash import size_limits
from unwash.notices import listed
from unwash.process import ignoring
from unwash.tables.column import Column, holds_objects
from unwash.tables.reading import Reading, TableRule
from unwash.tables.sources.declared import as_moments, new_column, unreadable, with_labels
from unwash.tables.sources.frames import table_of
from unwash.tables.sources.source import Source
from unwash.tables.table import Table
from unwash.tables.text import find, flag

Parsed = Any  # an object as rdata's parser gives it
# The numbers by which R's serialisation marks these kinds of object.
BASE_NAMESPACE, UNBOUND_VALUE, NULL = 250, 252, 254
BYTECODE_TYPES = (2, 6, 21, 239, 240, 243, 244)
MISSING_INTEGER64 = np.iinfo(np.int64).min


def read_r(source: Source, reading: Reading) -> Table:
    reader = _Converter(reading)
    whole = _parse(source)
    if whole.info.type.name == "LIST":  # a workspace
        held = dict(reader.pairs(whole))
    elif reader.is_data_frame(whole):
        held = {"": whole}
    else:
        held = reader.parts(whole)
    frames = {name: part for name, part in held.items() if reader.is_data_frame(part)}
    sheet = reading.options.sheet
    if not frames or (len(frames) > 1 and sheet is None):
        which = f"the data frames {listed(frames)}. Choose one with --sheet" if frames else "no data frame"
        raise InputError(f"{source.path} holds {which}.")
    frame = [*frames.values()][find(sheet, [*frames], "data frame") if sheet else 0]
    row_names = reader.attribute(frame, "row.names")
    # R saves the names 1 to n as NA and -n.
    row_count = abs(int(row_names[1])) if len(row_names) == 2 and pd.isna(row_names[0]) else len(row_names)
    size_limits.enforce_shape(row_count, len(frame.value))
    reading.followed.add(TableRule.R_COLUMNS)
    named = zip(reader.attribute(frame, "names"), frame.value, strict=True)
    return table_of([reader.column(name or "", part, row_count) for name, part in named], "X", reading)


def _parse(source: Source) -> Parsed:
    from rdata import parser

    expanded = 0

    def sequence(kind: bytes) -> Any:
        """R saves 1:1e10 in a few bytes."""

        def expand(state: Parsed) -> Any:
            nonlocal expanded
            expanded += 8 * int(state.value[0])
            size_limits.enforce_shape(int(state.value[0]), 1)
            source.enforce_size(expanded)
            return parser.DEFAULT_ALTREP_MAP[kind](state)

        return expand

    compact = {kind: sequence(kind) for kind in (b"compact_intseq", b"compact_realseq")}
    with source.open() as file:
        content = file.read()
    options: dict[str, Any] = {"expand_altrep": True, "altrep_constructor_dict": parser.DEFAULT_ALTREP_MAP | compact}
    try:
        with ignoring(UserWarning):
            if header := re.match(rb"(RDX[23]\n)?X\n", content):
                return _workspace_parser()(memoryview(content)[header.end() :], **options).parse_all().object
            return parser.parse_data(content, **options).object
    except (ValueError, NotImplementedError) as error:
        if "RObjectType" not in str(error):
            raise
        raise InputError(
            f"{source.path} holds other objects than data frames, and one of them cannot be read ({error}). In R, save "
            "the data frame alone, with no such attributes, by saveRDS()."
        ) from None


def _workspace_parser() -> Any:
    """rdata's parser, made to pass over two markers that it does not know, and that a fitted model holds."""
    from rdata.parser._xdr import ParserXDR

    class _WorkspaceParser(ParserXDR):  # type: ignore[misc]  # rdata is not followed for types
        at_an_object = False

        def parse_R_object(self, *lists: Any, info_int: int | None = None) -> Parsed:
            self.at_an_object = info_int is None or info_int not in BYTECODE_TYPES
            return super().parse_R_object(*lists, info_int=info_int)

        def parse_int(self) -> int:
            number = super().parse_int()
            is_a_marker = self.at_an_object and number in (BASE_NAMESPACE, UNBOUND_VALUE)
            self.at_an_object = False
            return NULL if is_a_marker else number

    return _WorkspaceParser


class _Converter:
    """Turns parsed objects into arrays and columns."""

    def __init__(self, reading: Reading) -> None:
        self.reading = reading

    def text(self, parsed: Parsed) -> str | None:
        from rdata.conversion import convert_char

        return convert_char(parsed, default_encoding=self.reading.options.encoding or "utf-8")

    def pairs(self, pairlist: Parsed) -> Iterator[tuple[str, Parsed]]:
        while pairlist is not None and pairlist.info.type.name == "LIST":
            symbol = pairlist.tag.referenced_object or pairlist.tag
            value, pairlist = pairlist.value
            yield self.text(symbol.value) or "", value

    def vector(self, parsed: Parsed) -> Any:
        """The values of an atomic vector. Raises TypeError for any other object."""
        kind = parsed.info.type.name
        if kind == "STR":
            return pd.Series([self.text(cell) for cell in parsed.value], dtype=object).array
        if kind == "REAL":
            return np.where(np.isnan(parsed.value), np.nan, parsed.value)  # R's NA is a NaN that makes NumPy warn
        if kind not in ("INT", "LGL"):
            raise TypeError(kind)
        values = pd.array(np.ma.getdata(parsed.value), dtype="Int64" if kind == "INT" else "boolean")
        values[np.ma.getmaskarray(parsed.value)] = pd.NA
        return values

    def attribute(self, parsed: Parsed, name: str) -> list[Any]:
        found = dict(self.pairs(parsed.attributes)).get(name)
        return [] if found is None else list(self.vector(found))

    def parts(self, parsed: Parsed) -> dict[str, Parsed]:
        """The named elements of a list."""
        if parsed.info.type.name != "VEC":
            return {}
        return dict(zip(self.attribute(parsed, "names"), parsed.value, strict=False))

    def is_data_frame(self, parsed: Parsed) -> bool:
        return parsed.info.type.name == "VEC" and "data.frame" in self.attribute(parsed, "class")

    def column(self, name: str, parsed: Parsed, row_count: int) -> Column:
        try:
            with ignoring(UserWarning), np.errstate(invalid="ignore"):
                column = self._by_class(name, parsed)
        except TypeError:
            return unreadable(name, row_count, self.reading, holds_objects(name))
        except (ValueError, LookupError) as error:
            fault = f"Column {name!r} cannot be converted ({error}). Mend it, or give {flag('drop', name)}."
            return unreadable(name, row_count, self.reading, fault)
        if len(column.rows) != row_count:  # a matrix of several columns
            return unreadable(name, row_count, self.reading, holds_objects(name))
        return column

    def _by_class(self, name: str, parsed: Parsed) -> Column:
        classes = self.attribute(parsed, "class")
        if "POSIXlt" in classes:
            return as_moments(new_column(name, self._clock_seconds(parsed), self.reading), "s", "1970")
        if "integer64" in classes:  # whole numbers, kept in the bits of floats
            whole = np.asarray(parsed.value, dtype=float).view(np.int64)
            return new_column(name, pd.arrays.IntegerArray(whole, whole == MISSING_INTEGER64), self.reading)
        column = new_column(name, self.vector(parsed), self.reading)
        if "factor" in classes:
            levels = dict(enumerate(self.attribute(parsed, "levels"), 1))
            return replace(column, values=column.values.astype(object).map(levels), categorical=True)
        if "Date" in classes:
            return as_moments(column, "D", "1970")
        if "POSIXct" in classes:
            return as_moments(column, "s", "1970", zone=next(iter(self.attribute(parsed, "tzone")), None))
        return self._labelled(column, parsed)

    def _clock_seconds(self, parsed: Parsed) -> Any:
        """A list of years, months and so on, as the seconds since 1970 that its clock shows."""
        parts = {name: pd.Series(self.vector(part)) for name, part in self.parts(parsed).items()}
        year, month, day, hour, minute, second = (
            parts[name].to_numpy(dtype=float, na_value=np.nan) for name in ("year", "mon", "mday", "hour", "min", "sec")
        )
        months = np.nan_to_num(12 * (year - 70) + month).astype(np.int64).astype("datetime64[M]")
        days = months.astype("datetime64[D]").astype(float) + day - 1
        return ((24 * days + hour) * 60 + minute) * 60 + second

    def _labelled(self, column: Column, parsed: Parsed) -> Column:
        """With the missing codes and the labels that haven keeps from Stata and SPSS."""
        absent = column.values.isin(self.attribute(parsed, "na_values"))
        if ends := self.attribute(parsed, "na_range"):
            absent |= column.values.between(*ends).fillna(False)
        column = column.blank(absent.to_numpy(dtype=bool))
        codes = dict(self.pairs(parsed.attributes)).get("labels")
        if codes is None:
            return column
        return with_labels(column, dict(zip(self.vector(codes), self.attribute(codes, "names"), strict=False)))
