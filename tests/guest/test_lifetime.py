"""A host that lives long: it reloads the library, and calls it a million times."""

import os
import subprocess
from pathlib import Path

HERE = Path(__file__).parent

# The allocator counts the chunks in this cache as in use.
EXACT_HEAP = os.environ | {"GLIBC_TUNABLES": "glibc.malloc.tcache_count=0"}


def run(*command):
    done = subprocess.run(command, capture_output=True, text=True, env=EXACT_HEAP)
    assert done.returncode == 0, done.stderr
    return done


def columns(text):
    return zip(*(map(int, line.split()) for line in text.splitlines()), strict=True)


def test_reloading_gives_the_same_result_and_leaves_nothing(cairs, host, build, demo):
    files = demo / "patients.csv", demo / "cohort.vcf.gz"
    done = run(host(HERE / "reload.c", libraries=["-ldl"]), build / "libcairs.so.1", *files)
    heap, descriptors = columns(done.stderr)
    assert done.stdout == 8 * cairs("risk", "-m", "cad", "-p", *files).stdout
    assert len(set(descriptors)) == 1
    assert heap[-1] - heap[2] < 512


def test_memory_is_flat_over_a_million_calls(host, demo):
    heap, integrated = columns(
        run(host(HERE / "million.c"), demo / "cohort.vcf.gz", "SIM001").stdout
    )
    assert len(heap) == 10
    assert 900_000 < integrated[-1] < 990_000
    assert heap[-1] - heap[1] < 512
