"""`skctl show`."""

import json
import shlex
from collections.abc import Iterator
from dataclasses import asdict

from agent_skills_runtime import SkillInfo
from agent_skills_runtime.permissions import review

from skctl.console import Console
from skctl.exits import Exit
from skctl.host import open_runtime
from skctl.layout import indent, table
from skctl.options import Parser
from skctl.permission_view import permissions_text
from skctl.shapes import Shape

_DEPTH = 3


def main(parser: Parser, argv: list[str], console: Console) -> int:
    """Describe one skill."""
    parser.add_argument("name", metavar="NAME", help="A skill's name, or NAME@MAJOR.")
    parser.add_json("the description, with its schemas,")
    options = parser.read(argv)
    runtime = open_runtime(options, console)
    info = runtime.describe(options.name)
    # A contract that several packages serve belongs to none.
    needs = next((review(p, runtime.config) for p in runtime.packages if p.name == info.package), None)
    if options.json:
        console.json(info.to_json() | {"permissions": needs and asdict(needs)})
    else:
        console.print("\n\n".join(filter(None, [*_sections(info), permissions_text(needs) if needs else ""])))
    return Exit.SUCCESS


def _sections(info: SkillInfo) -> Iterator[str]:
    spec = info.spec
    yield f"{info.name} {info.version or ''}".strip()
    yield spec.description
    facts = {
        "deprecated": spec.deprecated,
        "package": f"{info.package} ({info.distribution})" if info.distribution else info.package,
        "effect": spec.effect,
        "isolation": info.isolation,
        "timeout": spec.timeout and f"{spec.timeout:g} s",
        "cached for": spec.cache_ttl and f"{spec.cache_ttl:g} s",
        "streams": spec.stream and "yes",
        "preview": spec.preview and "yes, with --dry-run",
        "implements": spec.implements,
        "capabilities": ", ".join(f"{key}={value}" for key, value in spec.capabilities.items()),
        "tags": ", ".join(spec.tags),
        "errors": ", ".join(spec.errors),
    }
    yield table([[f"{name}:", str(fact)] for name, fact in facts.items() if fact])
    schemas = {"Input": spec.input_schema, "Output": spec.output_schema, "Settings": spec.settings_schema}
    for title, schema in schemas.items():
        if schema and (rows := list(_fields(Shape(schema), "", mark=title != "Output"))):
            yield f"{title}:\n{indent(table(rows))}"
    for example in spec.examples:
        command = f"skctl run {info.name} --input {shlex.quote(json.dumps(example.input, ensure_ascii=False))}"
        yield f"Example: {example.description}".strip() + f"\n  {command}"


def _fields(shape: Shape, prefix: str, *, mark: bool, depth: int = 1) -> Iterator[list[str]]:
    for name in shape.fields:
        field = shape.field(name)
        required = "Required. " if mark and shape.requires(name) else ""
        yield [prefix + name, field.label(), required + field.note()]
        if depth < _DEPTH:
            yield from _fields(field, f"{prefix}{name}.", mark=mark, depth=depth + 1)
            yield from _fields(field.item(), f"{prefix}{name}[].", mark=mark, depth=depth + 1)
