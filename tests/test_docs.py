"""Runs the examples of every page, in order, in an empty folder.

A `python` block runs in the page's one namespace, and a `console` block runs its `$ ` lines. A block with
`title="name"` is written to that file. One that follows `<!-- not run: reason -->` is left out.
"""

import ast
import asyncio
import inspect
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("[a-z]*/*/README.md")])
BLOCK = re.compile(r'^(<!-- not run: .+? -->\n+)?```(\w*)(?: title="([^"]+)")?\n((?s:.*?))^```$', re.MULTILINE)


def steps(page):
    blocks = BLOCK.findall(page.read_text("utf-8"))
    return [block[1:] for block in blocks if not block[0] and (block[2] or block[1] in ("python", "console"))]


async def run_page(page):
    namespace = sys.modules.setdefault("example", type(sys)("example")).__dict__
    sys.path.insert(0, str(Path.cwd()))
    for language, title, text in steps(page):
        if title:
            Path(title).parent.mkdir(parents=True, exist_ok=True)
            Path(title).write_text(text, "utf-8")
        elif language == "console":
            commands = re.findall(r"^\$ ((?:.*\\\n)*.*)", text, re.MULTILINE)
            subprocess.run(["bash", "-euo", "pipefail", "-c", "\n".join(commands)], check=True)
        else:
            result = eval(compile(text, str(page), "exec", flags=ast.PyCF_ALLOW_TOP_LEVEL_AWAIT), namespace)
            if inspect.iscoroutine(result):
                await result


@pytest.mark.parametrize("page", list(filter(steps, PAGES)), ids=lambda page: str(page.relative_to(ROOT)))
def test_the_examples_of_a_page_run(page, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    env = {**os.environ, "PATH": path, "UV_PROJECT": str(ROOT), "UV_NO_SYNC": "1"}
    command = [sys.executable, __file__, page]
    done = subprocess.run(command, cwd=tmp_path, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_links_between_pages_lead_somewhere():
    prose = {page: re.sub(r"`[^`\n]+`", "", page.read_text("utf-8")) for page in PAGES}
    links = [(page, link) for page, text in prose.items() for link in re.findall(r"\]\((?!\w+:)([^)#]+)", text)]
    assert [(page.name, link) for page, link in links if not (page.parent / link).exists()] == []


def test_links_to_headings_lead_somewhere():
    def anchors(page):
        headings = re.findall(r"^#+ (.+)", page.read_text("utf-8"), re.MULTILINE)
        return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}

    pattern = re.compile(r"\]\((?!\w+:)([^)#]*)#([^)]+)\)")
    links = [(page, file or page.name, to) for page in PAGES for file, to in pattern.findall(page.read_text("utf-8"))]
    assert [(page.name, file, to) for page, file, to in links if to not in anchors(page.parent / file)] == []


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text("utf-8")
    assert [page.name for page in ROOT.glob("docs/*.md") if f"(docs/{page.name})" not in readme] == []


if __name__ == "__main__":
    asyncio.run(run_page(Path(sys.argv[1])))
