import shutil
import subprocess

import pytest


@pytest.fixture(scope="session")
def small(root):
    """The folder of small files of every kind."""
    return root / "tests" / "fixtures" / "small"


@pytest.fixture(scope="session")
def tool():
    """Returns a program's path, or skips the test."""
    return lambda name: shutil.which(name) or pytest.skip(f"{name} is not installed")


@pytest.fixture
def host(root, build, tmp_path):
    """Compiles a C program, linked to the shared library unless `libraries` says otherwise."""

    def compile_host(source, headers=root / "include", libraries=("-lcairs", "-lm")):
        program = tmp_path / source.stem
        flags = ["-O1", "-Wall", "-Werror", "-I", headers, "-L", build, f"-Wl,-rpath,{build}"]
        subprocess.run(["cc", *flags, source, *libraries, "-o", program], check=True)
        return program

    return compile_host
