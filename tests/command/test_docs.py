"""Runs the manual: each page's blocks in order, in an empty folder with a link to examples/.

The examples in the man pages and in each command's help run among simulated files.

Neighbouring blocks of one language share a session. Blocks that build or install are run by
tests/install, and so is examples/ehr.c, which a page may quote.
"""

import gzip
import itertools
import os
import re
import subprocess
import sys

import pandas as pd
import pytest
from manual import PAGES, ROOT, RUNNABLE, SHOWN_ONLY, blocks_of
from study import plink2

PRELUDE = "#include <cairs.h>\n#include <math.h>\n#include <stdio.h>\n#include <string.h>\n"
COMPILE = "cc -Wall -Werror -x c - $(pkg-config --cflags --libs cairs) -lm -o block && ./block"
INTERPRETERS = {
    "sh": ["bash", "-euo", "pipefail", "-c"],
    "python": [sys.executable, "-W", "error::DeprecationWarning:__main__", "-c"],
}


@pytest.fixture(scope="module")
def run(build, tmp_path_factory):
    """Runs code as a user who has installed the library, the command and both packages."""
    prefix = tmp_path_factory.mktemp("installed")
    words = ["make", "-s", "-o", "all", "install", f"BUILD={build}", f"prefix={prefix}"]
    subprocess.run(words, cwd=ROOT, env={**os.environ, "MAKEFLAGS": ""}, check=True)
    (prefix / "bin/python3").write_text(f'#!/bin/sh\nexec "{sys.executable}" "$@"\n')
    (prefix / "bin/python3").chmod(0o755)
    environment = {
        **os.environ,
        "PATH": f"{prefix / 'bin'}:{os.environ['PATH']}",
        "PKG_CONFIG_PATH": str(prefix / "lib/pkgconfig"),
        "LD_LIBRARY_PATH": str(prefix / "lib"),
        "PYTHONPATH": str(build / "python"),
        "R_LIBS": str(build / "r"),
    }

    def run(language, code, folder):
        if language == "c":
            whole = code if "main(" in code else f"{PRELUDE}int main(void) {{\n{code}}}\n"
            words, given = ["sh", "-c", COMPILE], whole
        elif language == "r":
            words, given = ["Rscript", "-"], "options(warn = 2)\n" + code
        else:
            words, given = [*INTERPRETERS[language], code], ""
        done = subprocess.run(
            words, input=given, cwd=folder, env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, f"{code}\n{done.stderr[-3000:]}"

    return run


def is_quoted(block):
    example = (ROOT / "examples/ehr.c").read_text()
    return block.language == "c" and " ".join(block.code.split()) in " ".join(example.split())


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page_runs(run, page, tmp_path):
    blocks = blocks_of(page)
    assert {block.language for block in blocks} <= RUNNABLE | SHOWN_ONLY
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    chosen = [
        b for b in blocks if b.language in RUNNABLE and not (b.needs_checkout or is_quoted(b))
    ]
    for language, neighbours in itertools.groupby(chosen, lambda block: block.language):
        codes = [block.code for block in neighbours]
        for code in codes if language == "c" else ["\n".join(codes)]:
            run(language, code, tmp_path)


@pytest.fixture(scope="module")
def named_files(study, demo, tmp_path_factory):
    """A simulated file for each name that the man pages and the help use."""
    folder = tmp_path_factory.mktemp("named")
    for name, source in {"PGS000018": "a", "PGS000586": "b"}.items():
        text = (study / f"{source}.txt").read_bytes()
        (folder / f"{name}.txt.gz").write_bytes(gzip.compress(text))
    for c in range(1, 23):
        export = ["--export", "bgen-1.2", "bits=8", "ref-first", "--out", f"chr{c}"]
        plink2(folder, "--pfile", study / "reference", "--chr", str(c), *export)
    patients = pd.read_csv(demo / "patients.csv").rename(columns={"age": "AgeYears"})
    patients.drop(columns="prior_ascvd").to_csv(folder / "clinic.csv", index=False)
    return [*folder.iterdir(), *study.iterdir(), demo / "patients.csv", demo / "cohort.vcf.gz"]


@pytest.mark.parametrize("page", sorted(ROOT.glob("man/*.1")), ids=lambda page: page.name)
def test_a_man_page_s_examples_run_and_then_the_help_s(run, cairs, named_files, page, tmp_path):
    for path in named_files:
        (tmp_path / path.name).symlink_to(path)
    text = page.read_text()
    examples = re.findall(r"^\.Bd -literal.*\n((?:.*\n)*?)\.Ed", text, re.MULTILINE)
    assert examples
    run("sh", "".join(examples).replace("\\e", "\\"), tmp_path)
    for name in re.findall(r'^\.\\" flags of (.*)', text, re.MULTILINE) or [""]:
        shown = cairs(*name.split(), "--help").stdout
        run("sh", re.search(r"Example:\n(.*?)\n\n", shown, re.DOTALL)[1], tmp_path)


@pytest.mark.parametrize(
    ("language", "code"),
    [
        ("sh", "cairs model show absent | cat\ntrue"),
        ("python", "import cairs\ncairs.Model('absent')"),
        ("r", "cairs::model_open('absent')"),
        ("c", 'cairs_model *model;\nreturn cairs_model_open(&model, "absent", NULL, NULL);'),
    ],
)
def test_a_failing_block_is_noticed(run, language, code, tmp_path):
    run(language, code.replace("absent", "crc"), tmp_path)
    with pytest.raises(AssertionError):
        run(language, code, tmp_path)
