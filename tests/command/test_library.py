"""What the libraries export, and what the bindings reach, held equal to the header."""

import re
import subprocess

import pytest


def names_in(paths, pattern):
    return {name for path in paths for name in re.findall(pattern, path.read_text())}


def symbols(*arguments):
    listing = subprocess.check_output(["nm", "--defined-only", *arguments], text=True)
    return {words[2] for words in map(str.split, listing.splitlines()) if len(words) == 3}


def test_the_shared_library_exports_the_header_with_a_version(build, prototypes):
    expected = {f"{name}@@CAIRS_0.1" for name in prototypes} | {"CAIRS_0.1"}
    assert symbols("--dynamic", build / "libcairs.so.1") == expected


def test_the_static_library_keeps_its_inner_names_local(build, prototypes):
    assert symbols("--extern-only", build / "libcairs.a") == set(prototypes)


def test_the_library_cannot_reach_the_network(build):
    listing = subprocess.check_output(["nm", "-Du", build / "libcairs.so.1"], text=True)
    needed = {line.split()[-1].split("@")[0] for line in listing.splitlines()}
    assert "pthread_create" in needed
    assert not needed & {"socket", "connect", "getaddrinfo", "system", "popen", "dlopen"}


def test_the_soname(build):
    headers = subprocess.check_output(["objdump", "-p", build / "libcairs.so"], text=True)
    assert re.search(r"SONAME +libcairs\.so\.1\n", headers)


@pytest.mark.parametrize(
    ("files", "pattern"),
    [("python/cairs/*.py", r"\blib\.(cairs_\w+)"), ("r/src/*.c", r"\b(cairs_\w+)")],
)
def test_every_function_has_a_binding(root, prototypes, files, pattern):
    assert set(prototypes) - names_in((root / "bindings").glob(files), pattern) == set()


def test_r_calls_every_routine_that_it_registers(root):
    registered = names_in([root / "bindings/r/src/glue.h"], r"\bX\((\w+), \d\)")
    assert names_in(root.glob("bindings/r/R/*.R"), r"\.Call\(\s*C_(\w+)") == registered


def test_the_bindings_use_the_public_header_alone(root):
    sources = [*root.glob("bindings/cli/*.[ch]"), *root.glob("bindings/r/src/*.[ch]")]
    assert names_in(sources, r'#include "(.*)"') == {"cairs.h", "cli.h", "glue.h"}


def test_every_call_that_takes_options_describes_them(root, prototypes):
    takers = {
        name.removeprefix("cairs_")
        for name, types in prototypes.items()
        if "const cairs_options *" in types
    }
    assert names_in([root / "lib/api/library.c"], r'\{"(\w+)", \w+_OPTIONS\}') == takers


def test_the_r_package_has_the_library_version(cairs, root):
    version = cairs("--version").stdout.split()[1]
    assert f"\nVersion: {version}\n" in (root / "bindings/r/DESCRIPTION").read_text()
