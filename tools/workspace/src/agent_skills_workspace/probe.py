"""Runs as a script where one wheel is installed alone: imports its modules and calls its skills.

Nothing of this package is installed there, and core is only when the wheel needs it.
"""

import asyncio
import importlib
import sys
from importlib import metadata


def import_all(distribution: metadata.Distribution) -> int:
    """Import every module of the wheel, and count them."""
    files = [file for file in distribution.files or [] if file.suffix == ".py" and file.stem != "__main__"]
    paths = [file.with_suffix("").parts for file in files]
    names = [".".join(parts).removesuffix(".__init__") for parts in paths if all(map(str.isidentifier, parts))]
    for name in sorted(names):
        try:
            importlib.import_module(name)
        except ModuleNotFoundError:
            # An inner module may be there for an extra.
            if "." not in name or not distribution.metadata.get_all("Provides-Extra"):
                raise
    return len(names)


async def call_skills(module: str) -> int:
    """Dry-run each example of each skill, or empty input where it has none, and count the calls."""
    from agent_skills_core import ErrorKind, SkillError
    from agent_skills_core.loading import skills_in
    from agent_skills_core.manifest import Manifest, manifest_path
    from agent_skills_core.testing import Harness

    skills = skills_in(importlib.import_module(module))
    if {spec.name for spec in Manifest.read(manifest_path(module)).skills} != skills.keys():
        sys.exit(f"the skill.json of {module} names other skills than its code has")
    calls = 0
    for skill in skills.values():
        examples = [example.input for example in skill.traits.examples]
        # With no settings and no services here, other errors are the skill working as it should.
        faults = {ErrorKind.INTERNAL, ErrorKind.INVALID_OUTPUT, *([ErrorKind.INVALID_INPUT] if examples else [])}
        async with Harness(skill) as harness:
            for arguments in examples or [{}]:
                calls += 1
                try:
                    await asyncio.wait_for(harness.preview(arguments), 30)
                except SkillError as error:
                    if error.kind in faults:
                        error.add_note(f"in a dry run of {skill.name}")
                        raise
    return calls


if __name__ == "__main__":
    installed = metadata.distribution(sys.argv[1])
    modules = import_all(installed)
    points = installed.entry_points.select(group="agent_skills")
    print(f"modules imported: {modules}, dry runs: {sum(asyncio.run(call_skills(each.module)) for each in points)}")
