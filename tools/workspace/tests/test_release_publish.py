"""Publishing to a loopback index and a mock of GitHub."""

import asyncio
import io
import json
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path
from zipfile import ZipFile

import pytest
from aiosmtpd.smtp import SMTP

from .loopback_index import Handler, loopback_index, serving
from .release_repo import new_repo, small_repo

ROOT = Path(__file__).resolve().parents[3]
EMAIL = "skills/email/src/agent_skill_email"
OURS = ["agent-skills-core", "agent-skills-runtime", "agent-skills-compat", "skctl", "agent-skill-email"]


class GitHub(Handler):
    def do_GET(self):
        page, releases = int(self.path.rpartition("page=")[2]), self.server.releases
        more = {"Link": '<more>; rel="next"'} if page < len(releases) else {}
        self.reply(200, json.dumps(releases[page - 1 : page]).encode(), more)

    def do_POST(self):
        release = json.loads(self.body())
        if (self.path, self.headers["Authorization"]) != ("/repos/team/skills/releases", "Bearer right"):
            return self.reply(401, b"Bad credentials")
        self.server.releases.append(release)
        return self.reply(201, b"{}")


@pytest.fixture
def index():
    with loopback_index() as index:
        yield index


def test_failed_publish_is_finished_from_the_tags(tmp_path, monkeypatch, index):
    repo = small_repo(tmp_path, monkeypatch)
    repo.member("zero", more='classifiers = ["Private :: Do Not Upload"]')
    repo.commit("chore: keep it private")
    repo.run("release", "--no-push")
    assert "has not been pushed" in repo.publish(index, code=1)
    repo.commit("feat: more", "libs/app/src/app/__init__.py")
    repo.run("release")
    repo.commit("docs: after the tag", "libs/app/src/app/later.py")
    before = repo.state()
    with serving(GitHub) as github:
        github.releases = []
        for name, value in {"API_URL": github.url, "REPOSITORY": "team/skills", "TOKEN": "wrong"}.items():
            monkeypatch.setenv(f"GITHUB_{name}", value)
        assert "401" in repo.publish(index, code=1)
        monkeypatch.setenv("GITHUB_TOKEN", "right")
        index.refuses = lambda name: name == "app-2.3.0.tar.gz"
        assert "again to finish" in repo.publish(index, code=1)
        index.refuses = lambda name: False
        repo.publish(index)
        assert repo.publish(index) == "Nothing to publish.\n"
    assert [release["tag_name"] for release in github.releases] == ["base-v1.0.0", "app-v2.3.0", "app-v2.4.0"]
    assert github.releases[-1]["body"].startswith("### Features\n\n- more")
    assert (len(index.files), repo.state(), repo.plan()) == (6, before, {})
    with ZipFile(io.BytesIO(index.files["app-2.4.0-py3-none-any.whl"])) as wheel:
        assert "app/later.py" not in wheel.namelist()


def run(*command, cwd):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def copy_of_this_repository(tmp_path, monkeypatch):
    repo = new_repo(tmp_path, monkeypatch)
    folders = ["packages/core", "packages/runtime", "packages/compat", "packages/skctl", "skills/email", "skills/pdf"]
    for folder in folders:
        ignored = shutil.ignore_patterns("__pycache__", "tests", "CHANGELOG.md")
        shutil.copytree(ROOT / folder, repo.root / folder, ignore=ignored)
    shutil.copy(ROOT / "release.toml", repo.root)
    sources = "".join(f"{name} = {{ workspace = true }}\n" for name in OURS)
    repo.write("pyproject.toml", f"[tool.uv.workspace]\nmembers = {folders}\n[tool.uv.sources]\n{sources}")
    repo.commit("feat: begin")
    return repo


def edit_email(repo, file, old, new):
    repo.replace(f"{EMAIL}/{file}", old, new)
    run(sys.executable, "-m", "agent_skills_core.manifest", "agent_skill_email", cwd=(repo.root / EMAIL).parent)


def pip_install(index, venv):
    """Have pip take our packages from the index. Everyone else's come from uv's cache, to save minutes."""
    pins = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["tool"]["uv"]["constraint-dependencies"]
    run("uv", "venv", "--python", sys.executable, venv, cwd=venv.parent)
    (venv / "pins.txt").write_text("\n".join(pins))
    wheels = {name.partition("-")[0]: name for name in index.files if name.endswith(".whl") and "pdf" not in name}
    for name in wheels.values():
        (venv / name).write_bytes(index.files[name])
    run("uv", "pip", "install", "--python", venv, "--constraints", "pins.txt", *wheels.values(), cwd=venv)
    run("uv", "pip", "uninstall", "--python", venv, *OURS, cwd=venv)
    options = ("--index-url", index.simple_url, "--no-compile", "--no-cache-dir", "--disable-pip-version-check")
    pip = (sys.executable, "-m", "pip", "--isolated", "--python", venv)
    run(*pip, "install", *options, "agent-skill-email", "skctl", cwd=venv)


async def test_email_goes_from_a_commit_to_an_inbox(tmp_path, monkeypatch, index):
    repo = copy_of_this_repository(tmp_path, monkeypatch)
    repo.run("release")
    first = repo.pushed()

    field = '    label: str = Field(default="", description="A label.")\n'
    edit_email(repo, "message.py", "    subject: Line", f"{field}    subject: Line")
    repo.commit("feat(email): take a label")
    [(name, version)] = repo.plan().items()
    repo.run("release")
    assert (name, len(first), repo.pushed() - first) == ("agent-skill-email", 6, {f"agent-skill-email-v{version}"})

    index.refuses = lambda name: f"email-{version}" in name
    repo.publish(index, code=1)
    index.refuses = lambda name: False
    assert repo.run("release") == "Nothing to release.\n"
    assert f"Published agent-skill-email-v{version}" in repo.publish(index)

    pip_install(index, venv := tmp_path / "venv")
    inbox = []

    class Inbox:
        async def handle_DATA(self, smtp, session, envelope):
            inbox.append(envelope.content)
            return "250 OK"

    loop = asyncio.get_running_loop()
    async with await loop.create_server(lambda: SMTP(Inbox(), hostname="test"), "127.0.0.1", 0) as server:
        port = str(server.sockets[0].getsockname()[1])
        for key, value in {"HOST": "127.0.0.1", "PORT": port, "SECURITY": "none", "SENDER": "r@example.com"}.items():
            monkeypatch.setenv(f"SKILL_EMAIL_{key}", value)
        mail = json.dumps({"to": ["ada@example.com"], "subject": "Released", "body": "Hi", "label": "new"})
        send = (venv / "bin" / "skctl", "run", "send_email", "--json", "--input", mail)
        outcome = json.loads(await asyncio.to_thread(run, *send, cwd=venv))
    assert (outcome["version"], len(inbox), b"Subject: Released" in inbox[0]) == (version, 1, True)

    edit_email(repo, "message.py", 'label: str = Field(default=""', "label: list[str] = Field(default=[]")
    repo.commit("fix(email): take several labels")
    before = repo.state()
    for command in ("check", "release"):
        refusal = repo.run(command, code=1)
        assert "needs a major" in refusal
        assert "label" in refusal
    assert repo.state() == before

    repo.commit("feat(email)!: say that it breaks", f"{EMAIL}/message.py")
    repo.run("release")
    assert "label" in repo.read("skills/email/CHANGELOG.md").partition("### Migration guide")[2].partition("\n## ")[0]

    repo.replace(f"{EMAIL}/message.py", "label: list[str]", "label: list[int]")
    repo.commit("fix(email): leave the manifest behind")
    assert "out of date" in repo.run("release", code=1)


def test_with_a_signing_key_only_signed_wheels_are_published(tmp_path, monkeypatch, index):
    repo = new_repo(tmp_path, monkeypatch)
    repo.write("pyproject.toml", '[tool.uv.workspace]\nmembers = ["libs/*"]\n')
    repo.member("solo")
    repo.commit("feat: start")
    repo.run("release")
    monkeypatch.setenv("SKCTL_SIGNING_KEY", "no key")
    assert "not an ed25519" in repo.publish(index, code=1)
    assert not index.files
    subprocess.run([sys.executable, "-m", "skctl", "sign", "--new-key", tmp_path / "key.pem"], check=True)
    monkeypatch.setenv("SKCTL_SIGNING_KEY", (tmp_path / "key.pem").read_text())
    repo.publish(index)
    with ZipFile(io.BytesIO(index.files["solo-1.0.0-py3-none-any.whl"])) as wheel:
        assert "solo-1.0.0.dist-info/signature.dsse.json" in wheel.namelist()
