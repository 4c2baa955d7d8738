"""The library keeps the interface of its first release, and imports nothing that harms a host."""

import re
import subprocess

import pytest

# Any other import must be judged and added. None of these exits, aborts, prints, reads the
# environment, maps a file, sets a signal's handler, starts a program or uses the network.
ALLOWED = {
    "memory": "malloc calloc realloc aligned_alloc free madvise sysconf",
    "text": r"mem\w+ str(n?len|n?cmp|n?dup|r?chr|str|c?spn|pbrk|n?cpy|tod|tol) qsort bsearch"
    " v?snprintf __xpg_strerror_r",
    "mathematics": "erfc? exp(2|m1)? log(2|10|1p)? pow sqrt cbrt hypot fm(ax|in|od) frexp ldexp"
    " l?l?round l?rint floor ceil trunc nextafter sin cos sincos tanh",
    "files": "(open|pread|f?stat)(64)? read write close fsync access faccessat fchmod fchown"
    " readlink rename unlink mkdir mkdtemp rmdir getpid",
    "the date of a report": "time clock_gettime",
    "threads": r"pthread_(create|join|once|sigmask|mutex_\w+|cond_\w+) sched_yield",
    "starting threads on idle processors": "sched_get(affinity|cpu) __sched_cpucount"
    " pthread_(self|setaffinity_np)",
    "holding back a failed write's signal": "sig(addset|emptyset|fillset|ismember|pending|wait)",
    "dependencies": r"ZSTD_\w+ libdeflate_\w+ inflate\w* crc32 sqlite3_(?!config|load_)\w+"
    r" json_(?!load|dump(f|_file|fd)|set_alloc|object_seed)\w+",
    "the compiler": r"_ITM_\w+ __cxa_finalize __gmon_start__ __errno_location __stack_chk_\w+",
}


@pytest.fixture(scope="module")
def baseline(root):
    return root / "tests" / "abi"


@pytest.fixture(scope="module")
def today(baseline, build, tool, prototypes, tmp_path_factory):
    tool("abidw")
    folder = tmp_path_factory.mktemp("abi")
    subprocess.run([baseline / "record", build / "libcairs.so.1", folder], check=True)
    described = re.findall(r"<function-decl name='(\w+)'", (folder / "libcairs.abi").read_text())
    assert set(described) == set(prototypes), "the library needs debugging information"
    return folder / "libcairs.abi"


def differences(old, new):
    command = ["abidiff", "--no-added-syms", "--no-architecture", old, new]
    done = subprocess.run(command, capture_output=True, text=True)
    return done.stdout + done.stderr if done.returncode else ""


def test_the_interface_has_only_grown(baseline, today):
    assert differences(baseline / "libcairs.abi", today) == ""


@pytest.mark.parametrize(
    ("now", "before", "named"),
    [
        ("size-in-bits='8192'", "size-in-bits='4096'", "cairs_error"),
        ("cairs_table_note", "cairs_table_remark", "cairs_table_remark"),
        ("name='double' size-in-bits='64'", "name='float' size-in-bits='32'", "cairs_table_number"),
    ],
)
def test_the_comparison_sees_a_break(today, tmp_path, now, before, named):
    (tmp_path / "old.abi").write_text(today.read_text().replace(now, before))
    assert named in differences(tmp_path / "old.abi", today)


def test_the_baseline_holds_only_public_types_and_no_paths(baseline):
    text = (baseline / "libcairs.abi").read_text()
    assert set(re.findall(r"<class-decl name='(\w+)' size-in-bits", text)) == {"cairs_error"}
    assert "='/" not in text


def test_constants_keep_their_values(root, baseline):
    old, new = (
        set(re.findall(r"CAIRS_\w+ = -?\d+", (folder / "cairs.h").read_text()))
        for folder in (baseline, root / "include")
    )
    assert old and old <= new


def test_a_program_built_against_the_baseline_header_runs(host, baseline):
    subprocess.run([host(baseline / "client.c", headers=baseline)], check=True)


def test_imports_are_those_of_a_quiet_guest(build):
    listing = subprocess.check_output(["nm", "-Du", build / "libcairs.so.1"], text=True)
    imports = {
        re.sub(r"^__(?!stack)(\w+)_chk$", r"\1", x) for x in re.findall(r" [Uw] (\w+)", listing)
    }
    allowed = re.compile("|".join(" ".join(ALLOWED.values()).split()))
    assert "malloc" in imports
    assert {name for name in imports if not allowed.fullmatch(name)} == set()
