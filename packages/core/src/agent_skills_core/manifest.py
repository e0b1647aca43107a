"""`skill.json`: a package's contract, which hosts read in place of importing it.

`python -m agent_skills_core.manifest MODULE` writes it.
"""

import importlib
import importlib.util
import json
import sys
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from types import ModuleType
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic_core import from_json

from agent_skills_core.definition import Skill
from agent_skills_core.loading import skills_in
from agent_skills_core.permissions import SETTING, Permissions
from agent_skills_core.slips import with_cause
from agent_skills_core.spec import Schema, SkillSpec
from agent_skills_core.suggest import did_you_mean
from agent_skills_core.validation import explain

FORMAT = 1
FILE_NAME = "skill.json"


class ManifestError(ValueError):
    """A manifest is missing, or cannot be used."""


class Manifest(BaseModel):
    """The skills of one package. The version is not here: it lives in the distribution's metadata."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    format: Literal[1]
    permissions: Permissions | None = None
    skills: tuple[SkillSpec, ...]

    @classmethod
    def of(cls, skills: Iterable[Skill[Any, Any]]) -> Self:
        """The manifest that these skills have today."""
        return cls(format=1, skills=tuple(skill.spec() for skill in sorted(skills, key=lambda skill: skill.name)))

    @classmethod
    def of_modules(cls, *modules: ModuleType) -> Self:
        """The manifest of the skills in these modules, with the permissions that they declare."""
        manifest = cls.of(skills_in(*modules).values())
        return manifest.model_copy(update={"permissions": Permissions.declared_in(*modules)})._with_known_settings()

    @classmethod
    def read(cls, path: Path) -> Self:
        """Load and check the file at `path`."""
        try:
            return cls.parse(from_json(text := path.read_text("utf-8-sig")))
        except FileNotFoundError:
            raise ManifestError(f"{path} is missing. Its author writes it with `skctl check --fix`.") from None
        except UnicodeDecodeError:
            raise ManifestError(f"{path}: it is not UTF-8 text. Save it as UTF-8.") from None
        except OSError as error:
            raise ManifestError(f"{path}: {error}") from None
        except ValueError as error:
            raise ManifestError(f"{path}: {with_cause(error, text)}") from None

    @classmethod
    def parse(cls, document: Any) -> Self:
        """Check a decoded manifest."""
        if isinstance(document, dict) and isinstance(document.get("format"), int) and document["format"] > FORMAT:
            raise ManifestError(
                f"its format is {document['format']!r} and this host reads {FORMAT}. Upgrade agent-skills-core."
            )
        try:
            manifest = cls.model_validate(document)
        except ValidationError as error:
            raise ManifestError(explain(error)) from None
        for name, count in Counter(spec.name for spec in manifest.skills).items():
            if count > 1:
                raise ManifestError(f"two skills are named {name}")
        return manifest._with_known_settings()

    def _with_known_settings(self) -> Self:
        for key, entry in self.permissions.entries() if self.permissions else ():
            fields = ((spec.settings_schema or {}).get("properties") for spec in self.skills)
            known = {name for names in fields if isinstance(names, dict) for name in names}
            for name in sorted(set(SETTING.findall(entry)) - known):
                raise ManifestError(f'permissions.{key}: there is no setting "{name}"{did_you_mean(name, known)}')
        return self

    def to_json(self) -> dict[str, Any]:
        """The document, without what is at its default."""
        return self.model_dump(mode="json", exclude_defaults=True)

    def text(self) -> str:
        """The content of `skill.json`."""
        return json.dumps(self.to_json(), indent=2, ensure_ascii=False) + "\n"


def manifest_schema() -> Schema:
    """The JSON Schema of `skill.json`, which also ships as `skill.schema.json`."""
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **Manifest.model_json_schema()}


def manifest_path(module: str) -> Path:
    """Where the manifest of an installed module belongs, found without importing anything."""
    top, *inner = module.split(".")
    spec = importlib.util.find_spec(top)
    if spec is None:
        raise ManifestError(f"module {top} is not installed")
    if not spec.submodule_search_locations:
        raise ManifestError(
            f"{top} is a single file. Make it a folder with __init__.py, so that it can hold {FILE_NAME}."
        )
    folders = [Path(location, *inner) for location in spec.submodule_search_locations]
    folder = next((folder for folder in folders if folder.is_dir()), folders[0].parent)
    return folder / FILE_NAME


def build_manifest(module: str) -> Manifest:
    """Import `module` and describe its skills."""
    manifest = Manifest.of_modules(importlib.import_module(module))
    if not manifest.skills:
        raise ManifestError(f"{module} has no skills. Import each @skill function into its __init__.py.")
    return manifest


def write_manifest(module: str) -> Path:
    """Bring the module's `skill.json` in step with its code."""
    path = manifest_path(module)
    path.write_text(build_manifest(module).text(), "utf-8", newline="\n")
    return path


if __name__ == "__main__":
    for argument in sys.argv[1:]:
        print(write_manifest(argument))
