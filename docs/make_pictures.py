"""Redraw docs/images from the demo and from the guide's own commands. It prints their summaries too."""

import re
import runpy
import shlex
import shutil
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

from tenfill.cli import run

DOCS = Path(__file__).resolve().parent

if __name__ == "__main__":
    commands = re.findall(r"^tenfill (.* --report .*)$", (DOCS / "guide.md").read_text("utf-8"), re.MULTILINE)
    (DOCS / "images").mkdir(exist_ok=True)
    with TemporaryDirectory() as folder, chdir(folder):
        runpy.run_path(str(DOCS / "make_examples.py"), run_name="__main__")
        for command in ["demo -o demo.png", *commands]:
            if status := run(shlex.split(command)):
                raise SystemExit(status)
        for picture in Path().glob("*.png"):
            shutil.copy(picture, DOCS / "images")
