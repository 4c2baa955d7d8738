"""Compiles the core, reached through the links lib and include, into the package."""

import os
import re
import shlex
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

PACKAGES = ["zlib", "libdeflate", "libzstd", "jansson"]
FLAGS = (
    "-std=c11 -D_XOPEN_SOURCE=700 -D_FILE_OFFSET_BITS=64 -Iinclude -Ilib -pthread "
    "-ffp-contract=off -fno-math-errno -fvisibility=hidden -g0"
)


def pkg_config(*arguments):
    """Return what pkg-config prints, as words, or None if it fails."""
    try:
        return shlex.split(subprocess.check_output(["pkg-config", *arguments], text=True))
    except (OSError, subprocess.CalledProcessError):
        return None


class BuildCore(build_ext):
    """Builds a plain shared library for ctypes, on every processor."""

    def get_ext_filename(self, fullname):
        return str(Path(*fullname.split("."))) + ".so"

    def build_extension(self, ext):
        if pkg_config("--exists", *PACKAGES) is None:
            raise SystemExit(
                "cairs needs pkg-config, zlib, libdeflate, zstd and Jansson. On Debian or Ubuntu:\n"
                "apt install pkg-config zlib1g-dev libdeflate-dev libzstd-dev libjansson-dev"
            )
        has_sqlite = pkg_config("--exists", "sqlite3") is not None
        packages = PACKAGES + ["sqlite3"] * has_sqlite
        flags = FLAGS.split() + ["-DCAIRS_HAVE_SQLITE"] * has_sqlite
        flags += pkg_config("--cflags", *packages)

        def compile_one(source):
            return self.compiler.compile([source], self.build_temp, extra_postargs=flags)[0]

        with ThreadPoolExecutor(os.cpu_count()) as pool:
            objects = list(pool.map(compile_one, ext.sources))
        libraries = [*pkg_config("--libs", *packages), "-lm", "-pthread"]
        target = self.get_ext_fullpath(ext.name)
        self.compiler.link_shared_object(objects, target, extra_postargs=libraries)


setup(
    version=re.search(r'CAIRS_VERSION "(.*)"', Path("include/cairs.h").read_text("utf-8"))[1],
    ext_modules=[Extension("cairs.libcairs", sorted(map(str, Path("lib").glob("*/*.c"))))],
    cmdclass={"build_ext": BuildCore},
)
