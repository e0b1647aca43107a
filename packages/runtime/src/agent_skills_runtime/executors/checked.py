"""Gives an executor that has no kernel the kernel's guarantees, from the schemas of its manifest."""

import json
import math
import secrets
from collections.abc import Awaitable, Callable
from functools import cached_property
from typing import Any

from agent_skills_core import ErrorKind, File, SkillError
from agent_skills_core.call import Call, Handler
from agent_skills_core.failures import translate
from agent_skills_core.file import FILE_MARK, file_from_json
from agent_skills_core.manifest import Manifest
from agent_skills_core.repair import branches, repair
from agent_skills_core.spec import Schema, SkillSpec
from agent_skills_core.validation import broken_output, dotted
from agent_skills_core.values import as_arguments, describe_file, digest, leaves

from agent_skills_runtime.executors.checked_settings import CheckedSettings
from agent_skills_runtime.executors.schema_check import SchemaCheck
from agent_skills_runtime.executors.schema_walk import Place, is_file, is_secret, nodes_without, rewrite, with_defaults
from agent_skills_runtime.package import Executor

_HIDDEN = "**********"


class Checked:
    """Wraps `inner`, whose handlers then see only valid arguments, with defaults filled and each file a `File`.

    A handler gets a dry run only if its skill declares `preview`. It sets `call.started` once the effect may happen.
    """

    def __init__(self, inner: Executor, manifest: Manifest, settings: CheckedSettings) -> None:
        self._inner = inner
        self._manifest = manifest
        self._settings = settings

    @property
    def state(self) -> dict[str, int]:
        """What the inner executor tells metrics."""
        return getattr(self._inner, "state", {})

    def handler(self, spec: SkillSpec) -> Handler:
        run, contract, settings = self._inner.handler(spec), _Contract(spec), self._settings

        async def handle(call: Call) -> Any:
            given, on_item = call.arguments, call.on_item
            try:
                arguments = contract.arguments(call)
                if call.mode == "inspect":
                    return {"arguments": contract.shown(arguments), "digest": digest(arguments)}
                if call.mode == "preview" and not spec.preview:
                    return None
                settings.of(spec)
                call.arguments = arguments
                call.on_item = on_item and contract.checking(on_item)
                result = await run(call)
                return result if call.mode == "preview" else contract.result(result, call)
            except Exception as error:
                safe = translate(error, call, {}, settings.redact)
                if isinstance(error, SkillError):  # Its class tells the breaker whether the skill is to blame.
                    safe = type(error)(safe.kind, safe.message, safe.retry_after, safe.applied)
                raise safe from error
            finally:
                call.arguments, call.on_item = given, on_item

        return handle

    async def check(self) -> None:
        for spec in self._manifest.skills:
            self._settings.of(spec)
        await self._inner.check()

    async def aclose(self) -> None:
        await self._inner.aclose()


class _Contract:
    """One skill's schemas, compiled at its first call."""

    def __init__(self, spec: SkillSpec) -> None:
        self._spec = spec

    def arguments(self, call: Call) -> Any:
        schema, held = self._spec.input_schema, dict[str, File]()

        def hold(file: File) -> dict[str, str]:
            held[ref := secrets.token_hex(16)] = file
            return {"name": file.name, "ref": ref}

        def complete(part: Any, shapes: list[Schema], place: Place) -> Any:
            if isinstance(part, float) and part.is_integer() and any(s.get("type") == "integer" for s in shapes):
                return int(part)  # JSON Schema calls 1.0 an integer, but the decoders of typed languages do not.
            if not is_file(part, shapes):
                return with_defaults(part, shapes, schema)
            try:
                return held.pop(str(part.get("ref")), None) or file_from_json(part, call)
            except ValueError as error:
                raise _invalid(f"{dotted(place)}: {error}") from None

        try:
            arguments = as_arguments(call.arguments, hold)
            json.dumps(arguments, allow_nan=False, ensure_ascii=False).encode()
        except (ValueError, RecursionError):
            raise _invalid("it is nested too deeply, or holds something that JSON cannot carry") from None
        if self._input.fault(arguments) and (fault := self._input.fault(arguments := repair(arguments, schema))):
            raise _invalid(fault)
        arguments = rewrite(arguments, schema, complete, self._nothing_to_complete)
        if held:
            raise _invalid("a file was given where the skill takes none")
        return arguments

    def shown(self, arguments: Any) -> Any:
        hidden = rewrite(arguments, self._spec.input_schema, lambda v, shapes, _: _HIDDEN if is_secret(shapes) else v)
        return as_arguments(hidden, describe_file)

    def result(self, result: Any, call: Call) -> Any:
        if self._spec.stream and result in (None, {"items": []}):
            result = {"items": []}
            if call.streamed:  # Its items have gone ahead, each one checked.
                return result
        return self._sendable(result, self._output)

    def checking(self, on_item: Callable[[Any], Awaitable[None]]) -> Callable[[Any], Awaitable[None]]:
        return lambda item: on_item(self._sendable(item, self._item))

    def _sendable(self, value: Any, check: SchemaCheck) -> Any:
        if fault := check.fault(value):
            raise broken_output(fault)
        if not all(map(math.isfinite, leaves(value, float))):
            raise broken_output("JSON cannot carry NaN or an infinity")
        return value

    @cached_property
    def _nothing_to_complete(self) -> set[int]:
        return nodes_without(self._spec.input_schema, {"default", "integer", FILE_MARK})

    @cached_property
    def _input(self) -> SchemaCheck:
        _ = self._output  # Found only after the skill ran, a broken schema would cost a side effect.
        return self._compile(self._spec.input_schema)

    @cached_property
    def _output(self) -> SchemaCheck:
        return self._compile(self._spec.output_schema)

    @cached_property
    def _item(self) -> SchemaCheck:
        return self._compile(item_schema(self._spec.output_schema) or {})

    def _compile(self, schema: Schema) -> SchemaCheck:
        try:
            return SchemaCheck(schema)
        except ValueError as error:
            raise SkillError(ErrorKind.MISCONFIGURED, f"its schema is not valid: {error}") from None


def item_schema(output: Schema) -> Schema | None:
    """The schema of one of a stream's `items`, or None if the output has no such array."""
    lists = (shape.get("properties", {}).get("items") for shape in branches(output, output))
    for array in (array for node in lists for array in branches(node, output) if array.get("type") == "array"):
        shared: Schema = {key: output[key] for key in ("$schema", "$defs", "definitions") if key in output}
        return {**shared, "allOf": [array.get("items", True)]}
    return None


def _invalid(fault: str) -> SkillError:
    return SkillError(ErrorKind.INVALID_INPUT, f"invalid input: {fault}", applied=False)
