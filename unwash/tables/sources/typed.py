"""Formats whose columns have types: Parquet, Stata, SPSS, SAS, R and ARFF. A library reads each into a frame."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from detect.errors import InputError
from unwash import size_limits
from unwash.notices import listed, quoted
from unwash.process import ignoring
from unwash.tables.reading import Reading
from unwash.tables.sources.frames import from_python
from unwash.tables.sources.plain_text import survey
from unwash.tables.sources.source import Source
from unwash.tables.table import Column, Table
from unwash.tables.text import find, fold, spell, value_key

_STAT_NAMES = {"dta": "Stata", "sav": "SPSS", "por": "SPSS", "sas7bdat": "SAS", "xport": "SAS"}
_ARFF_ATTRIBUTE = re.compile(r"""(?i)\s*@attribute\s+('[^']*'|"[^"]*"|[^\s{]+)\s*(date|integer)?(.*)""", re.DOTALL)


def read_typed(source: Source, reading: Reading) -> Table:
    readers = {"parquet": ("Parquet", _parquet), "r": ("R", _r), "arff": ("ARFF", _arff)}
    name, reader = readers.get(source.kind) or (_STAT_NAMES[source.kind], _statistical)
    try:
        with ignoring(UserWarning):
            frame = reader(source, reading)
    except ImportError:
        raise InputError(f'Reading {name} needs an extra: pip install ".[{source.kind}]" in the checkout.') from None
    except (InputError, MemoryError):
        raise
    except Exception as error:  # each library fails in ways of its own
        raise InputError(f"{source.path} begins as {name} files do, but cannot be read as one ({error}).") from None
    labels = frame.attrs.pop("labels", {})
    table = from_python(frame, "X", reading, first_row=1)
    return replace(table, columns=[_labelled(column, labels.get(column.name) or {}) for column in table.columns])


def _labelled(column: Column, labels: Mapping[Any, str]) -> Column:
    """Labels on most of a column are its categories. On a few values, they mark codes among numbers."""
    if not labels:
        return column
    declared = {value_key(code) for listing in column.reading.options.missing for code in listing.split(",")}
    values = column.values.mask(column.spellings.where(key in declared for key in column.spellings.keys))
    distinct = values.dropna().unique().tolist()
    used = {code: labels[code].strip() for code in distinct if code in labels}
    if 2 * values.isin(used).sum() >= values.count() and len(distinct) <= len(used) + len(labels):
        codes = {label: code for code, label in used.items() if not isinstance(code, str)}
        return replace(column, values=values.map({code: used.get(code, spell(code)) for code in distinct}), codes=codes)
    if used:
        codes_shown = ", ".join(f"{spell(code)} ({quoted(label)})" for code, label in [*used.items()][:6])
        remedy = "They are read as numbers; give --missing for any that stands for no answer."
        column.doubt(
            "labelled codes", f"Column {column.name!r} has labels on only some values: {codes_shown}. {remedy}"
        )
    return column


def _parquet(source: Source, reading: Reading) -> pd.DataFrame:
    from pyarrow import parquet

    with source.open() as file:
        about = (opened := parquet.ParquetFile(file)).metadata
        size_limits.enforce_shape(about.num_rows, about.num_columns)
        source.enforce_size(sum(about.row_group(at).total_byte_size for at in range(about.num_row_groups)))
        return opened.read().to_pandas(ignore_metadata=True)  # a named index is a column like any other


def _statistical(source: Source, reading: Reading) -> pd.DataFrame:
    """The reader makes each of these programs' missing codes a missing value."""
    import pyreadstat

    def read(**more: Any) -> Any:
        with source.open() as file:
            return getattr(pyreadstat, f"read_{source.kind}")(file, **more, **encoding)

    encoding = {"encoding": reading.options.encoding} if reading.options.encoding and source.kind != "por" else {}
    about = read(metadataonly=True)[1]
    size_limits.enforce_shape(about.number_rows or 1, about.number_columns)
    most = min(size_limits.ROWS, size_limits.VALUES // max(about.number_columns, 1))
    frame, about = read() if about.number_rows else read(row_limit=most + 1)
    frame = frame.astype({name: np.float32 for name, kind in about.readstat_variable_types.items() if kind == "float"})
    formats = about.value_labels
    catalogues = [source.path.with_suffix(".sas7bcat"), source.path.with_name("formats.sas7bcat")]
    if source.kind == "sas7bdat" and (catalogue := next((path for path in catalogues if path.is_file()), None)):
        formats = pyreadstat.read_sas7bcat(catalogue, **encoding)[1].value_labels
        reading.notices.add(f"Took the value labels from {catalogue.name}, which must stay beside the table.")
    frame.attrs["labels"] = {name: formats.get(own) for name, own in about.variable_to_label.items()}
    return frame


def _r(source: Source, reading: Reading) -> pd.DataFrame:
    from rdata import conversion, parser

    def sequence(state: Any) -> Any:
        """R saves 1:1e10 in a few bytes."""
        size_limits.enforce_shape(int(state.value[0]), 1)
        return parser.DEFAULT_ALTREP_MAP[b"compact_realseq"](state)

    def labelled(values: Any, about: Mapping[str, Any]) -> Any:
        series, codes = pd.Series(values), about.get("labels", ())
        absent = series.isin(about.get("na_values", ()))
        absent |= series.between(*about["na_range"]) if "na_range" in about else False
        return series.mask(absent).array, codes.to_series().reset_index().values if len(codes) else ()

    def data_frame(columns: Mapping[str, Any], about: Mapping[str, Any]) -> pd.DataFrame:
        pairs = {name: own if isinstance(own, tuple) else (own, ()) for name, own in columns.items()}
        frame = conversion.dataframe_constructor({name: own for name, (own, _) in pairs.items()}, about)
        frame = frame.apply(lambda own: own.mask(own.isna()))  # R's NA is a kind of NaN that makes NumPy warn
        frame.attrs["labels"] = {name: {code: label for label, code in own} for name, (_, own) in pairs.items()}
        return frame

    def moments(unit: str) -> Any:
        return lambda values, _: pd.to_datetime(pd.Series(values, dtype=float), unit=unit).array

    classes = {"data.frame": data_frame, "haven_labelled": labelled, "Date": moments("D"), "POSIXct": moments("s")}
    compact = parser.DEFAULT_ALTREP_MAP | dict.fromkeys((b"compact_intseq", b"compact_realseq"), sequence)
    with source.open() as file:
        parsed = parser.parse_data(file.read(), altrep_constructor_dict=compact)
    found = conversion.convert(
        parsed, conversion.DEFAULT_CLASS_MAP | classes, default_encoding=reading.options.encoding or "utf-8"
    )
    held = found.items() if isinstance(found, dict) else [("", found)]
    frames = {str(name): frame for name, frame in held if isinstance(frame, pd.DataFrame)}
    if not frames or (len(frames) > 1 and reading.options.sheet is None):
        which = f"the data frames {listed(frames)}. Choose one with --sheet" if frames else "no data frame"
        raise InputError(f"{source.path} holds {which}.")
    return [*frames.values()][find(reading.options.sheet, [*frames], "data frame") if reading.options.sheet else 0]


def _arff(source: Source, reading: Reading) -> pd.DataFrame:
    import arff

    with (text := survey(source, reading)).open() as file:
        found = arff.load(map(_as_the_reader_takes_it, file), return_type=arff.DENSE_GEN)
        size_limits.enforce_shape(text.line_count - len(found["attributes"]), len(found["attributes"]))
        reading.categorical |= {fold(name) for name, kind in found["attributes"] if isinstance(kind, list)}
        return pd.DataFrame(found["data"], columns=[name for name, _ in found["attributes"]])


def _as_the_reader_takes_it(line: str) -> str:
    """It knows no tabs and no dates, and would cut the decimals off a column that is declared to be whole."""
    if found := _ARFF_ATTRIBUTE.fullmatch(line):
        kind = {"date": "string", "integer": "real"}.get(fold(found[2] or ""), found[3])
        return f"@attribute {found[1]} {kind}"
    return line.strip().replace("\t", " " if "," in line or line.lstrip().startswith("@") else ",")
