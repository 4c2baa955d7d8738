"""Keywords to the library's options, and calls that report progress and can be cancelled."""

from __future__ import annotations

import functools
import signal
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Callable, NamedTuple, Optional

import numpy as np
import pandas as pd
from pandas.api.extensions import ExtensionArray

from ._library import PROGRESS, ArgumentError, Handle, call, decode, encode, encode_path, lib
from ._table import Table, from_frame, to_frame

Progress = Optional[Callable[[str, float], object]]

_PATHS = {"FILE", "CHAIN", "MODEL", "PREFIX"}


def options(name: str) -> pd.DataFrame:
    """List the options of a call, such as "score" or "model_build", with defaults and help."""
    table = Table()
    call(lib.cairs_options_describe, table.out, encode(name))
    frame = to_frame(table)
    return frame.assign(name=frame["name"].str.replace("-", "_"), repeats=frame["repeats"] > 0)


class Declaration(NamedTuple):
    """What the conversion of a keyword needs to know of its option."""

    takes_table: bool = False
    takes_file: bool = False
    repeats: bool = False


@functools.cache
def declared(name: str) -> dict[str, Declaration]:
    """Return the options of a call by name."""
    return {
        row.name: Declaration(
            row.kind == "table", row.kind == "table" or row.value in _PATHS, row.repeats
        )
        for row in options(name).itertuples()
    }


def _text(value: object) -> str:
    if value is None or value is pd.NA:
        raise ArgumentError("a list or a dict of options cannot hold a missing value")
    if isinstance(value, (bool, np.bool_)):
        return "true" if value else "false"
    return str(value)


def _values(value: Any, option: Declaration) -> list[Any]:
    """Several values repeat an option, name people in place of a table, or are joined by commas."""
    if isinstance(value, Mapping):
        if option.takes_table:
            return [value]
        value = [f"{name}={_text(item)}" for name, item in value.items()]
    if not isinstance(
        value, (list, tuple, set, range, np.ndarray, pd.Series, pd.Index, ExtensionArray)
    ):
        return [] if value is None else [value]
    if option.repeats:
        return list(value)
    return [
        {"sample_id": pd.Index(list(value))} if option.takes_table else ",".join(map(_text, value))
    ]


class Options(Handle):
    """The options of one call."""

    def __init__(self, name: str, given: Mapping[str, Any], progress: Progress = None) -> None:
        super().__init__(lib.cairs_options_free)
        call(lib.cairs_options_new, self.out)
        self.progress = progress
        self.failure: BaseException | None = None
        for key, value in given.items():
            option = declared(name).get(key, Declaration())
            for item in _values(value, option):
                self._set(encode(key), item, option)

    def _set(self, name: bytes, value: Any, option: Declaration) -> None:
        if isinstance(value, (pd.DataFrame, Mapping)):
            self.borrowed.append(from_frame(value))
            call(lib.cairs_options_set_table, self, name, self.borrowed[-1])
        elif option.takes_file:
            call(lib.cairs_options_set, self, name, encode_path(value))
        elif isinstance(value, float):
            call(lib.cairs_options_set_number, self, name, value)
        else:
            call(lib.cairs_options_set, self, name, encode(_text(value)))

    def guard(self, function: Callable[..., object], *arguments: object) -> bool:
        """Run Python inside a C call, keeping any exception for later. True asks C to stop."""
        try:
            function(*arguments)
        except BaseException as failure:
            self.failure = failure
        return self.failure is not None

    def _on_progress(self, _context: object, stage: bytes, fraction: float) -> bool:
        if self.progress is not None and self.failure is None:
            self.guard(self.progress, decode(stage), fraction)
        return self.failure is not None

    @contextmanager
    def _guarded_signals(self) -> Iterator[None]:
        """Python runs a handler as a callback starts, where ctypes would discard its exception."""
        handlers = {}
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM, signal.SIGALRM):
                if callable(handler := signal.getsignal(number)):
                    handlers[number] = handler
                    signal.signal(number, functools.partial(self.guard, handler))
        try:
            yield
        finally:
            for number, handler in handlers.items():
                signal.signal(number, handler)

    def run(self, function: Callable[..., int], *arguments: object) -> None:
        """Call a function whose last arguments are the options and the error."""
        callback = PROGRESS(self._on_progress)
        lib.cairs_options_set_progress(self, callback, None)
        try:
            with self._guarded_signals():
                call(function, *arguments, self)
        finally:
            if self.failure is not None:
                raise self.failure from None

    def table(self, function: Callable[..., int], *arguments: object) -> Table:
        """Run a function whose first argument receives a table."""
        table = Table()
        self.run(function, table.out, *arguments)
        return table

    def frame(self, function: Callable[..., int], *arguments: object) -> pd.DataFrame:
        """Return that table as a frame."""
        return to_frame(self.table(function, *arguments))
