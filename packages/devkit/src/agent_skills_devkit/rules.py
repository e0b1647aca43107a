"""The rules that need only a skill's entry in the manifest."""

import json
from collections.abc import Iterator
from pathlib import Path

from agent_skills_core import Effect
from agent_skills_core.repair import branches
from agent_skills_core.spec import SkillSpec
from agent_skills_core.validation import dotted
from jsonschema import Draft202012Validator, SchemaError
from jsonschema.protocols import Validator
from jsonschema.validators import validator_for
from referencing import Registry
from referencing.exceptions import Unresolvable

from agent_skills_devkit.findings import Finding
from agent_skills_devkit.portability import nodes, portability
from agent_skills_devkit.project import DevkitError

SUMMARY_LIMIT = 120


def review(spec: SkillSpec, metadata: Validator | None = None) -> Iterator[Finding]:
    """Everything to say about one skill."""
    yield from _wording(spec)
    yield from portability(spec.name, spec.input_schema)
    if metadata:
        try:
            for fault in metadata.iter_errors(spec.metadata):
                yield Finding("metadata", dotted((spec.name, "metadata", *fault.absolute_path)), fault.message)
        except Unresolvable as error:
            raise DevkitError(f"the metadata schema refers to {error.ref}. Put that under its own $defs.") from None
    if not spec.examples:
        yield Finding("examples", spec.name, "add examples=[...].", "advice")
    if spec.timeout is None:
        yield Finding("timeout", spec.name, "declare a timeout.", "advice")
    if spec.effect is not Effect.READ and not spec.preview:
        yield Finding("preview", spec.name, "add a preview, so that a dry run shows the change.", "advice")


def metadata_validator(file: Path) -> Validator:
    """A team's own JSON Schema for `metadata`. It fetches nothing."""
    try:
        schema = json.loads(file.read_text("utf-8-sig"))
        kind = validator_for(schema if isinstance(schema, dict) else {}, default=Draft202012Validator)
        kind.check_schema(schema)
    except (OSError, ValueError, SchemaError) as error:
        reason = error.message if isinstance(error, SchemaError) else error
        raise DevkitError(f"metadata-schema names {file}, which is not a readable JSON Schema: {reason}") from None
    return kind(schema, registry=Registry(), format_checker=kind.FORMAT_CHECKER)


def _wording(spec: SkillSpec) -> Iterator[Finding]:
    if not spec.summary:
        yield Finding("description", spec.name, "add a docstring: a model reads it to choose the skill.")
    if len(spec.summary) > SUMMARY_LIMIT:
        advice = f"Keep it to {SUMMARY_LIMIT}, and put the rest after an empty line."
        yield Finding("summary", spec.name, f"the first paragraph has {len(spec.summary)} characters. {advice}")
    if not any(tag.strip() for tag in spec.tags):
        yield Finding("tags", spec.name, "add tags=[...], which search uses.")
    for where, node in nodes(spec.name, spec.input_schema):
        for name, field in node.get("properties", {}).items():
            shapes = [field, *branches(field, spec.input_schema)]
            if not any(shape.get("description", "").strip() or "const" in shape for shape in shapes):
                yield Finding("description", f"{where}.{name}", "add Field(description=...).")
