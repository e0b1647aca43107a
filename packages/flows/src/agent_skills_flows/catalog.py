"""The flows of a file or folder, checked against the skills and against each other."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

from agent_skills_core.spec import SkillSpec

from agent_skills_flows.checking import check
from agent_skills_flows.contract import spec_of
from agent_skills_flows.language import SUFFIXES, Finding, Flow, FlowError, load


class Catalog:
    """A file also brings the flows that it calls from its own folder, or from `elsewhere`."""

    def __init__(self, path: Path, skills: Mapping[str, SkillSpec], elsewhere: Iterable[Path] = ()) -> None:
        self.flows: dict[str, Flow] = {}
        """Those that could be read, with the ones that `path` names first."""
        self.specs: dict[str, SkillSpec] = {}
        """The contracts of those without errors."""
        self.skills = dict(skills)
        self.findings: list[Finding] = []
        for file in _files(path):
            self._read(file)
        self._borrow([*([] if path.is_dir() else [path.parent]), *elsewhere])
        needs = {name: self._nested(flow) for name, flow in self.flows.items()}
        try:
            for name in TopologicalSorter(needs).static_order():
                if needs[name] <= self.specs.keys():  # Otherwise the fault is the nested flow's, and is told there.
                    self._check(self.flows[name])
        except CycleError as error:
            circle = error.args[1][::-1]
            message = f"Flows call each other in a cycle: {' -> '.join(circle)}."
            self._fault(self.flows[circle[0]], message, "Remove one of these calls.")

    @property
    def errors(self) -> list[Finding]:
        """The findings that stop a flow from loading."""
        return [finding for finding in self.findings if finding.severity == "error"]

    def _read(self, file: Path) -> None:
        try:
            flow = load(file)
        except FlowError as error:
            self.findings += error.findings
            return
        if (first := self.flows.setdefault(flow.name, flow)) is not flow:
            self._fault(flow, f"The name {flow.name} is also used in {first.file}.", "Rename one of them.")

    def _borrow(self, places: list[Path]) -> None:
        nearby: dict[str, Flow] = {}
        if self._unknown():
            for file in (file for place in places for file in _files(place)):
                with suppress(FlowError):  # Most YAML files are no flows.
                    flow = load(file)
                    nearby.setdefault(flow.name, flow)
        while wanted := self._unknown() & nearby.keys():
            self.flows |= {name: nearby[name] for name in sorted(wanted)}

    def _unknown(self) -> set[str]:
        called = {skill for flow in self.flows.values() for skill in flow.skills}
        return {_bare(skill) for skill in called - self.skills.keys()} - self.flows.keys()

    def _nested(self, flow: Flow) -> set[str]:
        return {name for name in map(_bare, flow.skills) if name in self.flows}

    def _check(self, flow: Flow) -> None:
        findings = list(check(flow, self.skills))
        self.findings += findings
        if flow.name in self.skills:
            self._fault(flow, f"There is already a skill named {flow.name}.", "Rename the flow.")
        elif not any(finding.severity == "error" for finding in findings):
            spec = self.specs[flow.name] = spec_of(flow, self.skills)
            self.skills[flow.name] = self.skills[f"{flow.name}@{int(flow.version.partition('.')[0])}"] = spec

    def _fault(self, flow: Flow, message: str, suggestion: str) -> None:
        self.findings.append(Finding(flow.file, flow.lines.get(("name",), 1), message, suggestion))


def _bare(skill: str) -> str:
    return skill.partition("@")[0]


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    return sorted(f for f in path.iterdir() if f.suffix.lower() in SUFFIXES and not f.name.startswith((".", "~$")))
