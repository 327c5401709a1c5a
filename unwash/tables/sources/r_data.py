"""Read R's .rds and .RData files. rdata parses them, and each column is then converted by its R class."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from detect.errors import InputError
from detect.messages import Message, OptionName
from unwash import size_limits
from unwash.notices import listed
from unwash.process import ignore_warnings
from unwash.tables.column import Column, objects_fault
from unwash.tables.reading import Reading, TableRule
from unwash.tables.sources.declared import as_datetimes, faulty_column, new_column, with_labels
from unwash.tables.sources.frames import table_from_columns
from unwash.tables.sources.source import Source
from unwash.tables.table import Table
from unwash.text import find, typable

Parsed = Any  # an object as rdata's parser gives it
# The numbers by which R's serialisation marks these kinds of object.
BASE_NAMESPACE = 250
UNBOUND_VALUE = 252
NULL = 254
BYTECODE_TYPES = (2, 6, 21, 239, 240, 243, 244)
MISSING_INTEGER64 = np.iinfo(np.int64).min


def read_r(source: Source, reading: Reading) -> Table:
    """Read a data frame from an R file. The `sheet` option chooses among several."""
    converter = _RConverter(reading)
    frame = _choose_frame(source, converter, reading.options.sheet)
    row_names = converter.attribute(frame, "row.names")
    is_compact = len(row_names) == 2 and pd.isna(row_names[0])  # R saves the names 1 to n as NA and -n
    n_rows = abs(int(row_names[1])) if is_compact else len(row_names)
    size_limits.enforce_shape(n_rows, len(frame.value))
    reading.followed.add(TableRule.R_COLUMNS)
    names = converter.attribute(frame, "names")
    columns = [converter.column(name or "", parsed, n_rows) for name, parsed in zip(names, frame.value, strict=True)]
    return table_from_columns(columns, "X", reading)


def _choose_frame(source: Source, converter: "_RConverter", name: str | None) -> Parsed:
    """The file's only data frame, or the one with this name."""
    root = _parse_file(source)
    if root.info.type.name == "LIST":  # a workspace
        objects = dict(converter.pairs(root))
    elif converter.is_data_frame(root):
        objects = {"": root}
    else:
        objects = converter.elements(root)
    frames = {key: parsed for key, parsed in objects.items() if converter.is_data_frame(parsed)}
    if not frames:
        raise InputError(Message("no-data-frame", "{path} holds no data frame.", path=source.path))
    if len(frames) > 1 and name is None:
        raise InputError(
            Message(
                "several-data-frames",
                "{path} holds the data frames {names}. Choose one with {--sheet}.",
                path=source.path,
                names=listed(frames),
            )
        )
    position = find(name, list(frames), "data frame") if name else 0
    return list(frames.values())[position]


def _parse_file(source: Source) -> Parsed:
    """The top object of an R file."""
    from rdata import parser

    expanded_bytes = 0

    def limited_expander(kind: bytes) -> Any:
        """rdata's expander for a compact sequence, held to the size limits: R saves 1:1e10 in a few bytes."""

        def expand(state: Parsed) -> Any:
            nonlocal expanded_bytes
            length = int(state.value[0])
            expanded_bytes += 8 * length
            size_limits.enforce_shape(length, 1)
            source.enforce_size(expanded_bytes)
            return parser.DEFAULT_ALTREP_MAP[kind](state)

        return expand

    compact = {kind: limited_expander(kind) for kind in (b"compact_intseq", b"compact_realseq")}
    with source.open() as file:
        content = file.read()
    options: dict[str, Any] = {"expand_altrep": True, "altrep_constructor_dict": parser.DEFAULT_ALTREP_MAP | compact}
    try:
        with ignore_warnings(UserWarning):
            if header := re.match(rb"(RDX[23]\n)?X\n", content):
                return _workspace_parser()(memoryview(content)[header.end() :], **options).parse_all().object
            return parser.parse_data(content, **options).object
    except (ValueError, NotImplementedError) as error:
        if "RObjectType" not in str(error):
            raise
        raise InputError(
            Message(
                "unreadable-r-object",
                "{path} holds other objects than data frames, and one of them cannot be read ({error}). In R, save "
                "the data frame alone, with no such attributes, by saveRDS().",
                path=source.path,
                error=str(error),
            )
        ) from None


def _workspace_parser() -> Any:
    """rdata's parser, made to pass over two markers that it does not know, and that a fitted model holds."""
    from rdata.parser._xdr import ParserXDR

    class _WorkspaceParser(ParserXDR):  # type: ignore[misc]  # rdata is not followed for types
        expects_object = False

        def parse_R_object(self, *lists: Any, info_int: int | None = None) -> Parsed:
            self.expects_object = info_int is None or info_int not in BYTECODE_TYPES
            return super().parse_R_object(*lists, info_int=info_int)

        def parse_int(self) -> int:
            number = super().parse_int()
            is_marker = self.expects_object and number in (BASE_NAMESPACE, UNBOUND_VALUE)
            self.expects_object = False
            return NULL if is_marker else number

    return _WorkspaceParser


class _RConverter:
    """Turns the objects that rdata has parsed into arrays and columns."""

    def __init__(self, reading: Reading) -> None:
        self.reading = reading

    def text(self, parsed: Parsed) -> str | None:
        """An R string, or None for NA."""
        from rdata.conversion import convert_char

        return convert_char(parsed, default_encoding=self.reading.options.encoding or "utf-8")

    def pairs(self, pairlist: Parsed) -> Iterator[tuple[str, Parsed]]:
        """The names and values in a pairlist, such as a workspace or an object's attributes."""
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
        """The values of an object's attribute, or an empty list if it has none of this name."""
        attribute = dict(self.pairs(parsed.attributes)).get(name)
        return [] if attribute is None else list(self.vector(attribute))

    def elements(self, parsed: Parsed) -> dict[str, Parsed]:
        """The named elements of a list."""
        if parsed.info.type.name != "VEC":
            return {}
        return dict(zip(self.attribute(parsed, "names"), parsed.value, strict=False))

    def is_data_frame(self, parsed: Parsed) -> bool:
        return parsed.info.type.name == "VEC" and "data.frame" in self.attribute(parsed, "class")

    def column(self, name: str, parsed: Parsed, n_rows: int) -> Column:
        """One column of a data frame. If it cannot be converted, it has a fault."""
        try:
            with ignore_warnings(UserWarning), np.errstate(invalid="ignore"):
                column = self._convert_by_class(name, parsed)
        except TypeError:
            return faulty_column(name, n_rows, self.reading, objects_fault(name))
        except (ValueError, LookupError) as error:
            fault = Message(
                "unconvertible-column",
                "Column {column!r} cannot be converted ({error}). Mend it, or give {drop}.",
                column=name,
                error=str(error),
                drop=OptionName("drop", typable(name)),
            )
            return faulty_column(name, n_rows, self.reading, fault)
        if len(column.rows) != n_rows:  # a matrix of several columns
            return faulty_column(name, n_rows, self.reading, objects_fault(name))
        return column

    def _convert_by_class(self, name: str, parsed: Parsed) -> Column:
        classes = self.attribute(parsed, "class")
        if "POSIXlt" in classes:
            return as_datetimes(new_column(name, self._clock_seconds(parsed), self.reading), "s", "1970")
        if "integer64" in classes:  # whole numbers, kept in the bits of floats
            whole = np.asarray(parsed.value, dtype=float).view(np.int64)
            return new_column(name, pd.arrays.IntegerArray(whole, whole == MISSING_INTEGER64), self.reading)
        column = new_column(name, self.vector(parsed), self.reading)
        if "factor" in classes:
            levels = dict(enumerate(self.attribute(parsed, "levels"), 1))
            return replace(column, values=column.values.astype(object).map(levels), categorical=True)
        if "Date" in classes:
            return as_datetimes(column, "D", "1970")
        if "POSIXct" in classes:
            return as_datetimes(column, "s", "1970", zone=next(iter(self.attribute(parsed, "tzone")), None))
        return self._with_haven_labels(column, parsed)

    def _clock_seconds(self, parsed: Parsed) -> Any:
        """A POSIXlt list of years, months and so on, as seconds since 1970 on its local clock."""
        parts = {name: pd.Series(self.vector(part)) for name, part in self.elements(parsed).items()}
        year, month, day, hour, minute, second = (
            parts[name].to_numpy(dtype=float, na_value=np.nan) for name in ("year", "mon", "mday", "hour", "min", "sec")
        )
        months = np.nan_to_num(12 * (year - 70) + month).astype(np.int64).astype("datetime64[M]")
        days = months.astype("datetime64[D]").astype(float) + day - 1
        return ((24 * days + hour) * 60 + minute) * 60 + second

    def _with_haven_labels(self, column: Column, parsed: Parsed) -> Column:
        """The column with the missing codes and the labels that R's haven package keeps from Stata and SPSS."""
        is_missing = column.values.isin(self.attribute(parsed, "na_values"))
        if ends := self.attribute(parsed, "na_range"):
            is_missing |= column.values.between(*ends).fillna(False)
        column = column.blank(is_missing.to_numpy(dtype=bool))
        codes = dict(self.pairs(parsed.attributes)).get("labels")
        if codes is None:
            return column
        return with_labels(column, dict(zip(self.vector(codes), self.attribute(codes, "names"), strict=False)))
