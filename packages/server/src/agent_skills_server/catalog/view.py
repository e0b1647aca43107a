"""The skills and their traffic, cut down to what one caller is granted."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from agent_skills_runtime import Runtime, SkillInfo
from agent_skills_runtime.telemetry.readings import Activity

from agent_skills_server.access.principal import Principal
from agent_skills_server.snapshots import Snapshot


class View:
    """All of the catalog's data comes from here, so a hidden skill is in none of it."""

    def __init__(self, runtime: Runtime, principal: Principal, snapshots: Sequence[Snapshot[Activity]] = ()) -> None:
        self.principal = principal
        self.config = runtime.config
        self.skills = runtime.skills(principal.sees)
        self.by_name = {name: info for info in self.skills for name in (info.name, info.pin)}
        self.packages = {package.name: package for package in runtime.packages}
        self.contracts = {contract.name: contract.implementations for contract in runtime.contracts(principal.sees)}
        self.problems = [
            {"package": problem.package, "reason": problem.reason}
            for problem in runtime.problems
            if principal.manages(problem.package)
        ]
        self.activity: dict[str, list[Activity]] = defaultdict(list)
        """By name: one for each version in each process, past and present."""
        self.states: dict[str, dict[int, dict[str, int]]] = defaultdict(dict)
        """By package and running process: what its executor tells."""
        for snapshot in snapshots:
            for reading in snapshot["readings"]:
                self._admit(reading if snapshot["alive"] else {**reading, "state": {}}, snapshot["pid"])

    def _admit(self, reading: Activity, pid: int) -> None:
        info = self.by_name.get(reading["skill"])
        # The name may have belonged to another team's package before.
        if info and (
            info.package == reading["package"] or self.principal.sees(replace(info, package=reading["package"]))
        ):
            self.activity[info.name].append(reading)
            if state := {k: v for k, v in reading["state"].items() if k not in ("circuit_open", "in_flight")}:
                self.states[reading["package"]][pid] = state

    def kind(self, info: SkillInfo) -> str:
        """`skill`, `flow` or `contract`."""
        if info.name not in self.packages[info.package].names:
            return "contract"
        return "flow" if info.name in self._steps(info) else "skill"

    def uses(self, info: SkillInfo) -> set[str]:
        """The visible skills that a flow may call."""
        return {self.by_name[name].name for name in self._steps(info).get(info.name, ()) if name in self.by_name}

    def _steps(self, info: SkillInfo) -> Any:
        return getattr(self.packages[info.package].executor, "uses", {})

    def answering(self, info: SkillInfo) -> Sequence[SkillInfo]:
        """The skill itself, or a contract's visible implementations: they are what runs, and what is counted."""
        return self.contracts.get(info.name, ()) if self.kind(info) == "contract" else (info,)

    def traffic(self, info: SkillInfo) -> list[Activity]:
        """The activity of one major."""
        return [
            reading
            for member in self.answering(info)
            for reading in self.activity.get(member.name, ())
            if reading["version"] == member.version or replace(member, version=reading["version"]).major == member.major
        ]

    def knows(self, caller: str) -> bool:
        """Whether this caller's name and failure messages may be shown."""
        return self.principal.role == "admin" or caller == self.principal.name
