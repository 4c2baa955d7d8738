"""Scores, ancestry, risk, reports, validation and fitting."""

from __future__ import annotations

import ctypes
import json
from collections.abc import Mapping
from typing import Any

import pandas as pd

from ._files import open_table
from ._genotypes import GenotypesLike, open_genotypes
from ._library import Handle, call, decode, lib
from ._model import Model, ModelLike, make_model, open_model
from ._options import Options, Progress
from ._table import Table, TableLike, attachments, from_frame, from_row, to_frame, to_people, to_row


def score(
    genotypes: GenotypesLike,
    weights: TableLike | list[TableLike],
    *,
    progress: Progress = None,
    **options: Any,
) -> pd.DataFrame:
    """Sum weight x effect-allele dosage for each person and each score in `weights`.

    Returns `sample_id`, then `ID`, `ID_coverage` and `ID_status` for each score. A sum that cannot
    be trusted is NaN, and its status says why.
    """
    chosen = Options("score", {"weights": weights, **options}, progress)
    return to_people(chosen.table(lib.cairs_score, open_genotypes(genotypes)))


def ancestry(
    model: ModelLike, genotypes: GenotypesLike, *, progress: Progress = None, **options: Any
) -> pd.DataFrame:
    """Project people on a model's ancestry panel.

    Returns `sample_id`, the principal components, the five ancestry fractions and `status`.
    """
    chosen = Options("ancestry", options, progress)
    return to_people(chosen.table(lib.cairs_ancestry, open_model(model), open_genotypes(genotypes)))


def risk(
    model: ModelLike,
    patients: TableLike | None,
    genotypes: GenotypesLike | None = None,
    *,
    progress: Progress = None,
    **options: Any,
) -> pd.DataFrame:
    """Give the absolute risk of each row of `patients`, joined to `genotypes` by `sample_id`.

    Returns `clinical_risk` and `integrated_risk` as fractions, with `prs_z`, `prs_percentile`,
    `category`, `coverage`, `status` and `reason`, among others. A withheld value is NaN.
    The result has the index of `patients`, which may be None with `save_piece`.
    """
    table = None if patients is None else open_table(patients, options, "risk", progress)
    chosen = Options("risk", options, progress)
    risks = to_people(
        chosen.table(lib.cairs_risk, open_model(model), table, open_genotypes(genotypes))
    )
    # pandas aligns on the index, so a new one would assign risks to the wrong rows of `patients`.
    if isinstance(patients, pd.DataFrame) and len(risks) == len(patients):
        names = [None if name in risks else name for name in patients.index.names]
        risks.index = patients.index.set_names(names)
    return risks


def patient_risk(
    model: ModelLike,
    patient: Mapping[str, Any],
    genotypes: GenotypesLike | None = None,
    **options: Any,
) -> dict[str, Any]:
    """Do what `risk` does for one patient, from a dict to a dict, without the cost of frames.

    A measurement may come with its unit: `{"total_cholesterol": (5.2, "mmol/L"), ...}`.
    """
    inputs = open_model(model), from_row(patient), open_genotypes(genotypes)
    return to_row(Options("risk", options).table(lib.cairs_risk, *inputs))


def read_fhir(bundle: str | bytes | Mapping[str, Any], **options: Any) -> pd.DataFrame:
    """Turn a FHIR R4 Bundle, as JSON text or parsed, into a patients frame of one row.

    The attachment `inputs` says where each value came from and how old it is.
    """
    if isinstance(bundle, Mapping):
        bundle = json.dumps(bundle)
    text = bundle.encode() if isinstance(bundle, str) else bundle
    return Options("fhir_read", options).frame(lib.cairs_fhir_read, text, len(text))


def report(
    model: ModelLike, patients: TableLike, risks: pd.DataFrame, row: int = 0, **options: Any
) -> str:
    """Render one row of what `risk` made from `patients`; `format` is fhir, json or html."""
    text = Handle(lib.cairs_text_free)
    if isinstance(patients, pd.DataFrame) and len(patients) == 1:
        options.setdefault("fhir_inputs", attachments(patients).get("inputs"))
    inputs = open_model(model), open_table(patients, options, "report", None), from_frame(risks)
    Options("report", options).run(lib.cairs_report, text.out, *inputs, row)
    return decode(ctypes.string_at(text._as_parameter_))


def self_test() -> pd.DataFrame:
    """Verify this installation against known answers, in `check`, `status` and `detail`."""
    table = Table()
    call(lib.cairs_self_test, table.out)
    return to_frame(table)


def validate(
    cohort: TableLike, model: ModelLike | None = None, *, progress: Progress = None, **options: Any
) -> pd.DataFrame:
    """Measure the calibration, discrimination, effect size and stratification of risks.

    The keywords `time`, `event`, `risk` and `horizon` say what to compare. Returns `group`,
    `model`, `statistic`, `estimate`, `lower`, `upper` and `p`, with curves as attachments.
    """
    table = open_table(cohort, options, "validate", progress)
    opened = None if model is None else open_model(model)
    return Options("validate", options, progress).frame(lib.cairs_validate, table, opened)


def calibrate(
    model: ModelLike,
    cohort: TableLike,
    genotypes: GenotypesLike | None = None,
    *,
    progress: Progress = None,
    **options: Any,
) -> tuple[Model, pd.DataFrame]:
    """Return a model recalibrated to a cohort, and the old and new compared on held-out people."""
    table = open_table(cohort, options, "calibrate", progress)
    inputs = open_model(model), table, open_genotypes(genotypes)
    return make_model(Options("calibrate", options, progress), lib.cairs_calibrate, *inputs)


def fit(
    cohort: TableLike,
    genotypes: GenotypesLike | None = None,
    panel_genotypes: GenotypesLike | None = None,
    *,
    progress: Progress = None,
    **options: Any,
) -> tuple[Model, pd.DataFrame]:
    """Fit a model to a cohort by `recipe`: cairs, gpsmult or crc.

    The ancestry panel is fitted on `panel_genotypes`, or taken from a model that the keywords
    name. Returns the model and a summary of what was chosen and why.
    """
    table = open_table(cohort, options, "fit", progress)
    inputs = table, open_genotypes(genotypes), open_genotypes(panel_genotypes)
    return make_model(Options("fit", options, progress), lib.cairs_fit, *inputs)
