"""The ways to give a cohort's genotypes."""

from __future__ import annotations

import io
import os
from collections.abc import Mapping, Sequence
from typing import Any, Union

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ._library import ArgumentError, FilePath, Handle, call, encode_path, lib
from ._table import from_frame


class Dosages:
    """Genotypes in memory: copies of the `alt` allele from 0 to 2, or NaN for no call.

    `values` has a row for each person and a column for each variant; float64 in either memory
    order is used without a copy. `variants` has the columns `chromosome`, `position`, `ref` and
    `alt`, and optionally `id`. `samples` names the rows, and defaults to the index of a frame.
    """

    def __init__(
        self,
        values: ArrayLike | pd.DataFrame,
        variants: pd.DataFrame | Mapping[str, Any],
        samples: Sequence[Any] | pd.Series | None = None,
    ) -> None:
        if isinstance(values, pd.DataFrame):
            samples = values.index if samples is None else samples
            values = values.astype(np.float64, copy=False)
        if samples is None:
            raise ArgumentError("samples must name the rows of an array")
        if isinstance(values, np.ma.MaskedArray):
            values = np.where(values.mask, np.nan, values.data)
        self.values = np.asarray(values, np.float64)
        self.variants = pd.DataFrame(variants)
        self.samples = pd.DataFrame({"sample_id": pd.Index(samples)})
        if self.values.shape != (len(self.samples), len(self.variants)):
            raise ArgumentError(
                f"the dosages have shape {self.values.shape}, but there are "
                f"{len(self.samples)} samples and {len(self.variants)} variants"
            )
        if not self.values.flags.aligned or min(self.values.strides) <= 0:
            self.values = self.values.copy()


Source = Union[FilePath, bytes, Dosages]
GenotypesLike = Union[Source, Sequence[Source]]


def sources_of(genotypes: GenotypesLike) -> list[Source]:
    """Return one source or several as a list."""
    if isinstance(genotypes, io.IOBase):
        raise ArgumentError("give a genotype file by its path or as bytes, not as an open file")
    if isinstance(genotypes, (bytearray, memoryview)):
        return [bytes(genotypes)]
    if isinstance(genotypes, (np.ndarray, pd.DataFrame)) and genotypes.ndim > 1:
        raise ArgumentError("give an array of genotypes as Dosages(values, variants, samples)")
    if isinstance(genotypes, (str, os.PathLike, bytes, Dosages)):
        return [genotypes]
    return list(genotypes)


def open_genotypes(genotypes: GenotypesLike | None) -> Handle | None:
    """Return a handle for a cohort's sources."""
    if genotypes is None:
        return None
    handle = Handle(lib.cairs_genotypes_free)
    call(lib.cairs_genotypes_new, handle.out)
    for source in sources_of(genotypes):
        handle.borrowed.append(source)
        if isinstance(source, bytes):
            call(lib.cairs_genotypes_add_buffer, handle, source, len(source))
        elif isinstance(source, Dosages):
            tables = from_frame(source.variants), from_frame(source.samples)
            handle.borrowed += tables
            values = source.values
            strides = [stride // values.itemsize for stride in reversed(values.strides)]
            call(lib.cairs_genotypes_add_dosages, handle, *tables, values.ctypes.data, *strides)
        else:
            call(lib.cairs_genotypes_add_file, handle, encode_path(source))
    return handle
