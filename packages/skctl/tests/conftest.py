import json
import os
import select
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

PATIENCE = 60


class Terminal:
    """The person's side of a pseudo-terminal."""

    def __init__(self):
        self.near, self.far = os.openpty()
        self.seen = b""

    def expect(self, text):
        while text.encode() not in self.seen:
            assert select.select([self.near], [], [], PATIENCE)[0], self.seen
            self.seen += os.read(self.near, 4096)

    def type(self, text):
        os.write(self.near, text.encode())


class Skctl:
    """Runs the real command in a folder that holds the sample package."""

    def __init__(self, folder):
        self.folder = folder
        shutil.copy(Path(__file__).with_name("sample_skills.py"), folder)
        self.configure()

    def configure(self, more=""):
        (self.folder / "skills.toml").write_text(f'[package.sample]\npath = "sample_skills.py"\n{more}')

    def __call__(self, *argv, stdin=b"", env=None):
        command = [sys.executable, "-m", "skctl", *argv]
        environment = os.environ | (env or {})
        done = subprocess.run(
            command, cwd=self.folder, input=stdin, env=environment, capture_output=True, timeout=PATIENCE
        )
        done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode(errors="replace")
        assert "Traceback" not in done.stderr, done.stderr
        return done

    def json(self, *argv, code=0, **options):
        done = self(*argv, "--json", **options)
        assert done.returncode == code, done
        return json.loads(done.stdout)

    @contextmanager
    def started(self, *argv, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.PIPE):
        command, environment = [sys.executable, "-m", "skctl", *argv], os.environ | {"TERM": "xterm"}
        streams = {"stdin": stdin, "stdout": stdout, "stderr": stderr}
        with subprocess.Popen(command, cwd=self.folder, env=environment, start_new_session=True, **streams) as process:
            try:
                yield process
            finally:
                process.kill()


@pytest.fixture
def skctl(tmp_path):
    return Skctl(tmp_path)


@pytest.fixture
def terminal():
    if not hasattr(os, "openpty"):
        pytest.skip("this system has no pseudo-terminals")
    terminal = Terminal()
    yield terminal
    os.close(terminal.near)
    os.close(terminal.far)
