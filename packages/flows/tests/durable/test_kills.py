"""A few kills of the campaign in tools/bench, which fails on a wrong result, a lost run or a repeated write."""

import subprocess
import sys
from pathlib import Path

CAMPAIGN = Path(__file__).parents[4] / "tools" / "bench" / "kills.py"


def test_runs_outlast_kills_at_seeded_points():
    command = [sys.executable, CAMPAIGN, "--only", "kills", "--kills", "8"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "  kills: 8\n" in done.stdout
