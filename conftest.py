"""Rules for every test in the repository."""

import os

import pytest
from hypothesis import HealthCheck, settings

# The same examples on every run, and no failure because the machine is busy.
settings.register_profile("steady", derandomize=True, deadline=None, suppress_health_check=[HealthCheck.too_slow])
settings.load_profile("steady")

# The tests start hundreds of interpreters, and each would compile pydantic again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)


def fail_if_skipped_in_ci(report):
    """CI installs all that the tests need, so a skip there would hide a missing install step."""
    if os.environ.get("CI") and report.skipped and not hasattr(report, "wasxfail"):
        report.outcome = "failed"
        report.longrepr = f"No test may be skipped when CI is set. {report.longrepr[2]}"
    return report


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport():
    return fail_if_skipped_in_ci((yield))


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_make_collect_report():
    return fail_if_skipped_in_ci((yield))
