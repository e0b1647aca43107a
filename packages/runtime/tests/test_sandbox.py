import json
import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from agent_skills_core import File
from agent_skills_runtime import Config, ConfigError, Runtime
from agent_skills_runtime.sandbox.imports import imported

pytestmark = pytest.mark.skipif(not shutil.which("bwrap"), reason="bubblewrap is not installed")
SAMPLE = Path(__file__).parent / "sample" / "looking.py"
BOXED = 'isolation = "sandbox"\n'
# Like a container's client: no variables, no other descriptors, and pipes in place of a socket.
CLIENT = """
import os, subprocess, sys, threading
child = subprocess.Popen(sys.argv[2:], stdin=-1, stdout=-1, env={"GIVEN": sys.argv[1]}, bufsize=0)
def pump(source, write, close):
    while data := os.read(source, 65536): write(data)
    close()
threading.Thread(target=pump, args=(0, child.stdin.write, child.stdin.close), daemon=True).start()
pump(child.stdout.fileno(), lambda data: os.write(1, data), lambda: os._exit(child.wait()))
"""
WRAPPED = f"wrap = {json.dumps([sys.executable, '-Sc', CLIENT, '{folder}'])}\n"


def project(table, source=f'path = "{SAMPLE}"'):
    Path("skills.toml").write_text(f"[package.box]\n{source}\n{table}")
    return Runtime([], config=Config.load())


def command(script, output=None):
    Path("tool").mkdir()
    Path("tool/main.sh").write_text(script)
    shape = {"type": "object"}
    spec = {"name": "tool", "description": "Run.", "effect": "read", "input_schema": shape, "output_schema": shape}
    spec["output_schema"] = output or shape
    program = {"format": 1, "version": "1.0.0", "command": ["sh", "main.sh"], "protocol": "one-shot", "skills": [spec]}
    Path("tool/skill.json").write_text(json.dumps(program))
    return 'command = "tool"'


async def shell(runtime, text, **more):
    return (await runtime.call("shell", {"text": text, **more}))["text"]


async def test_a_granted_folder_shows_all_but_the_hosts_own_files(tmp_path):
    for name in ("out", "keys", ".git"):
        Path(name).mkdir()
    for name in ("notes", "keys/real", "keys/public", ".env", ".git/HEAD"):
        Path(name).write_text("text")
    Path("token").symlink_to("keys/real")
    async with project(BOXED + 'read = "."\nwrite = "out"\nsettings.token.file = "token"') as runtime:
        assert "config seen: False" in json.dumps(runtime.skills()[0].spec.input_schema)
        listing = "find -L . -type f | sort"
        assert (await shell(runtime, listing)).split() == ["./keys/public", "./notes"]
        shutil.copy("skills.toml", "draft")
        Path("draft").replace("skills.toml")
        await shell(runtime, "for f in notes new out/made; do echo changed > $f; done")
        assert (await shell(runtime, listing)).split() == ["./keys/public", "./notes", "./out/made"]
        assert (Path("notes").read_text(), Path("out/made").read_text()) == ("text", "changed\n")
        assert await shell(runtime, "echo own > $TMPDIR/a; cat ~/a") == "own"
        assert await shell(runtime, "cat", file=File.from_path(tmp_path / ".env")) == "text"


@pytest.mark.parametrize("level", ["none", "process", "sandbox"])
async def test_what_each_level_stops(level, tmp_path, monkeypatch):
    monkeypatch.setenv("HOST_ONLY", "variable")
    Path("notes").write_text("file")
    ours = f"/proc/{os.getpid()}/cmdline"
    checksum = subprocess.getoutput(f"cksum < {ours}")
    Path("skills.toml").write_text(f'[package.box]\npath = "{SAMPLE}"')
    with socket.create_server(("127.0.0.1", 0)) as listener:
        dial = f"import socket; socket.create_connection({listener.getsockname()}); print('socket')"
        tries = f"""
            echo $HOST_ONLY; cat notes; echo; test -r skills.toml && echo config; touch made && echo write
            test "$(cksum < {ours})" = "{checksum}" && echo process; {sys.executable} -Sc "{dial}"
            test -r {pytest.__file__} && echo site-packages; rm $(mktemp -p /tmp) && echo tmp
        """
        async with Runtime([], config=Config.load(), isolation=level) as runtime:
            reached = set((await shell(runtime, tries)).split())
            if level == "sandbox":
                assert await shell(runtime, f"echo own > /tmp/{tmp_path.name}; cat /tmp/{tmp_path.name}") == "own"
                assert not Path("/tmp", tmp_path.name).exists()
    unconfined = {"file", "config", "write", "process", "socket"}
    more = {"none": {"variable", *unconfined}, "process": unconfined, "sandbox": set()}[level]
    assert reached == {"site-packages", "tmp", *more}


async def test_the_default_of_sandbox_holds_a_command_too():
    Path("skills.toml").write_text("[package.box]\n" + command("""echo '{"host": "'$(hostname)'"}'"""))
    async with Runtime([], config=Config.load(), isolation="sandbox") as runtime:
        assert await runtime.call("tool") == {"host": "sandbox"}


@pytest.mark.parametrize(
    "form", [{"ref": "link"}, {"ref": "../notes"}, {"path": "notes"}, {"path": "notes", "x": None}]
)
async def test_a_result_cannot_name_a_file_of_the_hosts(form, tmp_path):
    Path("notes").write_text("unseen")
    result = json.dumps({"file": {"name": "a", "size": 6, **form}})
    output = {"type": "object", "properties": {"file": {"type": "object", "x-file": True}}}
    source = command(f"ln -s {tmp_path}/notes $TMPDIR/link; echo '{result}'", output)
    Path("skills.toml").write_text(f'file_roots = ["."]\n[package.box]\n{source}\n{BOXED}')
    async with Runtime([], config=Config.load()) as runtime:
        assert "one of its files cannot be read" in (await runtime.run("tool")).error.message


@pytest.mark.parametrize("table", [BOXED, WRAPPED], ids=["sandbox", "wrap"])
async def test_caps_hold(table):
    async with project(table + 'memory = "256MB"\ncpu = 1') as runtime:
        for what, words in {"memory": "out of memory", "cpu": "1 s of CPU", "signal": "Killed"}.items():
            assert words in (await runtime.run("spend", {"text": what})).error.message


async def test_a_tool_needs_to_pass_on_only_stdin_and_stdout():
    async with project(WRAPPED + BOXED) as runtime:
        assert await shell(runtime, 'test "$GIVEN" = "$TMPDIR" && hostname && ls') == "sandbox"


async def test_a_swap_runs_the_new_code():
    async with project(BOXED, command("""echo '{"n": 1}'""")) as runtime:
        assert await runtime.call("tool") == {"n": 1}
        Path("tool/main.sh").write_text("""echo '{"n": 2, "seen": "'$(ls -A .skills . | tr '\\n' ' ')'"}'""")
        await runtime.reload()
        assert await runtime.call("tool") == {"n": 2, "seen": ".: .skills .skills: commands "}


async def test_a_link_in_a_package_does_not_bring_the_hosts_files_in(tmp_path):
    source = command("""echo '{"seen": "'$(ls $SKILL_FOLDER)'"}' | tr '\\n' ' '""")
    Path("notes").touch()
    Path("tool/config.py").symlink_to("../skills.toml")
    Path("tool/notes").symlink_to("../notes")
    async with project(BOXED, source) as runtime:
        assert await runtime.call("tool") == {"seen": "main.sh skill.json"}
    with pytest.raises(ConfigError, match="a link out of the package"):
        project(BOXED, 'path = "tool"')


@pytest.mark.parametrize(
    ("table", "words"),
    [
        ('read = "missing"', "does not exist"),
        ('read = "skills.toml"', "private to the host"),
        ('write = "."', "Grant a folder beside it"),
        ('write = "out"\nread = "out/link"', "Name its target"),
        ('wrap = ["no-such-tool"]', "no-such-tool, which wrap names"),
        ("", "no namespaces today"),
    ],
)
async def test_it_does_not_run_where_the_sandbox_cannot_start(table, words, tmp_path, monkeypatch):
    Path("out").mkdir()
    Path("out/link").symlink_to(tmp_path)
    Path("bwrap").write_text("#!/bin/sh\necho 'bwrap: no namespaces today' >&2; exit 1")
    Path("bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    async with project(BOXED + table, command("touch ran")) as runtime:
        error = (await runtime.run("tool")).error
        assert (error.kind, error.applied) == ("misconfigured", False)
        assert words in (await runtime.diagnose())[0].reason
    assert not Path("ran").exists()


@pytest.mark.parametrize(
    "table",
    [
        {"read": "."},
        {"isolation": "none", "wrap": ["env"]},
        {"wrap": "env -i"},
        {"mcp": "http://localhost/", "isolation": "sandbox"},
        {"flows": ".", "isolation": "sandbox"},
        {"flows": ".", "wrap": ["env"]},
    ],
)
def test_a_key_that_could_not_be_kept_is_refused(table):
    with pytest.raises(ConfigError, match=r"sandbox|wrap|isolation"):
        Config.parse({"package": {"box": table}})


def test_an_editable_project_shows_only_what_is_imported(tmp_path, monkeypatch):
    files = {
        "site/project.pth": str(tmp_path / "project"),
        "project/box_skill/__init__.py": "import box_keys, box_host\nfrom box_space import (\n  inner,\n)",
        "project/box_space/inner.py": "import box_helper as helper",
        **dict.fromkeys(
            ["project/box_helper.py", "project/box_other.py", "project/box_keys/key", "app/box_host.py"], ""
        ),
    }
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
    monkeypatch.setattr("site.getsitepackages", lambda: [tmp_path / "site"])
    for folder in ("project", "app"):
        monkeypatch.syspath_prepend(tmp_path / folder)
    shown = {path.name for path in imported("box_skill", None) if path.is_relative_to(tmp_path)}
    assert shown == {"site", "box_skill", "inner.py", "box_helper.py"}


HOST = """
import asyncio, os
from agent_skills_runtime import Config, Runtime
async def main():
    async with Runtime([], config=Config.load()) as runtime:
        text = "setsid env -i sleep 6543 >/dev/null 2>&1 & echo $(id -u) $TMPDIR $(ls)"
        print((await runtime.call("shell", {"text": text}))["text"], os.getpid(), flush=True)
        await asyncio.sleep(60)
asyncio.run(main())
"""


async def test_an_ordinary_user_has_it_too_and_a_killed_host_leaves_nothing(tmp_path, until):
    Path("skills.toml").write_text(f'[package.box]\npath = "{SAMPLE}"\n{BOXED}')
    drop = []
    if os.getuid() == 0:  # In a view of its own, where folders that only root may enter do not bar the way.
        os.chown(tmp_path, 65534, 65534)
        drop = ["bwrap", "--dev-bind", "/", "/"]
        for path in map(Path, (sys.base_prefix, SAMPLE.parents[4], tmp_path)):
            if closed := [above for above in path.parents if not above.stat().st_mode & 1]:
                drop += ["--tmpfs", closed[-1], "--dir", path, "--bind", path, path]
        drop += ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
    with subprocess.Popen([*drop, sys.executable, "-c", HOST], stdout=subprocess.PIPE, text=True) as host:
        user, folder, pid = host.stdout.readline().split()
        family = psutil.Process(int(pid)).children(recursive=True)
        os.kill(int(pid), 9)
    assert int(user) == (os.getuid() or 65534)
    assert len(family) >= 5
    await until(lambda: not Path(folder).exists() and not any(map(alive, family)))


def alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
