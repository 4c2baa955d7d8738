"""From genotypes and routine clinical data to absolute disease risk.

>>> import cairs
>>> risks = cairs.risk("cad", "patients.csv", "cohort.vcf.gz")  # doctest: +SKIP

Tables go in as paths, pandas frames or dicts of columns, and come back as frames. Genotypes are a
path, the bytes of a file, `Dosages`, or a list of those that makes one cohort.

Keywords are the command's flags with underscores; `options("risk")` lists a call's own. A list
repeats an option or names the people to `keep`, a dict gives NAME=VALUE pairs, and a frame stands
in for a table's file. Long calls also take `progress`, a function of the stage's name and the
fraction done. Ctrl-C, or an exception from that function, cancels the call.
"""

from ._calls import (
    ancestry,
    calibrate,
    fit,
    patient_risk,
    read_fhir,
    report,
    risk,
    score,
    self_test,
    validate,
)
from ._files import read_table, write_table
from ._genotypes import Dosages
from ._library import (
    ArgumentError,
    CancelledError,
    DataError,
    Error,
    FileError,
    FormatError,
    LimitError,
    OutOfMemoryError,
    lib,
)
from ._model import Model
from ._options import options
from ._table import attachments, notes

__version__: str = lib.cairs_version().decode()
__all__ = [
    "ArgumentError",
    "CancelledError",
    "DataError",
    "Dosages",
    "Error",
    "FileError",
    "FormatError",
    "LimitError",
    "Model",
    "OutOfMemoryError",
    "ancestry",
    "attachments",
    "calibrate",
    "fit",
    "notes",
    "options",
    "patient_risk",
    "read_fhir",
    "read_table",
    "report",
    "risk",
    "score",
    "self_test",
    "validate",
    "write_table",
]
