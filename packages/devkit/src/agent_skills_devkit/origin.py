"""Where a new project gets our packages. Never from an index by name: the name may be a stranger's."""

import json
from importlib.metadata import distributions
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from urllib.request import url2pathname

from agent_skills_devkit.project import DevkitError

FOLDERS = {
    "agent-skills-bridges": "packages/bridges",
    "agent-skills-compat": "packages/compat",
    "agent-skills-core": "packages/core",
    "agent-skills-devkit": "packages/devkit",
    "agent-skills-flows": "packages/flows",
    "agent-skills-net": "packages/net",
    "agent-skills-runtime": "packages/runtime",
    "agent-skills-server": "packages/server",
    "agent-skills-workspace": "tools/workspace",
    "skctl": "packages/skctl",
}
_ADVICE = "Pass --source with a checkout of agent-skills, a folder of its wheels, or git+URL@REVISION."


def sources(names: list[str], source: str | None = None) -> str:
    """The lines of `[tool.uv.sources]` that take these packages from `source`, or from where this copy came from."""
    origin = source or running_origin()
    lines = []
    for name in names:
        fields = ", ".join(f"{key} = {json.dumps(v, ensure_ascii=False)}" for key, v in _locate(name, origin).items())
        lines.append(f"{name} = {{ {fields} }}")
    return "\n".join(lines)


def running_origin() -> str:
    """The checkout, folder of wheels or git revision that this copy was installed from."""
    # pip installs the members of a git URL from a temporary clone, and only the root remembers the URL.
    for name in ("agent-skills-monorepo", "agent-skills-devkit"):
        for distribution in distributions(name=name):
            record = json.loads(distribution.read_text("direct_url.json") or "{}")
            url = urlsplit(record.get("url", ""))
            if record.get("vcs_info", {}).get("vcs") == "git":
                return f"git+{record['url']}@{record['vcs_info']['commit_id']}"
            if url.scheme == "file":
                path = Path(url2pathname(url.path), record.get("subdirectory", ""))
                if "archive_info" in record:
                    return str(path.parent)
                return str(path.parents[1] if name in FOLDERS else path)
    raise DevkitError(f"this copy does not record where it came from. {_ADVICE}")


def _locate(name: str, origin: str) -> dict[str, Any]:
    if origin.startswith("git+"):
        url = origin.removeprefix("git+")
        address, _, revision = url.rpartition("@") if "@" in urlsplit(url).path else (url, "", "")
        return {"git": address, **({"rev": revision} if revision else {}), "subdirectory": FOLDERS[name]}
    folder = Path(origin).expanduser().resolve()
    if (folder / FOLDERS[name] / "pyproject.toml").is_file():
        # uv takes the siblings of a workspace's member as editable, and refuses one package in two forms.
        return {"path": (folder / FOLDERS[name]).as_posix(), "editable": True}
    wheels = list(folder.glob(f"{name.replace('-', '_')}-*.whl"))
    if len(wheels) != 1:
        raise DevkitError(f"{folder} must hold one copy of {name}, and holds {len(wheels)}. {_ADVICE}")
    return {"path": wheels[0].as_posix()}
