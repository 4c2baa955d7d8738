"""What a benchmark case uses to make its data, time commands and report a row."""

import fcntl
import json
import os
import shlex
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / os.environ.get("BUILD", "build")
DATA = ROOT / os.environ.get("BENCH_DATA", BUILD / "bench-data")
CAIRS = BUILD / "cairs"
ROW = "{:<34} {:>8} {:>8}  {:<22} {:>7} {:>7}  {:<7} {:>7}  {}"
HEADER = ROW.format("", "ours, s", "peer, s", "peer", "ratio", "target", "", "peak MB", "")

Command = Sequence[object]


class BenchError(Exception):
    """A command failed, or our answer is not the peer's."""


@dataclass(frozen=True)
class Timing:
    """One command's time, peak resident memory and standard output."""

    name: str
    seconds: float
    megabytes: float
    output: str
    cached: bool = False

    def inner(self) -> "Timing":
        """Take the seconds from the first word printed, for a program that times its own work."""
        return replace(self, seconds=float(self.output.split()[0]))


def program(name: str) -> Path:
    """Return the program built from tests/bench/NAME.c."""
    return BUILD / "tests" / "bench" / name


def run(command: Command | str, folder: Path) -> str:
    """Run a command, or a shell line, in a folder and return what it printed."""
    words = ["bash", "-o", "pipefail", "-c", command] if isinstance(command, str) else command
    text = [str(word) for word in words]
    done = subprocess.run(text, cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise BenchError(f"{shlex.join(text)} failed:\n{(done.stdout + done.stderr)[-2000:]}")
    return done.stdout


def dataset(name: str, make: Command | str | Callable[[Path], object]) -> Path:
    """Return DATA/name. The first time, `make` runs in an empty folder whose files move to DATA."""
    path = DATA / name
    if path.exists():
        return path
    DATA.mkdir(parents=True, exist_ok=True)
    with (DATA / f".{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not path.exists():
            with tempfile.TemporaryDirectory(dir=DATA) as scratch:
                folder = Path(scratch)
                _ = make(folder) if callable(make) else run(make, folder)
                for made in sorted(folder.iterdir(), key=lambda file: file.name == name):
                    made.replace(DATA / made.name)
    return path


def warm(command: Command) -> None:
    """Bring the data files that a command names into the page cache."""
    for word in command:
        if isinstance(word, Path) and word.is_file() and DATA in word.parents:
            with word.open("rb", buffering=0) as file:
                while file.read(1 << 22):
                    pass


def measure(name: str, command: Command, folder: Path) -> Timing:
    """Time one run of a command."""
    with tempfile.NamedTemporaryFile("r") as result:
        output = run([program("measure"), result.name, *command], folder)
        seconds, kilobytes = map(float, result.read().split())
    return Timing(name, seconds, kilobytes / 1024, output)


@dataclass
class Bench:
    """What a case is given. We run in `scratch`, and the peers in `peers`, which is kept."""

    threads: int
    repeats: int
    runs_peers: bool
    scratch: Path
    missed: list[str] = field(default_factory=list)
    timed: set[str] = field(default_factory=set)

    @property
    def peers(self) -> Path:
        """The folder that holds the peers' last outputs and times."""
        folder = DATA / "peers" / f"{self.threads}-threads"
        folder.mkdir(parents=True, exist_ok=True)
        return folder

    def ours(self, command: Command) -> Timing:
        """Time the best of several runs, with the highest peak of any."""
        warm(command)
        runs = [measure("cairs", command, self.scratch) for _ in range(self.repeats)]
        best = min(runs, key=lambda timing: timing.seconds)
        return replace(best, megabytes=max(timing.megabytes for timing in runs))

    def peer(self, name: str, key: str, command: Command) -> Timing | None:
        """Time a peer once for each `key`. With peers off, return its last time if there is one."""
        record = self.peers / f"{key}.json"
        if self.runs_peers and key not in self.timed:
            warm(command)
            timing = measure(name, command, self.peers)
            record.write_text(json.dumps([timing.seconds, timing.megabytes, timing.output]))
            self.timed.add(key)
        if not record.exists():
            return None
        seconds, megabytes, output = json.loads(record.read_text())
        return Timing(name, seconds, megabytes, output, cached=key not in self.timed)

    def report(
        self,
        label: str,
        ours: Timing,
        peer: Timing | None,
        target: float | None,
        megabytes: float | None = None,
        note: str = "",
    ) -> None:
        """Print a row. `target` is the least ratio and `megabytes` the most memory."""
        is_slow = peer is not None and target is not None and peer.seconds < target * ours.seconds
        is_large = megabytes is not None and ours.megabytes > megabytes
        verdict = "met" if peer and target else ""
        if is_slow or is_large:
            verdict = "SLOW" if is_slow else "LARGE"
            self.missed.append(label)
        row = ROW.format(
            label,
            f"{ours.seconds:.3f}",
            f"{peer.seconds:.2f}" if peer else "",
            peer.name + " (cached)" * peer.cached if peer else "",
            f"{peer.seconds / ours.seconds:.1f}x" if peer else "",
            f"{target:g}x" if target else "",
            verdict,
            f"{ours.megabytes:.0f}",
            note,
        )
        print(row.rstrip(), flush=True)


def fastest(*timings: Timing | None) -> Timing | None:
    """Return the quickest of the peers that have a time."""
    return min(filter(None, timings), key=lambda timing: timing.seconds, default=None)


def agree(what: str, ours: ArrayLike, theirs: ArrayLike, tolerance: float) -> None:
    """Fail the case unless the two answers are within `tolerance` everywhere."""
    left, right = np.asarray(ours, dtype=float), np.asarray(theirs, dtype=float)
    if left.shape != right.shape:
        raise BenchError(f"{what}: our shape is {left.shape} and the peer's {right.shape}")
    worst = np.max(np.abs(left - right))
    if not worst <= tolerance:
        raise BenchError(f"{what}: we differ from the peer by {worst:g}, over {tolerance:g}")


Case = Callable[[Bench], None]
CASES: dict[str, Case] = {}


def case(name: str) -> Callable[[Case], Case]:
    """Register a function as the case `name`."""

    def register(function: Case) -> Case:
        CASES[name] = function
        return function

    return register
