"""How quick the catalog's Browse page is with 1,000 skills, in Chromium against a real server."""

import os
import secrets
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from _measure import show
from playwright.sync_api import Page, sync_playwright

HEAD = "from agent_skills_core import Effect, Input, Output, skill\n"
SKILL = '''
@skill(effect=Effect.READ, tags=["{noun}"])
async def list_{noun}_{number}(request: Input) -> Output:
    """List the {noun} of region {number}."""
'''
NOUNS = ("tickets", "invoices", "leads", "hosts", "builds")
KEYSTROKE = """(text) => {
  const box = document.getElementById("search"), start = performance.now();
  box.value = text;
  box.dispatchEvent(new Event("input"));
  document.body.offsetHeight;  // Layout counts too.
  return performance.now() - start;
}"""


def write_skills(folder: Path) -> None:
    """Twenty packages of fifty skills."""
    for team in range(20):
        skills = [SKILL.format(noun=NOUNS[n % 5], number=n) for n in range(team * 50, team * 50 + 50)]
        (folder / f"team{team}.py").write_text(HEAD + "".join(skills))
    (folder / "skills.toml").write_text("".join(f'[package.team{n}]\npath = "team{n}.py"\n' for n in range(20)))


def load(page: Page) -> float:
    """Milliseconds from a reload until the list shows."""
    start = time.perf_counter()
    page.reload()
    page.locator(".result").first.wait_for()
    return (time.perf_counter() - start) * 1e3


def measure(link: str) -> None:
    """Print the medians."""
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(link)
        page.locator(".result").first.wait_for()
        title = f"Browse with {page.get_by_role('status').inner_text()}, median milliseconds"
        loads = [load(page) for _ in range(7)]
        keys = [page.evaluate(KEYSTROKE, "list invoices 1"[:length]) for length in range(1, 16)]
        show(title, {"page load": statistics.median(loads), "keystroke to list": statistics.median(keys)})


def main() -> None:
    """Serve the skills, and measure."""
    command = [sys.executable, "-m", "skctl", "serve", "--port", "0", "--isolation", "none"]
    env = os.environ | {"SKCTL_TOKEN": secrets.token_hex(32)}
    with tempfile.TemporaryDirectory() as folder:
        write_skills(Path(folder))
        with subprocess.Popen(command, cwd=folder, env=env, stdout=subprocess.PIPE, text=True) as server:
            try:
                measure(next(line for line in server.stdout or () if "#code=" in line).split()[-1])
            finally:
                server.terminate()


if __name__ == "__main__":
    main()
