"""Frames to the library's tables and back, a column at a time."""

from __future__ import annotations

import ctypes
import numbers
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, Union

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ._library import ArgumentError, FilePath, Handle, call, decode, encode, lib

TableLike = Union[FilePath, pd.DataFrame, Mapping[str, Any]]

_NUMBER_COLUMN = 1
_LARGEST_EXACT_INTEGER = 2**53
_PROBED_ROWS = 1000
_IDENTIFIERS = {"sample_id", "family_id", "genetics"}


class Table(Handle):
    """A table that the library is about to fill in."""

    def __init__(self) -> None:
        super().__init__(lib.cairs_table_free)


def _holds_numbers(column: pd.Series) -> bool:
    """Long integers are identifiers, and go as text so that no digit is lost."""
    if column.dtype.kind in "iu":
        return not (column.abs() > _LARGEST_EXACT_INTEGER).any()
    return column.dtype.kind in "fb"


def _cell_text(value: object) -> str:
    """An identifier that pandas has made a float reads as it does in a column of numbers."""
    if isinstance(value, (float, np.floating)) and float(value).is_integer():
        return str(int(value))
    return decode(value) if isinstance(value, bytes) else str(value)


def _codes_and_levels(column: pd.Series) -> tuple[NDArray[Any], list[Any]]:
    if isinstance(column.dtype, pd.CategoricalDtype):
        return column.cat.codes.to_numpy(), column.cat.categories.tolist()
    values = column.to_numpy(object) if column.dtype.kind == "O" else column
    # Hashing a column of identifiers would find nothing to share, and lists cannot be hashed.
    with suppress(TypeError):
        if not column.iloc[:_PROBED_ROWS].is_unique:
            codes, levels = pd.factorize(values)
            return codes, levels.tolist()
    return np.where(pd.isna(values), -1, np.arange(len(values))), values.tolist()


def _add_column(table: Table, name: bytes, column: pd.Series) -> None:
    if _holds_numbers(column):
        is_plain = isinstance(column.dtype, (np.dtype, pd.SparseDtype))
        values = np.ascontiguousarray(column if is_plain else column.astype(float), np.float64)
        call(lib.cairs_table_add_numbers, table, name, values.ctypes.data)
        return
    codes, levels = _codes_and_levels(column)
    levels.append("")
    try:
        text = "\0".join(levels)
    except TypeError:
        text = "\0".join(map(_cell_text, levels))
    packed = text.encode(errors="surrogateescape")
    if packed.count(0) != len(levels) - 1:
        raise ArgumentError(f"column {decode(name)} holds a NUL character")
    codes = np.ascontiguousarray(codes, np.int32)
    call(lib.cairs_table_add_levels, table, name, codes.ctypes.data, packed, len(packed))


def _as_frame(source: Any) -> pd.DataFrame:
    wanted = "a table must be a path, a frame or a dict of columns"
    if isinstance(source, pd.Series):
        raise ArgumentError(f"{wanted}; patient_risk takes one row")
    try:
        return pd.DataFrame(source)
    except ValueError as failure:
        raise ArgumentError(f"{wanted}: {failure}") from None


def from_frame(source: pd.DataFrame | Mapping[str, Any]) -> Table:
    """Copy a frame or a dict of columns. A named index counts as a column."""
    frame = source if isinstance(source, pd.DataFrame) else _as_frame(source)
    table = Table()
    call(lib.cairs_table_new, table.out, len(frame))
    for name in frame.index.names:
        if name is not None and name not in frame.columns:
            _add_column(table, encode(str(name)), pd.Series(frame.index.get_level_values(name)))
    for name, column in frame.items():
        _add_column(table, encode(str(name)), column)
    return table


def from_row(values: Mapping[str, Any]) -> Table:
    """Make a table of one row. A pair is a measurement and its unit."""
    table = Table()
    call(lib.cairs_table_new, table.out, 1)
    for key, value in values.items():
        name = encode(key)
        if isinstance(value, tuple):
            amount, unit = value
            amount = np.nan if pd.isna(amount) else amount
            call(lib.cairs_table_set_quantity, table, 0, name, float(amount), encode(unit))
        elif isinstance(value, (float, bool, np.floating, np.bool_)) or (
            isinstance(value, numbers.Integral) and abs(int(value)) <= _LARGEST_EXACT_INTEGER
        ):
            call(lib.cairs_table_set_number, table, 0, name, float(value))
        else:
            text = None if pd.isna(value) is True else encode(_cell_text(value))
            call(lib.cairs_table_set_text, table, 0, name, text)
    return table


def _view(address: int, kind: Any, count: int, owner: Table) -> NDArray[Any]:
    """The library's own memory, which the array keeps alive."""
    if not count:
        return np.empty(0, kind)
    memory: Any = (ctypes.c_char * (count * np.dtype(kind).itemsize)).from_address(address)
    memory.owner = owner
    return np.frombuffer(memory, kind)


def _read_column(owner: Table, table: Table | int, column: int, as_categories: bool) -> Any:
    rows = lib.cairs_table_row_count(table)
    if lib.cairs_table_column_type(table, column) == _NUMBER_COLUMN:
        return _view(lib.cairs_table_numbers(table, column), np.float64, rows, owner)
    size = ctypes.c_size_t()
    address = lib.cairs_table_levels(table, column, ctypes.byref(size))
    texts = str(_view(address, np.uint8, size.value, owner).data, errors="surrogateescape").split(
        "\0"
    )
    codes = _view(lib.cairs_table_codes(table, column), np.int32, rows, owner)
    if as_categories and len(set(texts[:-1])) == len(texts) - 1:
        return pd.Categorical.from_codes(codes, pd.Index(texts[:-1], object))
    levels = np.empty(len(texts), object)
    levels[:] = texts
    levels[-1] = None  # what follows the last NUL, and where the code -1 points
    is_in_order = len(texts) == rows + 1 and np.array_equal(codes, np.arange(rows, dtype=np.int32))
    cells = levels[:-1] if is_in_order else levels.take(codes)
    return pd.Categorical(cells) if as_categories else cells


def _list(function: Any, table: Table | int) -> list[str]:
    found: list[str] = []
    while (text := function(table, len(found))) is not None:
        found.append(decode(text))
    return found


class _Attachments(list[str]):
    """Looks like a list of names to pandas, which compares, copies and serialises `attrs`."""

    def __init__(self, frames: dict[str, pd.DataFrame]) -> None:
        super().__init__(frames)
        self.frames = frames

    def __deepcopy__(self, memo: object) -> _Attachments:
        return self


def _frame(owner: Table, table: Table | int, of_people: bool) -> pd.DataFrame:
    columns = {
        name: _read_column(owner, table, index, of_people and name not in _IDENTIFIERS)
        for index, name in enumerate(_list(lib.cairs_table_column_name, table))
    }
    frame = pd.DataFrame(columns, copy=False)
    frame.attrs["notes"] = _list(lib.cairs_table_note, table)
    frame.attrs["attachments"] = _Attachments(
        {
            name: _frame(owner, lib.cairs_table_attachment(table, encode(name)), False)
            for name in _list(lib.cairs_table_attachment_name, table)
        }
    )
    return frame


def to_frame(table: Table) -> pd.DataFrame:
    """Return a table as a frame, with its notes and attachments."""
    return _frame(table, table, False)


def to_people(table: Table) -> pd.DataFrame:
    """Do the same for a result of one row a person, whose words become categoricals."""
    return _frame(table, table, True)


def to_row(table: Table) -> dict[str, Any]:
    """Copy a table's first row."""
    row = {}
    for column in range(lib.cairs_table_column_count(table)):
        name = lib.cairs_table_column_name(table, column)
        if lib.cairs_table_column_type(table, column) == _NUMBER_COLUMN:
            row[decode(name)] = lib.cairs_table_number(table, 0, name)
        else:
            text = lib.cairs_table_text(table, 0, name)
            row[decode(name)] = None if text is None else decode(text)
    return row


def notes(result: pd.DataFrame) -> list[str]:
    """Return a result's summary for people, a line at a time."""
    return list(result.attrs.get("notes", []))


def attachments(result: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Return the further tables that came with a result, such as its match report, by name."""
    return dict(getattr(result.attrs.get("attachments"), "frames", {}))
