"""Sets what a package declares against what the config grants. It only reports: nothing here grants anything."""

import json
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal
from urllib.parse import urlsplit

from agent_skills_core import SkillError
from agent_skills_core.network import Rule, endpoint, is_public, parse_rule
from agent_skills_core.permissions import SETTING, split_condition

from agent_skills_runtime.config import Config, PackageConfig
from agent_skills_runtime.package import Package

Status = Literal["granted", "granted if public", "not granted", "unknown"]
_PORTS = {"http": 80, "https": 443, "postgres": 5432, "postgresql": 5432}
_OFF = ("none", "false", "0", "no", "off", "n", "f", "")


@dataclass(frozen=True)
class Need:
    """One entry of a declaration. `target` is None, and `status` unknown, until its setting has a usable value."""

    key: str
    declared: str
    target: str | None
    status: Status


@dataclass(frozen=True)
class Review:
    """What a package needs in a sandbox. `lines` go in its table of the config, in place of those with their keys."""

    package: str
    declared: bool
    sandboxed: bool
    needs: list[Need]
    lines: list[str]


def review(package: Package, config: Config) -> Review:
    """Reads the package's settings. Of a secret one, only a URL's host and port, or SQLite's path, is told."""
    section = config.package.get(package.name) or PackageConfig()
    grants = {
        "network": list(section.network) if "network" in section.model_fields_set else [],
        "read": [str(path) for path in section.read],
        "write": [str(path) for path in section.write],
    }
    needs = list(_needs(package, grants))
    sandboxed = package.isolation == "sandbox"
    lines = [] if sandboxed else ['isolation = "sandbox"']
    missing = [need for need in needs if need.status == "not granted"]
    written = {need.target for need in missing if need.key == "write"}
    for key, given in grants.items():
        if more := [n.target for n in missing if n.key == key and (key != "read" or n.target not in written)]:
            lines.append(f"{key} = {json.dumps(list(dict.fromkeys([*given, *more])), ensure_ascii=False)}")
    return Review(package.name, package.manifest.permissions is not None, sandboxed, needs, lines)


def _needs(package: Package, grants: Mapping[str, list[str]]) -> Iterator[Need]:
    if package.manifest.permissions is None:
        return
    values = _values(package)
    for key, entry in package.manifest.permissions.entries():
        template, condition = split_condition(entry)
        if condition and str(values.get(condition)).lower() in _OFF:
            continue
        try:
            target = _host(template, values) if key == "network" else _path(template, values)
        except (KeyError, ValueError):
            yield Need(key, entry, None, "unknown")
            continue
        if target and key == "network":
            yield Need(key, entry, target, _host_status(target, "{" in template, grants[key]))
        elif target:
            held = any(Path(target).is_relative_to(os.path.normpath(path)) for path in grants[key] + grants["write"])
            yield Need(key, entry, target, "granted" if held else "not granted")


def _values(package: Package) -> dict[str, Any]:
    try:
        given = package.settings()
    except SkillError:  # A secret is missing, which `doctor` and the first call report.
        return {}
    schemas = (spec.settings_schema or {} for spec in package.manifest.skills)
    fields = {name: field for schema in schemas for name, field in schema.get("properties", {}).items()}
    values = {name: field.get("default") for name, field in fields.items() if isinstance(field, dict)} | given
    return {
        name: value
        for name, value in values.items()
        if value not in (None, "") and ("://" in str(value) or not package.settings.is_secret(name))
    }


def _host(template: str, values: Mapping[str, Any]) -> str | None:
    if not (setting := SETTING.match(template)):
        return template
    host = str(values[setting[1]])
    port = SETTING.sub(lambda match: str(values.get(match[1], "")), template[setting.end() + 1 :])
    if "://" in port:
        raise ValueError("a URL is no port")
    if "://" in host:
        url = urlsplit(host)
        if url.scheme == "sqlite":
            return None
        if not url.hostname or "@" in url.path + url.fragment:  # Then the "host" may be part of a login.
            raise ValueError("it names no host")
        host, port = url.hostname, port or str(url.port or _PORTS.get(url.scheme) or "")
    target = endpoint(host, int(port)) if port else host
    parse_rule(target)
    return target


def _path(template: str, values: Mapping[str, Any]) -> str | None:
    if setting := SETTING.match(template):
        value = str(values[setting[1]]).removeprefix("sqlite:///")
        if "://" in value:
            return None
        template = value + template[setting.end() :]
    return os.path.normpath(Path(template).expanduser().absolute())


def _host_status(target: str, from_setting: bool, granted: list[str]) -> Status:
    need = parse_rule(target)
    any_port = from_setting and need.port is None  # The package then picks the port, and only the host knows which.
    rules = [rule for rule in map(parse_rule, granted) if any_port or rule.port in (None, need.port)]
    if any(_covers(rule, need) for rule in rules):
        return "granted"
    is_name = isinstance(need.target, str) and "." in need.target
    return "granted if public" if is_name and any(rule.target == "public" for rule in rules) else "not granted"


def _covers(rule: Rule, need: Rule) -> bool:
    held, asked = rule.target, need.target
    if isinstance(asked, str):
        return held == asked or (isinstance(held, str) and held.startswith("*.") and asked.endswith(held[1:]))
    ends = (asked[0], asked[-1])
    if isinstance(held, str):
        return held == "public" and asked.num_addresses == 1 and is_public(asked[0])
    return all(address in held for address in ends)
