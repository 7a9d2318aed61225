"""Runs the ```python, ```sh and ```console blocks of the README and of each page under docs/.

A page's blocks run in order, at quick effort, in a folder of its own that holds the guide's example files.
In a console block, the commands are the lines that start with "$ ". A command is skipped if it sets up,
tests or measures the project: see SKIPPED.
"""

import os
import re
import runpy
import shlex
import shutil
import subprocess
import sys
from contextlib import chdir
from functools import partial
from pathlib import Path

import pytest

import tenfill
from tenfill.cli import run

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^( *)```(python|sh|console)\n(.*?)^\1```", re.MULTILINE | re.DOTALL)
SKIPPED = re.compile(
    r"^(\.venv/bin/)?(git|cd|make|pip|uv|pytest|source|\.|python3? -m (pip|venv|pytest))\s.*$"
    r"|^.*(\bbench\w*[/.]|docs/make_).*$",
    re.MULTILINE,
)


def blocks(page):
    for indent, language, code in BLOCK.findall(page.read_text("utf-8")):
        code = re.sub(f"(?m)^{indent}", "", code)
        if language != "python":
            code = code.replace("\\\n", "")
            code = "\n".join(re.findall(r"(?m)^\$ (.*)", code)) if language == "console" else code
            code = SKIPPED.sub("", code).replace(".venv/bin/", "")
        if code.strip():
            yield language, code


def quickly(function, *arguments, **settings):
    return function(*arguments, **settings | {"effort": "quick"})


def run_command(line):
    """tenfill runs in this process, which spares each command its imports. Anything else goes to a shell."""
    words = shlex.split(line, comments=True)
    return run(words[1:]) if words[:1] == ["tenfill"] else subprocess.run(line, shell=True).returncode


@pytest.fixture(scope="module")
def example_files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("examples")
    with chdir(folder):
        runpy.run_path(str(ROOT / "docs" / "make_examples.py"), run_name="__main__")
    return folder


@pytest.mark.parametrize("page", [page for page in PAGES if any(blocks(page))], ids=lambda page: page.name)
def test_examples_run(page, example_files, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(example_files, tmp_path / "page"))
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    for name in ("fill", "compare", "separate"):
        monkeypatch.setattr(tenfill, name, partial(quickly, getattr(tenfill, name)))
    namespace = {"__name__": "__main__"}
    for language, code in blocks(page):
        if language == "python":
            exec(compile(code, page.name, "exec"), namespace)
        else:
            for line in code.splitlines():
                assert run_command(line) == 0, line


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_pictures_exist(page):
    prose = re.sub(r"(?s)```.*?```|`.*?`", "", page.read_text("utf-8"))
    targets = re.findall(r"\]\((?!\w+:)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []
