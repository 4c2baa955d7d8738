"""Each way of installing, outside the checkout, followed by the main job."""

import os
import re
import shutil
import subprocess
import sys

import pytest
from manual import PAGES, blocks_of

# Neither the checkout's own packages nor the calling make may reach these builds.
HIDDEN = {"PYTHONPATH", "R_LIBS", "MAKEFLAGS", "MAKELEVEL", "MFLAGS", "BUILD", "CFLAGS"}
ENVIRONMENT = {name: value for name, value in os.environ.items() if name not in HIDDEN}
JOBS = f"-j{os.cpu_count()}"


def run(*words, cwd=None, **variables):
    environment = {**ENVIRONMENT, **{name: str(value) for name, value in variables.items()}}
    done = subprocess.run(words, cwd=cwd, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done.stdout


@pytest.fixture(scope="module")
def inputs(demo):
    return demo / "patients.csv", demo / "cohort.vcf.gz"


@pytest.fixture(scope="module")
def expected(cairs, inputs):
    return cairs("risk", "-m", "cad", "-p", *inputs).stdout


@pytest.fixture(scope="module")
def source(root, tmp_path_factory):
    """What make dist makes, unpacked."""
    folder = tmp_path_factory.mktemp("dist")
    run("make", "dist", f"BUILD={folder}", cwd=root)
    (archive,) = folder.glob("*.tar.gz")
    run("tar", "-xzf", archive, cwd=folder)
    return folder / archive.name.removesuffix(".tar.gz")


@pytest.fixture(scope="module")
def git_url(source, tmp_path_factory):
    folder = tmp_path_factory.mktemp("git") / "libcairs"
    shutil.copytree(source, folder, symlinks=True, ignore=shutil.ignore_patterns("build"))
    run("git", "init", "-q", cwd=folder)
    run("git", "add", ".", cwd=folder)
    author = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    run("git", *author, "commit", "-qm", "The source", cwd=folder)
    return folder.as_uri()


# ---- C ----


@pytest.fixture(scope="module")
def prefix(source, tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    run("./configure", f"--prefix={folder}", cwd=source)
    run("make", JOBS, "install", cwd=source)
    return folder


def test_the_installed_command(prefix, inputs, expected):
    assert run(prefix / "bin/cairs", "risk", "-m", "cad", "-p", *inputs) == expected


@pytest.mark.parametrize("linking", ["shared", "static"])
@pytest.mark.parametrize("compiler", ["cc -std=c99", "c++ -std=c++11 -x c++"])
def test_the_ehr_program(cairs, source, prefix, inputs, tmp_path, compiler, linking):
    static = ["--static"] * (linking == "static")
    flags = run(
        "pkg-config",
        "--cflags",
        "--libs",
        *static,
        "cairs",
        PKG_CONFIG_PATH=prefix / "lib/pkgconfig",
    )
    if static:
        flags = flags.replace("-lcairs", "-l:libcairs.a")
    strict = ["-Wall", "-Wextra", "-pedantic", "-Werror"]
    run(*compiler.split(), *strict, source / "examples/ehr.c", *flags.split(), cwd=tmp_path)
    assert ("libcairs.so.1" in run("objdump", "-p", tmp_path / "a.out")) == (not static)

    sample = cairs.rows("ancestry", inputs[1])[0]["sample_id"]
    patient = (
        "sample_id,age,sex,race,total_cholesterol,hdl_cholesterol,systolic_bp,bp_treated,smoker,"
        f"diabetes,prior_ascvd\n{sample},55,male,white,5.5 mmol/L,1.3 mmol/L,120,no,no,no,no\n"
    )
    (row,) = cairs.rows("risk", "-m", "cad", "-p", "-", inputs[1], input=patient)
    printed = run(tmp_path / "a.out", inputs[1], sample, LD_LIBRARY_PATH=prefix / "lib")
    assert f"with the score {float(row['integrated_risk']):.2%}" in printed


def test_destdir_and_uninstall(source, prefix, tmp_path):
    def files(folder):
        return {str(path.relative_to(folder)) for path in folder.rglob("*") if not path.is_dir()}

    run("make", "install", f"DESTDIR={tmp_path}", "prefix=/opt/cairs", cwd=source)
    assert files(tmp_path / "opt/cairs") == files(prefix)
    assert {"include/cairs.h", "lib/libcairs.so", "share/man/man1/cairs.1"} <= files(prefix)
    assert "libdir=/opt/cairs/lib\n" in (tmp_path / "opt/cairs/lib/pkgconfig/cairs.pc").read_text()
    run("make", "uninstall", f"DESTDIR={tmp_path}", "prefix=/opt/cairs", cwd=source)
    assert files(tmp_path) == set()


def test_the_demo(source, prefix, expected):
    assert "integrated_risk" in run("make", "demo", cwd=source)
    assert (source / "build/demo.tsv").read_text() == expected


# ---- Python ----

CACHED = {"CC": "ccache cc"} if shutil.which("ccache") else {}


@pytest.fixture(scope="module")
def python_sources(source, git_url, tmp_path_factory):
    folder = tmp_path_factory.mktemp("packages")
    words = ["-m", "build", "--no-isolation", "--outdir", folder, source / "bindings/python"]
    run(sys.executable, *words, cwd=folder, **CACHED)
    return {
        "wheel": next(folder.glob("*.whl")),
        "sdist": next(folder.glob("*.tar.gz")),
        "git": f"git+{git_url}#subdirectory=bindings/python",
    }


@pytest.mark.parametrize("kind", ["wheel", "sdist", "git"])
def test_python(python_sources, inputs, expected, tmp_path, kind):
    offline = ["--no-index", "--no-deps", "--no-build-isolation", "--no-cache-dir"]
    install = ["-m", "pip", "install", *offline, "--target", tmp_path, python_sources[kind]]
    run(sys.executable, *install, **CACHED)
    assert (tmp_path / "cairs/py.typed").exists()
    job = (
        "import cairs, sys; cairs.write_table(cairs.risk('cad', *sys.argv[1:]), sys.stdout.buffer)"
    )
    assert run(sys.executable, "-c", job, *inputs, cwd=tmp_path) == expected


# ---- R ----


@pytest.mark.parametrize("kind", ["tarball", "git"])
def test_r(build, source, git_url, inputs, expected, tmp_path, kind):
    if kind == "tarball":
        tarball = build / f"{source.name.replace('libcairs-', 'cairs_')}.tar.gz"
        run("R", "CMD", "INSTALL", "-l", tmp_path, tarball, MAKEFLAGS=JOBS)
    else:
        arguments = 'subdir = "bindings/r", git = "external", dependencies = FALSE, upgrade = FALSE'
        script = f"options(repos = NULL); remotes::install_git(commandArgs(TRUE), {arguments})"
        run("Rscript", "-e", script, git_url, R_LIBS=tmp_path, MAKEFLAGS=JOBS)
    assert (tmp_path / "cairs/DESCRIPTION").exists()
    job = 'x <- commandArgs(TRUE); cat(cairs::format_table(cairs::risk("cad", x[1], x[2])))'
    assert run("Rscript", "-e", job, *inputs, R_LIBS=tmp_path) == expected


# ---- The manual ----

# CI itself runs check and lint, and the benchmark takes many minutes, so make only plans these.
PLANNED_ONLY = r"\bmake(?= [^\n#&;]*\b(check|bench|lint))"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page_s_commands_that_build_and_install(source, prefix, tmp_path, page):
    """They run as written in the unpacked source, and whatever they install goes to `tmp_path`."""
    python = f'CC="{CACHED.get("CC", "cc")}" exec "{sys.executable}"'
    programs = {
        "sudo": 'exec "$@"',
        "ldconfig": f'exec /sbin/ldconfig -n "{tmp_path}"',
        "python3": f'{python} "$@"',
        "pip": f'{python} -m pip "$@"',
    }
    for name, line in programs.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{line}\n")
        (tmp_path / name).chmod(0o755)
    offline = {"PIP_NO_INDEX": 1, "PIP_NO_DEPS": 1, "PIP_NO_BUILD_ISOLATION": 0}
    places = {"DESTDIR": tmp_path, "PIP_TARGET": tmp_path, "R_LIBS": tmp_path}
    settings = {"PATH": f"{tmp_path}:{os.environ['PATH']}", "MAKEFLAGS": JOBS, **offline, **places}
    for block in blocks_of(page):
        if block.needs_checkout:
            code = re.sub(PLANNED_ONLY, "make --dry-run", block.code)
            run("bash", "-euo", "pipefail", "-c", code, cwd=source, **settings)
