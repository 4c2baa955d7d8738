"""The shared library: its prototypes, its handles and its errors."""

from __future__ import annotations

import ctypes
import os
from ctypes import CFUNCTYPE, c_char_p, c_double, c_int, c_size_t, c_void_p
from pathlib import Path
from typing import Any, Callable, Union

FilePath = Union[str, "os.PathLike[str]"]


class Error(Exception):
    """The base of every error that the library reports."""


class OutOfMemoryError(Error, MemoryError):
    """Memory or a thread could not be had."""


class ArgumentError(Error, ValueError):
    """The call itself is wrong, as with an unknown option."""


class FileError(Error, OSError):
    """The system could not open, read or write a file."""


class FormatError(Error, ValueError):
    """Input is malformed, truncated or corrupt."""


class DataError(Error, ValueError):
    """Input is well formed but cannot be used, as with the wrong genome build."""


class LimitError(Error):
    """Input is past a stated limit."""


class CancelledError(Error):
    """The call was asked to stop."""


ERRORS: dict[int, type[Error]] = {
    1: OutOfMemoryError,
    2: ArgumentError,
    3: FileError,
    4: FormatError,
    5: DataError,
    6: LimitError,
    7: CancelledError,
}


class _Failure(ctypes.Structure):
    _fields_ = (("code", ctypes.c_int32), ("message", ctypes.c_char * 1020))


PROGRESS = CFUNCTYPE(c_int, c_void_p, c_char_p, c_double)
WRITER = CFUNCTYPE(c_int, c_void_p, c_void_p, c_size_t)

# Each prototype is a letter for the result, a colon, and a letter for each argument.
_TYPES: dict[str, Any] = {
    "v": None,
    "i": c_int,
    "z": c_size_t,
    "d": c_double,
    "s": c_char_p,
    "p": c_void_p,
}
PROTOTYPES = {
    "cairs_version": "s:",
    "cairs_text_free": "v:p",
    "cairs_options_new": "i:pp",
    "cairs_options_free": "v:p",
    "cairs_options_set": "i:pssp",
    "cairs_options_set_number": "i:psdp",
    "cairs_options_set_table": "i:pspp",
    "cairs_options_set_progress": "v:ppp",
    "cairs_options_describe": "i:psp",
    "cairs_table_new": "i:pzp",
    "cairs_table_free": "v:p",
    "cairs_table_read": "i:pspp",
    "cairs_table_write": "i:pspp",
    "cairs_table_stream": "i:ppppp",
    "cairs_table_set_number": "i:pzsdp",
    "cairs_table_set_text": "i:pzssp",
    "cairs_table_set_quantity": "i:pzsdsp",
    "cairs_table_add_numbers": "i:pspp",
    "cairs_table_add_levels": "i:pspszp",
    "cairs_table_row_count": "z:p",
    "cairs_table_column_count": "z:p",
    "cairs_table_column_name": "s:pz",
    "cairs_table_column_type": "i:pz",
    "cairs_table_number": "d:pzs",
    "cairs_table_text": "s:pzs",
    "cairs_table_numbers": "p:pz",
    "cairs_table_codes": "p:pz",
    "cairs_table_levels": "p:pzp",
    "cairs_table_note": "s:pz",
    "cairs_table_attachment_name": "s:pz",
    "cairs_table_attachment": "p:ps",
    "cairs_genotypes_new": "i:pp",
    "cairs_genotypes_free": "v:p",
    "cairs_genotypes_add_file": "i:psp",
    "cairs_genotypes_add_buffer": "i:ppzp",
    "cairs_genotypes_add_dosages": "i:ppppzzp",
    "cairs_model_open": "i:pspp",
    "cairs_model_open_buffer": "i:ppzpp",
    "cairs_model_free": "v:p",
    "cairs_model_describe": "i:ppp",
    "cairs_model_sites": "i:pppp",
    "cairs_model_check": "i:ppp",
    "cairs_model_pack": "i:psp",
    "cairs_model_unpack": "i:psp",
    "cairs_model_build": "i:ppppp",
    "cairs_score": "i:pppp",
    "cairs_ancestry": "i:ppppp",
    "cairs_risk": "i:pppppp",
    "cairs_fhir_read": "i:pszpp",
    "cairs_report": "i:ppppzpp",
    "cairs_self_test": "i:pp",
    "cairs_validate": "i:ppppp",
    "cairs_calibrate": "i:ppppppp",
    "cairs_fit": "i:ppppppp",
}

lib = ctypes.CDLL(str(Path(__file__).with_name("libcairs.so")))
for _name, _letters in PROTOTYPES.items():
    getattr(lib, _name).restype = _TYPES[_letters[0]]
    getattr(lib, _name).argtypes = [_TYPES[letter] for letter in _letters[2:]]


def call(function: Callable[..., int], *arguments: object) -> None:
    """Call a function whose last argument is the error, and raise if it fails."""
    failure = _Failure()
    code = function(*arguments, ctypes.byref(failure))
    if code:
        raise ERRORS.get(code, Error)(failure.message.decode(errors="replace"))


def encode(text: str | bytes) -> bytes:
    """Return text as a C string in UTF-8."""
    encoded = text.encode(errors="surrogateescape") if isinstance(text, str) else text
    if b"\0" in encoded:
        raise ArgumentError("text cannot hold a NUL character")
    return encoded


def encode_path(path: FilePath) -> bytes:
    """Return a path as a C string, in the file system's encoding and with its ~ expanded."""
    if not isinstance(path, (str, os.PathLike)):
        raise ArgumentError(f"a path or a name is needed, not {type(path).__name__}")
    return encode(os.fsencode(os.path.expanduser(path)))


def decode(text: bytes) -> str:
    """Return C text as a string that `encode` turns back into the same bytes."""
    return text.decode(errors="surrogateescape")


class Handle:
    """Owns one of the library's objects, and keeps alive whatever that borrows."""

    def __init__(self, free: Callable[[c_void_p], None]) -> None:
        self._free = free
        self._as_parameter_ = c_void_p()
        self.out = ctypes.byref(self._as_parameter_)
        self.borrowed: list[object] = []

    def __del__(self) -> None:
        self._free(self._as_parameter_)
