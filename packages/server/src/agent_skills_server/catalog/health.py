"""Calls, errors and latency over time, with the state of breakers and workers."""

import math
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from agent_skills_runtime import SkillInfo
from agent_skills_runtime.history import FAILURES, HOUR, MINUTE, QUARTER, Slot, total

from agent_skills_server.catalog.view import View
from agent_skills_server.exposition import WORST


def health(view: View, only: SkillInfo | None, window: int) -> dict[str, Any]:
    """The last `window` seconds of one skill, or of all. A contract's figures are those of its implementations."""
    step = MINUTE if window <= HOUR else QUARTER
    latest = int(time.time()) // step * step
    starts = range(latest - (math.ceil(window / step) - 1) * step, latest + 1, step)
    chosen = view.answering(only) if only else [info for info in view.skills if view.kind(info) != "contract"]
    by_start: dict[int, list[Slot]] = defaultdict(list)
    skills, failures = [], list[dict[str, Any]]()
    for name, info in {info.name: info for info in chosen}.items():
        readings = view.activity.get(name, [])
        pasts = [reading["past"] for reading in readings if reading["past"]]
        slots = [s for past in pasts for s in past["minutes" if step == MINUTE else "quarters"] if s[0] in starts]
        for slot in slots:
            by_start[slot[0]].append(slot)
        state = {
            "breaker": "open" if any(reading["state"].get("circuit_open") for reading in readings) else "closed",
            "in_flight": sum(reading["state"].get("in_flight", 0) for reading in readings),
        }
        skills.append({"name": name, "package": info.package, **_figures(slots), **state})
        for failure in sorted((f for past in pasts for f in past["failures"]), key=lambda f: f["t"])[-FAILURES:]:
            withheld = {} if view.knows(failure["caller"]) else {"caller": None, "message": None}
            failures.append({"skill": name, **failure, **withheld})
    packages = {info.package for info in chosen}
    return {
        "step": step,
        "series": [{"t": start, **_figures(by_start[start])} for start in starts],
        "skills": skills,
        "packages": list(_packages(view, packages)),
        "problems": [problem for problem in view.problems if not only or problem["package"] in packages],
        "failures": sorted(failures, key=lambda failure: -failure["t"]),
    }


def _figures(slots: Iterable[Slot]) -> dict[str, Any]:
    stats = total(slots)
    p50, p95 = (stats.percentile(50), stats.percentile(95)) if stats.calls else (None, None)
    return {"calls": stats.calls, "errors": stats.errors, "p50": p50, "p95": p95}


def _packages(view: View, names: set[str]) -> Iterator[dict[str, Any]]:
    for package in (view.packages[name] for name in sorted(names)):
        state: dict[str, int] = defaultdict(int)
        for key, value in (pair for one in view.states[package.name].values() for pair in one.items()):
            state[key] = max(state[key], value) if key in WORST else state[key] + value
        yield {"name": package.name, "version": package.version, "isolation": package.isolation, "state": state}
