"""Snapshots in Prometheus's text format."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from itertools import accumulate

from agent_skills_runtime.stats import BOUNDS
from agent_skills_runtime.telemetry.readings import Reading

from agent_skills_server.snapshots import Snapshot

FAMILIES = {
    "skill_calls_total": ("counter", "Calls that have ended, refused ones included."),
    "skill_call_duration_seconds": ("histogram", "Time per call that reached the runtime."),
    "skill_in_flight": ("gauge", "Calls that are running."),
    "skill_circuit_open": ("gauge", "1 if the breaker is open in any server process."),
    "skill_workers": ("gauge", "Running workers of the skill's package."),
    "skill_worker_crashes": ("gauge", "Deaths of the package's workers since a call last succeeded."),
    "skill_worker_deaths": ("gauge", "Deaths of the package's workers since it was loaded."),
    "skill_server_processes": ("gauge", "Server processes that are running."),
}
WORST = ("circuit_open", "worker_crashes")
"""The states that show the worst process, where the others are sums."""
_EDGES = (*(f"{bound:g}" for bound in BOUNDS), "+Inf")
_ESCAPES = str.maketrans({"\\": r"\\", '"': r"\"", "\n": r"\n"})


def render(snapshots: Sequence[Snapshot[Reading]], shown: Callable[[Reading], bool], labels: Mapping[str, str]) -> str:
    """The totals of the readings that pass `shown`, each series with `labels`."""
    totals: dict[str, dict[str, float]] = {name: defaultdict(int) for name in FAMILIES}
    totals["skill_server_processes"][f"{{{_labels(labels)}}}"] = sum(snapshot["alive"] for snapshot in snapshots)
    for snapshot in snapshots:
        for reading in filter(shown, snapshot["readings"]):
            own = _labels({"skill": reading["skill"], "version": reading["version"], "package": reading["package"]})
            _add(totals, reading, ",".join(filter(None, (own, _labels(labels)))), snapshot["alive"])
    lines = []
    for name, (kind, meaning) in FAMILIES.items():
        lines += [f"# HELP {name} {meaning}", f"# TYPE {name} {kind}"]
        lines += [f"{name}{series.removesuffix('{}')} {value}" for series, value in totals[name].items()]
    return "\n".join(lines) + "\n"


def _add(totals: Mapping[str, dict[str, float]], reading: Reading, labels: str, alive: bool) -> None:
    for ending, count in {"success": 0, **reading["endings"]}.items():
        status, kind = (ending, "") if ending in ("success", "cancelled") else ("error", ending)
        totals["skill_calls_total"][f'{{{labels},status="{status}",kind="{kind}"}}'] += count
    if timed := sum(reading["buckets"]):
        histogram = totals["skill_call_duration_seconds"]
        for edge, count in zip(_EDGES, accumulate(reading["buckets"]), strict=True):
            histogram[f'_bucket{{{labels},le="{edge}"}}'] += count
        histogram[f"_sum{{{labels}}}"] += reading["seconds"]
        histogram[f"_count{{{labels}}}"] += timed
    for name, value in reading["state"].items() if alive else ():
        gauge, series = totals[f"skill_{name}"], f"{{{labels}}}"
        gauge[series] = max(gauge[series], value) if name in WORST else gauge[series] + value


def _labels(labels: Mapping[str, str]) -> str:
    return ",".join(f'{name}="{value.translate(_ESCAPES)}"' for name, value in labels.items())
