"""`skctl flow check`, `diff` and `graph`."""

from argparse import Namespace
from pathlib import Path

from agent_skills_flows import drawing
from agent_skills_flows.catalog import Catalog
from agent_skills_flows.contract import difference
from agent_skills_flows.files import survey, without_flows
from agent_skills_flows.language import Flow, FlowError, load
from agent_skills_runtime.config import Config

from skctl.console import Console
from skctl.exits import CommandError, Exit
from skctl.host import complete, open_runtime
from skctl.options import Parser


def read_flow(file: Path) -> Flow:
    """Raises `CommandError` with the findings."""
    try:
        return load(file)
    except FlowError as error:
        raise CommandError(str(error)) from None


def _surveys(options: Namespace, console: Console, *paths: Path) -> list[Catalog]:
    runtime = open_runtime(options, console, adjust=without_flows)
    try:
        return [survey(path, runtime, Config.load(options.config)) for path in paths]
    finally:
        complete(runtime.aclose())


def check(parser: Parser, argv: list[str], console: Console) -> int:
    """Print each finding. Warnings alone are no failure."""
    parser.add_argument("path", type=Path, metavar="FILE", help="A flow's YAML file, or a folder of them.")
    parser.add_json("the findings")
    options = parser.read(argv)
    (catalog,) = _surveys(options, console, options.path)
    if not catalog.flows and not catalog.findings:
        raise CommandError(f"{options.path} holds no .yaml or .yml file")
    if options.json:
        findings = [finding.to_json() for finding in catalog.findings]
        console.json({"ok": not catalog.errors, "flows": list(catalog.flows), "findings": findings})
    else:
        passed = (f"{name}: ok ({spec.effect.value})" for name, spec in catalog.specs.items())
        console.print("\n".join([*map(str, catalog.findings), *passed]))
    return Exit.BAD_INPUT if catalog.errors else Exit.SUCCESS


def diff(parser: Parser, argv: list[str], console: Console) -> int:
    """Print the least version bump, and the changes behind it."""
    parser.add_argument("old", type=Path, metavar="OLD", help="The flow's YAML file as it was.")
    parser.add_argument("new", type=Path, metavar="NEW", help="The file as it is now.")
    parser.add_json("the least bump and the changes")
    options = parser.read(argv)
    old, new = read_flow(options.old), read_flow(options.new)
    before, after = _surveys(options, console, options.old, options.new)
    if errors := before.errors + after.errors:
        raise CommandError("\n".join(map(str, errors)))
    changed = difference(before.specs[old.name], after.specs[new.name])
    if options.json:
        console.json({"bump": changed.bump, "undecidable": len(changed.undecidable), "guide": changed.guide()})
    else:
        console.print(f"Least bump: {changed.bump}\n\n{changed.guide()}".strip())
    return Exit.SUCCESS


def graph(parser: Parser, argv: list[str], console: Console) -> int:
    """Draw a flow. Its skills need not be installed."""
    parser.add_argument("file", type=Path, metavar="FILE", help="A flow's YAML file.")
    parser.add_argument("--format", choices=("text", "mermaid"), default="text", help="How to draw it.")
    parser.add_json("the steps, and what each needs,")
    options = parser.read(argv)
    flow = read_flow(options.file)
    if options.json:
        steps = [{"id": step.id, "skill": step.skill, "needs": step.needs} for step in flow.steps]
        console.json({"name": flow.name, "steps": steps})
    else:
        console.print(drawing.text(flow) if options.format == "text" else drawing.mermaid(flow))
    return Exit.SUCCESS
