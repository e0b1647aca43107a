"""The reference pages name every config key, command, option, error kind and frame that the code has."""

import re
from pathlib import Path

import pytest
from agent_skills_core import ErrorKind
from agent_skills_runtime.config import Config, Section
from agent_skills_runtime.plugins import kind_keys, load_kind
from agent_skills_runtime.trust.section import TrustConfig
from agent_skills_server.config import ServerConfig
from agent_skills_server.rest.replies import STATUS
from agent_skills_server.rollout.environments import Environment
from skctl.dispatch import COMMANDS
from skctl.exits import exit_for

ROOT = Path(__file__).parents[1]


def page(name):
    return (ROOT / "docs" / name).read_text("utf-8")


def found_in(files, pattern):
    found = {word for file in ROOT.glob(files) for word in re.findall(pattern, file.read_text("utf-8"))}
    assert found, f"nothing in {files} matches {pattern}"
    return found


def words_in_code_spans(name):
    spans = re.findall(r"`([^`\n]+)`|^## \[(.+)\]$", page(name), re.MULTILINE)
    return set(re.findall(r"[\w-]+", " ".join(map("".join, spans))))


def with_subclasses(model):
    return [model, *(each for child in model.__subclasses__() for each in with_subclasses(child))]


def test_every_config_key_is_named():
    named = [Config, ServerConfig, TrustConfig, Environment, *(load_kind(key).section for key in kind_keys())]
    tables = [model for model in with_subclasses(Section) if ".config" in model.__module__]
    keys = {field.alias or key for model in named + tables for key, field in model.model_fields.items()}
    assert keys - words_in_code_spans("configuration.md") == set()


def test_every_command_has_a_row():
    assert set(re.findall(r"^\| `([a-z]+)[ `]", page("skctl.md").partition("\n## ")[0], re.MULTILINE)) == set(COMMANDS)


@pytest.mark.parametrize(
    ("files", "pattern"),
    [("commands/flow.py", r'"(\w+)": \("flow_'), ("**/*.py", r'"(--[a-z][a-z-]+)"[,)]')],
    ids=["flow commands", "options"],
)
def test_every_flow_command_and_option_is_named(files, pattern):
    known = found_in(f"packages/skctl/src/skctl/{files}", pattern)
    assert known - words_in_code_spans("skctl.md") == set()


def test_every_error_kind_has_its_row():
    rows = re.findall(r"^\| `(\w+)` \|.*\| (\d+) \| (\d) \|$", page("errors.md"), re.MULTILINE)
    assert {kind: (int(status), int(code)) for kind, status, code in rows} == {
        kind.value: (STATUS[kind], exit_for(kind)) for kind in ErrorKind
    }


@pytest.mark.parametrize(
    ("heading", "reader"),
    [("From the host", "core/src/*/worker.py"), ("From the worker", "runtime/src/*/executors/worker.py")],
)
def test_every_frame_has_its_row(heading, reader):
    cases = found_in(f"packages/{reader}", r'case ("\w+"(?: \| "\w+")*)')
    section = page("worker-protocol.md").partition(f"## {heading}")[2].partition("\n## ")[0]
    rows = set(re.findall(r"^\| `(\w+)` \|", section, re.MULTILINE)) - {"type"}
    assert rows == set(re.findall(r"\w+", " ".join(cases)))
