"""`skctl flow check` and `skctl flow graph`."""

from pathlib import Path

from agent_skills_flows import drawing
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


def check(parser: Parser, argv: list[str], console: Console) -> int:
    """Print each finding. Warnings alone are no failure."""
    parser.add_argument("path", type=Path, metavar="FILE", help="A flow's YAML file, or a folder of them.")
    parser.add_json("the findings")
    options = parser.read(argv)
    runtime = open_runtime(options, console, adjust=without_flows)
    try:
        catalog = survey(options.path, runtime, Config.load(options.config))
    finally:
        complete(runtime.aclose())
    if not catalog.flows and not catalog.findings:
        raise CommandError(f"{options.path} holds no .yaml or .yml file")
    if options.json:
        findings = [finding.to_json() for finding in catalog.findings]
        console.json({"ok": not catalog.errors, "flows": list(catalog.flows), "findings": findings})
    else:
        passed = (f"{name}: ok ({spec.effect.value})" for name, spec in catalog.specs.items())
        console.print("\n".join([*map(str, catalog.findings), *passed]))
    return Exit.BAD_INPUT if catalog.errors else Exit.SUCCESS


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
