"""Scores and risks on a Dask cluster, with the bits of a single run.

>>> with Client("scheduler:8786") as client:  # doctest: +SKIP
...     scores = cairs.dask.score(client, chromosome_files, "PGS000018.txt.gz", folder="pieces")

Each task saves one piece in `folder`, and the caller merges them. Dask moves the tasks of a worker
that dies, and a rerun skips the pieces that are already there. The caller and the workers must see
the inputs and `folder` at the same paths.

`genotypes` is a list of files for the same people, such as one a chromosome, and each is a piece.
`pieces=N` divides the sites into N ranges instead, which also suits a single file. A cohort that is
split by person too is a list of such lists, one for each batch of people.
"""

from __future__ import annotations

import hashlib
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Union

import pandas as pd
from distributed import Client, as_completed

from . import __version__, _calls
from ._library import ArgumentError, FilePath
from ._model import ModelLike, open_model
from ._options import Declaration, Progress, declared
from ._table import TableLike

__all__ = ["risk", "score"]

Files = Union[FilePath, Sequence[FilePath]]

_COMPANIONS = (".bim", ".fam", ".pvar", ".pvar.zst", ".psam", ".sample")
_SAME_BITS = ("threads", "kernel")
_FOR_PIECES_ALONE = ("keep", "remove")
_FOR_THE_MERGE_ALONE = ("ambiguous", "match_report", "min_coverage", "sex")


@dataclass
class _Piece:
    files: list[Path]
    place: dict[str, Any]


def _is_path(value: object) -> bool:
    return isinstance(value, (str, os.PathLike))


def _absolute(path: FilePath) -> Path:
    return Path(path).expanduser().absolute()


def _paths(files: Any) -> list[Path]:
    return [_absolute(file) for file in ([files] if _is_path(files) else files)]


def _plan(genotypes: Any, pieces: int | None) -> Iterator[_Piece]:
    is_one_batch = _is_path(genotypes) or all(map(_is_path, genotypes))
    batches = [genotypes] if is_one_batch else genotypes
    for batch, files in enumerate(map(_paths, batches), 1):
        parts = [[file] for file in files] if pieces is None else [files] * pieces
        if not parts or not files:
            raise ArgumentError("a run needs at least one genotype file and one piece")
        for part, chosen in enumerate(parts, 1):
            place = {"piece": f"{part}/{len(parts)}", "batch": f"{batch}/{len(batches)}"}
            yield _Piece(chosen, {**place, "piece_share": pieces is not None})


def _for_workers(value: Any, option: Declaration) -> Any:
    """Workers have their own working folders, so paths are made absolute."""
    if option.repeats and isinstance(value, (list, tuple)):
        return [_for_workers(item, option) for item in value]
    return _absolute(value) if option.takes_file and _is_path(value) else value


def _for_merge(options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if name not in _FOR_PIECES_ALONE}


def _check_names(options: dict[str, Any], *calls: str) -> None:
    """A misspelt keyword must not wait for the merge."""
    for name in options.keys() - {name for call in calls for name in declared(call)}:
        raise ArgumentError(f"unknown option '{name}'")


def _identity(value: Any) -> object:
    """Something whose text changes when an input does."""
    if isinstance(value, pd.DataFrame):
        cells = pd.util.hash_pandas_object(value).to_numpy().tobytes()
        return list(value.columns), hashlib.sha256(cells).hexdigest()
    if isinstance(value, Mapping):
        return [(key, _identity(value[key])) for key in sorted(value) if key not in _SAME_BITS]
    if isinstance(value, Path):
        files = [value, *(value.with_suffix(suffix) for suffix in _COMPANIONS)]
        found = [(str(file), file.stat()) for file in files if file.exists()]
        return [(name, facts.st_size, facts.st_mtime_ns) for name, facts in found]
    if isinstance(value, set):
        return sorted(map(repr, value))
    if pd.api.types.is_list_like(value):
        return [_identity(item) for item in value]
    return value


def _save(piece: _Piece, path: Path, shared: tuple[bytes | None, dict[str, Any]]) -> None:
    model, options = shared
    if model is None:
        _calls.score(piece.files, save_piece=path, **piece.place, **options)
    else:
        _calls.risk(model, None, piece.files, save_piece=path, **piece.place, **options)


def _save_all(
    client: Client,
    model: bytes | None,
    plan: list[_Piece],
    folder: FilePath,
    options: dict[str, Any],
    progress: Progress,
) -> list[Path]:
    """Return the path of every piece, after making those that are not there."""
    # Clinical options stay here, so changing one makes no piece stale.
    known = declared("score" if model is None else "ancestry")
    options = {
        name: _for_workers(value, known[name])
        for name, value in options.items()
        if name in known and name not in _FOR_THE_MERGE_ALONE
    }
    run = repr((__version__, hashlib.sha256(model or b"").hexdigest(), _identity(options)))
    home = _absolute(folder)
    home.mkdir(parents=True, exist_ok=True)

    # A piece's name holds a digest of all that made it, so a stale one is never picked up.
    paths = []
    for number, piece in enumerate(plan, 1):
        digest = hashlib.sha256(repr((run, _identity(vars(piece)))).encode()).hexdigest()[:16]
        paths.append(home / f"{number}-of-{len(plan)}.{digest}.piece")

    # A model may be large, so it travels once. As a task's result it outlives any worker.
    shared = client.submit(partial(tuple, (model, options)), pure=False)
    futures = [
        client.submit(partial(_save, piece, path), shared, pure=False)
        for piece, path in zip(plan, paths)
        if not path.exists()
    ]
    report = progress or (lambda stage, fraction: None)
    try:
        report("saving pieces", 1 - len(futures) / len(plan))
        for done, future in enumerate(as_completed(futures), len(plan) - len(futures) + 1):
            future.result()
            report("saving pieces", done / len(plan))
    finally:
        client.cancel(futures)
    return paths


def score(
    client: Client,
    genotypes: Files | Sequence[Files],
    weights: TableLike | list[TableLike],
    *,
    folder: FilePath,
    pieces: int | None = None,
    progress: Progress = None,
    **options: Any,
) -> pd.DataFrame:
    """Return what `cairs.score` does, with the genotypes read on the cluster."""
    _check_names(options, "score")
    options["weights"] = weights
    paths = _save_all(client, None, list(_plan(genotypes, pieces)), folder, options, progress)
    return _calls.score(paths, progress=progress, **_for_merge(options))


def risk(
    client: Client,
    model: ModelLike,
    patients: TableLike,
    genotypes: Files | Sequence[Files],
    *,
    folder: FilePath,
    pieces: int | None = None,
    progress: Progress = None,
    **options: Any,
) -> pd.DataFrame:
    """Return what `cairs.risk` does. The patients' clinical values stay with the caller."""
    _check_names(options, "risk", "table_read")
    opened = open_model(model)
    plan = list(_plan(genotypes, pieces))
    paths = _save_all(client, bytes(opened), plan, folder, options, progress)
    return _calls.risk(opened, patients, paths, progress=progress, **_for_merge(options))
