"""The exact dependencies of one wheel, which outlive the environment that they were resolved for."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

from agent_skills_core.manifest import ManifestError

from agent_skills_runtime.environments.editing import save

FORMAT = 1


@dataclass(frozen=True)
class Pins:
    """`requirements` have a version and hashes each. `lent` names what is copied from the host itself."""

    requirements: list[str]
    lent: list[str]

    @classmethod
    def read(cls, file: Path) -> Self | None:
        """The pins in `file`, if there is one."""
        try:
            record = json.loads(file.read_bytes())
            if record["format"] == FORMAT:
                return cls(record["requirements"], record["lent"])
        except FileNotFoundError:
            return None
        except (ValueError, KeyError, TypeError):
            raise ManifestError(f"{file} is damaged. Pin the dependencies again with `skctl install`.") from None
        raise ManifestError(f"{file} has format {record['format']}, and this host reads {FORMAT}. Upgrade the host.")

    def write(self, file: Path) -> None:
        """Replace `file`."""
        save(file, json.dumps({"format": FORMAT, **asdict(self)}, indent=2))
