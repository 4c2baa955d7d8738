"""Tables in files."""

from __future__ import annotations

import codecs
import ctypes
import io
import os
from typing import IO, Any

import pandas as pd

from ._library import WRITER, FilePath, encode_path, lib
from ._options import Options, Progress, declared
from ._table import Table, TableLike, from_frame


def open_table(source: TableLike, given: dict[str, Any], name: str, progress: Progress) -> Table:
    """Return the input of the call `name`, taking from `given` what only reading a file uses."""
    if not isinstance(source, (str, os.PathLike)):
        return from_frame(source)
    reading = {
        key: given[key] if key in declared(name) else given.pop(key)
        for key in given.keys() & declared("table_read").keys()
    }
    return Options("table_read", reading, progress).table(lib.cairs_table_read, encode_path(source))


def read_table(path: FilePath, *, progress: Progress = None, **options: Any) -> pd.DataFrame:
    """Read delimited text as the command does. Every column is text, so identifiers stay whole."""
    return Options("table_read", options, progress).frame(lib.cairs_table_read, encode_path(path))


def write_table(
    frame: pd.DataFrame, target: FilePath | IO[Any], *, progress: Progress = None, **options: Any
) -> None:
    """Write a frame as the command does, to a path or an open file.

    Numbers keep every bit, and a path appears whole or not at all. `format` is tsv, csv or json.
    """
    chosen = Options("table_write", options, progress)
    if isinstance(target, (str, os.PathLike)):
        chosen.run(lib.cairs_table_write, from_frame(frame), encode_path(target))
        return
    convert = (
        codecs.getincrementaldecoder("utf-8")().decode
        if isinstance(target, io.TextIOBase)
        else bytes
    )
    send = target.write

    def write(address: int, size: int) -> None:
        send(convert(ctypes.string_at(address, size)))

    writer = WRITER(lambda _, address, size: chosen.guard(write, address, size))
    chosen.run(lib.cairs_table_stream, from_frame(frame), writer, None)
