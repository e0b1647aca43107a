"""Configuration that cannot mean what it says."""

import pytest
from agent_skills_core import Effect, Input, Output, skill
from agent_skills_runtime import Config, ConfigError, Runtime
from agent_skills_runtime.installed import GROUP, find_installed


@pytest.mark.parametrize(
    ("table", "reason"),
    [
        ({"path": "a.py", "command": "a"}, "keep only one of"),
        ({"install": "a", "version": "1"}, "only a path package"),
        ({"command": "a", "isolation": "none"}, 'isolation cannot be "none"'),
        ({"path": "a.py", "memory": "lots"}, 'write a size like "256MB"'),
    ],
)
def test_a_package_table_is_refused_with_its_place(tmp_path, table, reason):
    with pytest.raises(ConfigError, match=rf"package\.demo.*{reason}"):
        Config.parse({"package": {"demo": table}}, tmp_path / "skills.toml")


@pytest.mark.parametrize(("exporter", "warned"), [("otlp", True), ("none", False)])
async def test_grpc_is_warned_of_only_if_something_would_be_exported(tmp_path, monkeypatch, caplog, exporter, warned):
    monkeypatch.setattr("agent_skills_runtime.telemetry.switch._hosts_provider", lambda _: None)
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc")
    for signal in ("TRACES", "METRICS"):
        monkeypatch.setenv(f"OTEL_{signal}_EXPORTER", exporter)
    async with Runtime([], config={"state": str(tmp_path)}):
        assert ("not exported over gRPC" in caplog.text) is warned


class Nothing(Input):
    pass


class Done(Output):
    pass


@skill(effect=Effect.READ)
async def ping(given: Nothing) -> Done:
    """Answer."""
    return Done()


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"skills": [ping], "settings": {"nobody": {"key": "a"}}}, "there is no package nobody"),
        ({"skills": [ping], "isolation": "process"}, "a worker can only import an installed package"),
    ],
)
def test_skills_given_in_code_are_refused_what_cannot_apply(tmp_path, options, reason):
    with pytest.raises(ConfigError, match=reason):
        Runtime(config={"state": str(tmp_path)}, **options)


def test_two_distributions_may_not_share_a_package_name(tmp_path, monkeypatch):
    for name in ("one", "two"):
        (folder := tmp_path / f"{name}-1.0.dist-info").mkdir()
        (folder / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
        (folder / "entry_points.txt").write_text(f"[{GROUP}]\ntwin = {name}\n")
    found = find_installed([str(tmp_path), str(tmp_path)])[0]
    assert sorted(point.distribution for point in found["twin"]) == ["one", "two"]
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(ConfigError, match="both use this entry point name"):
        Runtime(config={"state": str(tmp_path), "package": {"twin": {}}})


async def test_a_slip_in_a_call_to_the_runtime_is_named(tmp_path):
    async with Runtime([ping], config={"state": str(tmp_path)}) as runtime:
        with pytest.raises(ValueError, match="more than 0 seconds"):
            runtime.watch(0)
        with pytest.raises(TypeError, match="max_results"):
            runtime.toolset(max_results=1)


async def test_a_state_folder_that_is_a_file_is_diagnosed(tmp_path):
    (tmp_path / "state").touch()
    async with Runtime([ping], config={"state": str(tmp_path / "state")}) as runtime:
        assert "is not a writable folder" in str(await runtime.diagnose())


async def test_a_skill_that_is_left_out_is_not_called_missing(tmp_path):
    async with Runtime([ping], config={"state": str(tmp_path), "enable": []}) as runtime:
        assert "`enable` in skills.toml leaves it out" in str((await runtime.run("ping", {})).error)


def test_given_skills_never_hide_a_configured_package_of_their_modules_name(tmp_path):
    @skill(effect=Effect.READ)
    async def nothing(_: Input) -> Output:
        """Do nothing."""
        return Output()

    with pytest.raises(ConfigError, match="name of the module of nothing"):
        Runtime([nothing], config={"state": str(tmp_path), "package": {"test_config_faults": {"command": "tool"}}})


def test_a_newer_format_asks_for_an_upgrade_and_not_about_its_keys():
    with pytest.raises(ConfigError, match=r"^config: its format is 2 and this host reads 1\. Upgrade"):
        Config.parse({"format": 2, "new": True})
