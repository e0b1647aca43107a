"""A skipped test passes on a developer's machine and fails in CI."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.parametrize(("ci", "summary"), [("", "2 skipped, 1 xfailed"), ("true", "1 failed, 1 xfailed, 1 error")])
def test_skips_fail_only_in_ci(ci, summary, tmp_path):
    shutil.copy(Path(__file__).parent.parent / "conftest.py", tmp_path)
    (tmp_path / "test_module.py").write_text("import pytest\npytest.importorskip('not_installed')\n")
    (tmp_path / "test_functions.py").write_text(
        "import pytest\ndef test_skip(): pytest.skip('no program')\ndef test_known(): pytest.xfail('known')\n"
    )
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "--disable-plugin-autoload", "--continue-on-collection-errors"],
        cwd=tmp_path,
        env=os.environ | {"CI": ci},
        capture_output=True,
        text=True,
    )
    assert summary in done.stdout
    assert bool(done.returncode) == bool(ci)
