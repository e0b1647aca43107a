"""How often `skctl plan` picks the labelled skills, in order. Run it where there is no skills.toml."""

import asyncio
import sys
import tomllib
from pathlib import Path

from agent_skills_core import ErrorKind, SkillError
from agent_skills_flows.planning import Plan, plan
from agent_skills_runtime import Runtime


async def main(group: str = "held_out") -> None:
    """Print each miss, and the counts."""
    labels = tomllib.loads(Path(__file__).with_name("plan_requests.toml").read_text("utf-8"))[group]
    right: list[str] = []
    async with Runtime.discover() as runtime:
        for request, label in labels.items():
            try:
                found = await plan(runtime, request)
            except SkillError as error:
                if error.kind is not ErrorKind.NOT_FOUND:
                    raise
                found = Plan("", [], [], [], [])
            skills = [] if found.unmatched and not label else found.skills  # It said that a part does not fit.
            if ["weather" if name.endswith("_weather") else name for name in skills] == label.split():
                right.append(request)
                if found.unlinked:
                    print(f"unlinked  {request}: {found.unlinked}")
            else:
                print(f"wrong     {request}: {found.skills}")
    for language, english in (("English", True), ("Chinese", False)):
        good, total = (sum(request.isascii() == english for request in each) for each in (right, labels))
        print(f"{language}: {good} of {total}")


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
