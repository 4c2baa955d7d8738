"""Keywords to the library's options, and calls that report progress and can be cancelled."""

from __future__ import annotations

import functools
import os
import signal
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Callable, NamedTuple, Optional

import numpy as np
import pandas as pd

from ._library import PROGRESS, Handle, call, decode, encode, lib
from ._table import Table, from_frame, to_frame

Progress = Optional[Callable[[str, float], object]]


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
            row.kind == "table", row.kind == "table" or row.value == "FILE", row.repeats
        )
        for row in options(name).itertuples()
    }


def _text(value: object) -> str:
    if isinstance(value, (bool, np.bool_)):
        return "true" if value else "false"
    return str(os.fspath(value) if isinstance(value, os.PathLike) else value)


def _values(value: Any, option: Declaration) -> list[Any]:
    """Several values repeat an option that repeats, and are a comma-separated list for others."""
    if isinstance(value, Mapping):
        if option.takes_table:
            return [value]
        value = [f"{name}={_text(item)}" for name, item in value.items()]
    if not isinstance(value, (list, tuple, range, np.ndarray, pd.Series, pd.Index)):
        return [] if value is None else [value]
    return list(value) if option.repeats else [",".join(map(_text, value))]


class Options(Handle):
    """The options of one call."""

    def __init__(self, name: str, given: Mapping[str, Any], progress: Progress = None) -> None:
        super().__init__(lib.cairs_options_free)
        call(lib.cairs_options_new, self.out)
        self.progress = progress
        self.failure: BaseException | None = None
        for key, value in given.items():
            for item in _values(value, declared(name).get(key, Declaration())):
                self._set(encode(key), item)

    def _set(self, name: bytes, value: Any) -> None:
        if isinstance(value, (pd.DataFrame, Mapping)):
            self.borrowed.append(from_frame(value))
            call(lib.cairs_options_set_table, self, name, self.borrowed[-1])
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

    def frame(self, function: Callable[..., int], *arguments: object) -> pd.DataFrame:
        """Run a function whose first argument receives a table."""
        table = Table()
        self.run(function, table.out, *arguments)
        return to_frame(table)
