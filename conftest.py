"""Rules for every test in the repository."""

import itertools
import os
import shutil
import signal
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

# The same examples on every run, and no failure because the machine is busy.
settings.register_profile("steady", derandomize=True, deadline=None, suppress_health_check=[HealthCheck.too_slow])
settings.load_profile("steady")

# The tests start hundreds of interpreters, and each would compile pydantic again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

# A shell's background job ignores Ctrl-C, and the programs that the tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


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


class PostgresServer:
    """A real PostgreSQL on loopback. It keeps its port and data over `stop`, `start` and `restart`."""

    def __init__(self, programs, folder):
        self._programs, self._folder, self._numbers = programs, folder, itertools.count()
        # PostgreSQL refuses to run as root.
        self._user = {"user": "nobody", "extra_groups": []} if os.geteuid() == 0 else {}
        (folder / "password").write_text("test-password")
        if self._user:
            for path in (folder, folder / "password"):
                shutil.chown(path, "nobody")
        self._run("initdb", "-U", "postgres", "--pwfile=password", "-A", "password", "-E", "UTF8", "--no-locale", "-N")
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        with (folder / "data" / "postgresql.conf").open("a") as conf:
            conf.write(f"listen_addresses='127.0.0.1'\nport={self.port}\nunix_socket_directories=''\n")
            conf.write("fsync=off\nshared_buffers=16MB\nautovacuum=off\njit=off\n")

    def _run(self, program, *arguments):
        command = [self._programs / program, "-D", "data", *arguments]
        done = subprocess.run(command, cwd=self._folder, capture_output=True, text=True, **self._user)
        assert done.returncode == 0, done.stdout + done.stderr

    def start(self):
        self._run("pg_ctl", "-w", "-l", "log", "start")

    def stop(self, mode="fast"):
        """Stop if running. The mode "immediate" is a crash."""
        if (self._folder / "data" / "postmaster.pid").exists():
            self._run("pg_ctl", "-w", "-m", mode, "stop")

    def restart(self, mode="fast"):
        self.stop(mode)
        self.start()

    def url(self, database="postgres"):
        """The superuser's URL."""
        return f"postgresql://postgres:test-password@127.0.0.1:{self.port}/{database}"

    @contextmanager
    def database(self):
        """The URL of an empty database, which is dropped afterwards."""
        import psycopg

        name = f"test_{next(self._numbers)}"
        with psycopg.connect(self.url(), autocommit=True) as admin:
            admin.execute(f"CREATE DATABASE {name}")
        yield self.url(name)
        with psycopg.connect(self.url(), autocommit=True) as admin:
            admin.execute(f"DROP DATABASE {name} WITH (FORCE)")


@contextmanager
def running_postgres():
    """A server of one's own. Debian keeps the programs off the PATH."""
    initdb = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    if not initdb:
        pytest.skip("PostgreSQL is not installed: run .ci/programs")
    with tempfile.TemporaryDirectory(prefix="postgres-") as folder:
        server = PostgresServer(Path(initdb).resolve().parent, Path(folder))
        try:
            server.start()
            yield server
        finally:
            server.stop("immediate")


@pytest.fixture(scope="session")
def postgres_server():
    """The server that the tests of one process share. Never stop it."""
    with running_postgres() as server:
        yield server


@pytest.fixture
def postgres_url(postgres_server):
    """The superuser's URL of a fresh database."""
    with postgres_server.database() as url:
        yield url


@pytest.fixture
def own_postgres():
    """A server that the test may stop and restart."""
    with running_postgres() as server:
        yield server
