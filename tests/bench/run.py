"""Time libcairs beside its peers on simulated data, and check that the answers agree.

Data is made once, under BENCH_DATA (build/bench-data unless set). The exit status is 1 if a case
fails or a target is missed.
"""

import argparse
import importlib
import os
import sys
import tempfile
from fnmatch import fnmatchcase
from pathlib import Path

from harness import CASES, HEADER, Bench, BenchError


def parse_arguments() -> argparse.Namespace:
    """Read the command line."""
    parser = argparse.ArgumentParser(description=__doc__, epilog="cases: " + " ".join(CASES))
    parser.add_argument("cases", nargs="*", help="names or patterns, such as 'score-*'")
    parser.add_argument("--no-peers", action="store_true", help="use the peers' last results")
    parser.add_argument("--threads", type=int, default=os.cpu_count(), help="for us and the peers")
    parser.add_argument("--repeats", type=int, default=3, help="runs of ours; the best counts")
    arguments = parser.parse_args()
    for pattern in arguments.cases:
        if not any(fnmatchcase(name, pattern) for name in CASES):
            parser.error(f"no case is named {pattern}")
    return arguments


def main() -> int:
    """Run the chosen cases."""
    for path in sorted(Path(__file__).parent.glob("cases_*.py")):
        importlib.import_module(path.stem)
    arguments = parse_arguments()
    print(f"Simulated data, warm cache, {arguments.threads} threads\n{HEADER.rstrip()}", flush=True)
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(arguments.threads, arguments.repeats, not arguments.no_peers, Path(scratch))
        for name, function in CASES.items():
            if any(fnmatchcase(name, pattern) for pattern in arguments.cases or ["*"]):
                try:
                    function(bench)
                except BenchError as failure:
                    print(f"{name} FAILED: {failure}", flush=True)
                    bench.missed.append(name)
    if bench.missed:
        print("Not met: " + "; ".join(bench.missed))
    return 1 if bench.missed else 0


if __name__ == "__main__":
    sys.exit(main())
