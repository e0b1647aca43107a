"""Searches for each part of a request, and ranks the chains that the candidates make."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from agent_skills_core import Effect, ErrorKind, SkillError
from agent_skills_core.spec import SkillSpec
from agent_skills_runtime import Runtime
from agent_skills_runtime.package import Grants

from agent_skills_flows.checking import check
from agent_skills_flows.language import FlowError, parse
from agent_skills_flows.planning.clauses import clauses, source_first
from agent_skills_flows.planning.drafting import Stop, draft, unused
from agent_skills_flows.planning.links import link

MAX_LENGTH = 1000
MAX_PARTS = 12
_CANDIDATES = 4
_BEAM = 12
_LINK_WORTH = 0.4
"""What a sure link adds to a chain, where the best match for a part adds 1."""
_CONTRACT_EDGE = 1.05
"""A contract outlives a provider's outage, so it wins a near tie with one."""
_TELLING = 0.45
"""The score from which one word alone asks for a skill."""

_Candidates = list[tuple[SkillSpec, float]]


@dataclass(frozen=True)
class Plan:
    """A flow that has passed its check."""

    flow: str
    """Its YAML."""
    skills: list[str]
    unmatched: list[str]
    """The parts of the request that no skill fits, which the flow leaves out."""
    unlinked: list[str]
    """The ids of later steps that take nothing from an earlier one."""
    doubtful: list[str]
    """Parts that share another's step, and words that ask for a skill that the flow lacks."""


@dataclass(frozen=True)
class _Chain:
    score: float = 0
    stops: tuple[Stop, ...] = ()
    merged: tuple[str, ...] = ()


async def plan(runtime: Runtime, request: str, may_call: Grants | None = None) -> Plan:
    """The best flow for a request. Raises `SkillError`: `NOT_FOUND` when nothing fits."""
    if len(request) > MAX_LENGTH or not 0 < len(parts := clauses(request)) <= MAX_PARTS:
        message = f"say what to do, outside quotes, in at most {MAX_LENGTH:,} characters and {MAX_PARTS} parts"
        raise SkillError(ErrorKind.INVALID_INPUT, message, applied=False)
    skills = {info.name: runtime.describe(info.name, may_call).spec for info in runtime.skills(may_call)}
    edges = {contract.info.name: _CONTRACT_EDGE for contract in runtime.contracts(may_call)}

    async def find(part: str) -> _Candidates:
        matches = [m for m in await runtime.search(part, _CANDIDATES, may_call) if m.name in skills]
        # Health halves a match at worst: it picks among equals, and never turns a request into another one.
        weights = {m.name: edges.get(m.name, 1) * (1 + runtime.health(m.name)) / 2 for m in matches}
        return [(skills[m.name], m.score / matches[0].score * weights[m.name]) for m in matches]

    found = [await find(part) for part in parts]
    unmatched = [part for part, candidates in zip(parts, found, strict=True) if not candidates]
    halves = [await find(half) for half in source_first(parts[0])]
    if halves and _hands_over(*halves):
        found[:1], parts[:1] = halves, source_first(parts[0])
    chains = [_Chain()]
    for part, candidates in zip(parts, found, strict=True):
        grown = (longer for chain in chains for longer in _grown(chain, part, candidates))
        chains = sorted(grown, key=lambda chain: -chain.score)[:_BEAM] or chains
    for chain in chains:
        if (stops := chain.stops) and _passes(flow := draft(request, stops, skills), skills):
            unlinked = [stop.id for stop in stops[1:] if not stop.link]
            names = [stop.spec.name for stop in stops]
            unserved = await _unserved(runtime, [part for part in parts if part not in unmatched], names, may_call)
            return Plan(flow, names, unmatched, unlinked, list(dict.fromkeys([*chain.merged, *unserved])))
    raise SkillError(ErrorKind.NOT_FOUND, "no skill or chain of skills fits this request", applied=False)


async def _unserved(runtime: Runtime, parts: list[str], used: list[str], may_call: Grants | None) -> list[str]:
    """A part gets one step, so "mail the weather" loses one of its two skills."""
    words = []
    for word in dict.fromkeys(re.findall(r"\w{3,}", " ".join(parts))):
        matches = await runtime.search(word, _CANDIDATES, may_call)
        if matches and matches[0].score >= _TELLING and not any(match.name in used for match in matches):
            words.append(word)
    return words


def _hands_over(sources: _Candidates, targets: _Candidates) -> bool:
    if not (sources and targets):
        return False
    source, target = sources[0][0], targets[0][0]
    return source is not target and source.effect is Effect.READ and link("source", source, target) is not None


def _grown(chain: _Chain, part: str, candidates: _Candidates) -> Iterator[_Chain]:
    for spec, worth in candidates:
        if chain.stops and chain.stops[-1].spec is spec:  # As in "temperature and wind": one call does both.
            yield _Chain(chain.score + worth, chain.stops, (*chain.merged, part))
            continue
        name = unused(spec.name, {"input", "item", *(stop.id for stop in chain.stops)})
        links = (Stop(name, spec, stop.id, link(stop.id, stop.spec, spec)) for stop in reversed(chain.stops))
        stop = next((each for each in links if each.link), Stop(name, spec))
        bonus = _LINK_WORTH * stop.link.strength if stop.link else 0
        yield _Chain(chain.score + worth * (1 + bonus), (*chain.stops, stop), chain.merged)


def _passes(flow: str, skills: Mapping[str, SkillSpec]) -> bool:
    try:
        return all(finding.severity != "error" for finding in check(parse(flow), skills))
    except FlowError:
        return False
