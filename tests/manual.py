"""The code blocks of the README and of the pages under docs/."""

import re
import textwrap
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[1]
PAGES = sorted([*ROOT.glob("README.md"), *ROOT.glob("docs/*.md")])
RUNNABLE = {"sh", "python", "r", "c"}
SHOWN_ONLY = {"text", "json"}
BUILDING = r"^(sudo )?(make|\./configure|(python3 -m )?pip install|R CMD|Rscript .*install_)"


class Block(NamedTuple):
    language: str
    code: str

    @property
    def needs_checkout(self):
        """It builds or installs, so the install tests run it, in a copy of the source."""
        return self.language == "sh" and bool(re.search(BUILDING, self.code, re.MULTILINE))


def blocks_of(page):
    found = re.findall(r"^ *```(.*)\n((?:.*\n)*?) *```$", page.read_text("utf-8"), re.MULTILINE)
    return [Block(language, textwrap.dedent(code)) for language, code in found]
