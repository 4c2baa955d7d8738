"""Risk models."""

from __future__ import annotations

import tempfile
from pathlib import Path
from typing import Any, Callable, Union

import pandas as pd

from ._genotypes import GenotypesLike, open_genotypes
from ._library import FilePath, Handle, call, encode_path, lib
from ._options import Options, Progress
from ._table import Table, to_frame


class Model:
    """A risk model. It is read-only, so threads may share it, and it can be pickled.

    `source` is "cad" or "crc", the path of a packed model, a manifest or its folder, or the bytes
    of a packed model. Open a model once and reuse it; `threads` speeds a large one.
    """

    def __init__(self, source: FilePath | bytes, **options: Any) -> None:
        chosen = Options("model_open", options)
        self._as_parameter_ = handle = Handle(lib.cairs_model_free)
        if isinstance(source, bytes):
            call(lib.cairs_model_open_buffer, handle.out, source, len(source), chosen)
        else:
            call(lib.cairs_model_open, handle.out, encode_path(source), chosen)

    @staticmethod
    def build(
        reference: GenotypesLike | None = None, *, progress: Progress = None, **options: Any
    ) -> tuple[Model, pd.DataFrame]:
        """Make a model from a scoring file, labelled reference genotypes and published effects.

        Returns the model and a summary. `options("model_build")` lists the keywords.
        """
        chosen = Options("model_build", options, progress)
        return make_model(chosen, lib.cairs_model_build, open_genotypes(reference))

    def _frame(self, function: Callable[..., int]) -> pd.DataFrame:
        table = Table()
        call(function, table.out, self)
        return to_frame(table)

    def describe(self) -> pd.DataFrame:
        """Return the name, checksum, outcome, population, validation status, sources and terms."""
        return self._frame(lib.cairs_model_describe)

    def check(self) -> pd.DataFrame:
        """Check that the model's figures are consistent, in `check`, `status` and `detail`."""
        return self._frame(lib.cairs_model_check)

    def sites(self, **options: Any) -> pd.DataFrame:
        """List the sites that a laboratory must supply."""
        return Options("model_sites", options).frame(lib.cairs_model_sites, self)

    def pack(self, path: FilePath) -> None:
        """Save the model as one checksummed file."""
        call(lib.cairs_model_pack, self, encode_path(path))

    def unpack(self, folder: FilePath) -> None:
        """Save the model as a manifest and text tables in a new folder."""
        call(lib.cairs_model_unpack, self, encode_path(folder))

    def __bytes__(self) -> bytes:
        with tempfile.TemporaryDirectory() as folder:
            self.pack(path := Path(folder, "model"))
            return path.read_bytes()

    def __reduce__(self) -> tuple[type[Model], tuple[bytes]]:
        return Model, (bytes(self),)

    def __repr__(self) -> str:
        facts = self.describe().set_index("field")["value"]
        return f"<cairs.Model {facts['name']}, checksum {facts['checksum']}>"


ModelLike = Union[Model, FilePath, bytes]


def open_model(model: ModelLike) -> Model:
    """Return a model, opening it if need be."""
    return model if isinstance(model, Model) else Model(model)


def make_model(
    chosen: Options, function: Callable[..., int], *arguments: object
) -> tuple[Model, pd.DataFrame]:
    """Run a function whose first arguments receive a model and its summary."""
    model, summary = Model.__new__(Model), Table()
    model._as_parameter_ = Handle(lib.cairs_model_free)
    chosen.run(function, model._as_parameter_.out, summary.out, *arguments)
    return model, to_frame(summary)
