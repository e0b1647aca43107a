"""A runtime's counters and states as JSON values, for whatever shows them."""

from collections.abc import Mapping
from typing import TypedDict

from agent_skills_runtime.history import History, Past
from agent_skills_runtime.registry import Registry
from agent_skills_runtime.stats import SkillStats


class Reading(TypedDict):
    """One version of a skill. `state` is empty once that version is out of service."""

    skill: str
    version: str
    package: str
    endings: dict[str, int]
    seconds: float
    buckets: list[int]
    state: dict[str, int]


class Activity(Reading):
    """A reading with its history, if that version has been called."""

    past: Past | None


def with_history(readings: list[Reading], histories: Mapping[tuple[str, str], History]) -> list[Activity]:
    """Each of `readings`, with its history."""
    found = ((reading, histories.get((reading["skill"], reading["version"]))) for reading in readings)
    return [{**reading, "past": history.read() if history else None} for reading, history in found]


def read(registry: Registry, stats: Mapping[tuple[str, str], SkillStats]) -> list[Reading]:
    """Every version that is in service or has been called."""
    routes = {(route.name, route.info.version): route for route in registry.routes}
    readings: list[Reading] = []
    for key in {**routes, **stats}:
        counted, state = stats.get(key) or SkillStats(), {}
        if route := routes.get(key):
            state = {"circuit_open": int(bool(route.circuit.open_until)), "in_flight": route.usage.running}
            state |= getattr(route.package.executor, "state", {})
        readings.append(
            Reading(
                skill=key[0],
                version=key[1],
                package=route.info.package if route else counted.package,
                endings=dict(counted.endings),
                seconds=counted.seconds,
                buckets=list(counted.buckets),
                state=state,
            )
        )
    return readings
