"""The OpenAPI 3.1 document of the skills that one caller sees."""

from collections.abc import Sequence
from typing import Any, get_args

from agent_skills_core import ErrorKind
from agent_skills_core.spec import Schema
from agent_skills_runtime import SkillInfo
from agent_skills_runtime.stages.idempotency import KEY_LENGTH

from agent_skills_server.rest.components import PREFIX, components
from agent_skills_server.rest.files import NAME_LENGTH
from agent_skills_server.rest.replies import STATUS
from agent_skills_server.rest.runs import Approval, Pruning, Resumption, Search, Status
from agent_skills_server.rest.search import MOST_MATCHES

_TEXT, _NULL, _FLAG, _COUNT = {"type": "string"}, {"type": "null"}, {"type": "boolean"}, {"type": "integer"}
_BYTES = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}
_REFUSALS = {400: "The request cannot be read.", 401: "The token is missing or wrong.", 413: "The body is too large."}


def document(skills: Sequence[SkillInfo], *, runs: bool = False) -> dict[str, Any]:
    """Each skill is an operation of its own. A major below the highest is called as `name@major`."""
    schemas, paths = _shared_schemas(), _shared_paths() | _finding_paths()
    highest = {info.name: info for info in sorted(skills, key=lambda info: info.major)}
    for info in skills:
        pinned = highest[info.name] is not info
        name = f"{info.name}-v{info.major}" if pinned else info.name
        schemas |= components(f"{name}.input", info.spec.input_schema)
        schemas |= components(f"{name}.output", info.spec.output_schema)
        path = f"/v1/skills/{info.name}" + (f"@{info.major}" if pinned else "")
        paths[path] = {"get": _describe(f"describe-{name}"), "post": _call(name, info, runs)}
    if runs:
        schemas, paths = schemas | _run_schemas(), paths | _run_paths()
    return {
        "openapi": "3.1.0",
        "info": {"title": "Skills", "version": "1", "description": "The skills that this token sees."},
        "security": [{"bearer": []}],
        "paths": paths,
        "components": {
            "schemas": schemas,
            "responses": _failures(),
            "securitySchemes": {"bearer": {"type": "http", "scheme": "bearer"}},
        },
    }


def _call(name: str, info: SkillInfo, runs: bool) -> dict[str, Any]:
    spec = info.spec
    preview = {"description": "A dry run's preview."} if spec.preview else _NULL | {"description": "A dry run."}
    success = _json("The outcome.", _envelope("success", {"anyOf": [_ref(f"{name}.output"), preview]}, _NULL))
    events = _TEXT | {"description": "Events named item and progress, then one named outcome."}
    success["content"]["text/event-stream"] = {"schema": events}
    examples = {f"example-{n}": {"summary": e.description, "value": e.input} for n, e in enumerate(spec.examples, 1)}
    prefer = _parameter("Prefer", "header", _TEXT, "With respond-async, the call is queued and the reply is 202.")
    location = {"Location": {"description": "The run's status URL.", "schema": _TEXT}}
    queued = {"202": _json("The queued run.", _ref("Run")) | {"headers": location}} if runs else {}
    return {
        "operationId": name,
        "summary": spec.summary,
        "description": spec.description,
        "tags": [info.package],
        "deprecated": spec.deprecated is not None,
        "x-effect": spec.effect,
        "x-version": info.version,
        "parameters": [*_call_options(), *([prefer] if runs else [])],
        "requestBody": {
            "required": bool(spec.input_schema.get("required")),
            "content": {"application/json": {"schema": _ref(f"{name}.input"), "examples": examples}},
        },
        "responses": {"200": success, **queued, **_failing(*_REFUSALS, *STATUS.values())},
    }


def _call_options() -> list[dict[str, Any]]:
    key = _TEXT | {"minLength": 1, "maxLength": KEY_LENGTH}
    return [
        _parameter("dry_run", "query", _FLAG, "Check the arguments and preview. The skill does not run."),
        _parameter("timeout", "query", {"type": "number", "minimum": 1}, "Seconds for the whole call."),
        _parameter("Idempotency-Key", "header", key, "A repeat with this key gets the first outcome."),
        _parameter("Approval-Token", "header", _TEXT, "The token of an approval_required error."),
        _parameter("traceparent", "header", _TEXT, "The W3C trace context."),
    ]


def _finding_paths() -> dict[str, Any]:
    optional, limit = {"type": ["string", "null"]}, _COUNT | {"minimum": 1, "maximum": MOST_MATCHES, "default": 5}
    match = _object(name=_TEXT, score={"type": "number"}, description=_TEXT, effect=_TEXT, deprecated=optional)
    found = _json("The best first. Empty if nothing fits.", {"type": "array", "items": match})
    search = {
        "operationId": "search-skills",
        "summary": "Find the skills that fit a request.",
        "parameters": [
            _parameter("q", "query", _TEXT, "What you want done.") | {"required": True},
            _parameter("limit", "query", limit, "The most matches."),
        ],
        "responses": {"200": found, **_failing(400, 401, 422, 429)},
    }
    outcome = _envelope("success", {}, _NULL)
    outcome["properties"]["notice"] = optional
    text = _TEXT | {"pattern": "^ *[/／]"}
    line = _object(text=text) | {"additionalProperties": False, "examples": [{"text": "/help"}]}
    slash = {
        "operationId": "run-slash-command",
        "summary": "Run a slash command. /help lists them.",
        "parameters": _call_options(),
        "requestBody": _json("A line of chat.", line) | {"required": True},
        "responses": {"200": _json("The outcome, or help.", outcome), **_failing(*_REFUSALS, *STATUS.values())},
    }
    return {"/v1/search": {"get": search}, "/v1/slash": {"post": slash}}


def _describe(operation: str) -> dict[str, Any]:
    responses = {"200": _json("The skill.", _ref("Skill")), **_failing(401, 404)}
    return {"operationId": operation, "summary": "Describe the skill.", "tags": ["catalog"], "responses": responses}


def _shared_paths() -> dict[str, Any]:
    listing = {"200": _json("The skills.", {"type": "array", "items": _ref("Skill")}), **_failing(401)}
    name = _TEXT | {"minLength": 1, "maxLength": NAME_LENGTH, "pattern": r"^\.*[^/\\\x00-\x1f.][^/\\\x00-\x1f]*$"}
    stored = _json("The file, as a skill's argument.", _object(name=_TEXT, size=_COUNT, ref=_TEXT))
    upload = {
        "operationId": "upload-file",
        "summary": "Store a file for a day.",
        "parameters": [_parameter("name", "query", name, "The file's name.") | {"required": True}],
        "requestBody": {"content": _BYTES},
        "responses": {"201": stored, **_failing(*_REFUSALS, 403, 415, 429, 500)},
    }
    download = {
        "operationId": "download-file",
        "summary": "Get an uploaded file, or one from a result.",
        "parameters": [_parameter("ref", "path", _TEXT, "The file's reference.") | {"required": True}],
        "responses": {"200": {"description": "The bytes.", "content": _BYTES}, **_failing(401, 404)},
    }
    return {
        "/v1/skills": {"get": {"operationId": "list-skills", "summary": "List the skills.", "responses": listing}},
        "/v1/files": {"post": upload},
        "/v1/files/{ref}": {"get": download},
    }


def _run_paths() -> dict[str, Any]:
    owner = _parameter("caller", "query", _TEXT, "Whose runs. Only an admin may name another caller.")
    run_id = _parameter("id", "path", _TEXT | {"minLength": 1}, "The run's id.") | {"required": True}
    fields = Search.model_json_schema()["properties"]
    filters = [_parameter(name, "query", field.get("anyOf", [field])[0], "") for name, field in fields.items()]

    def operation(name: str, summary: str, given: list[Any], reply: Schema, body: str = "") -> dict[str, Any]:
        responses = {"200": _json("Done.", reply), **_failing(*_REFUSALS, 403, 404, 409, 422, 429, 500, 503)}
        request = {"requestBody": _json("", _ref(body)) | {"required": body != "RunApproval"}} if body else {}
        head = {"operationId": name, "summary": summary, "tags": ["runs"], "parameters": [*given, owner]}
        return head | request | {"responses": responses}

    run, many, count = _ref("Run"), {"type": "array", "items": _ref("Run")}, _object(pruned=_COUNT)
    posts = {
        "prune": operation("prune-runs", "Delete old runs. For admins.", [], count, "RunPruning"),
        "{id}/approve": operation("approve-run", "Approve or refuse a step.", [run_id], run, "RunApproval"),
        "{id}/resume": operation("resume-run", "Retry or skip a cut-off write.", [run_id], run, "RunResumption"),
        "{id}/cancel": operation("cancel-run", "Stop a run.", [run_id], run),
    }
    return {
        "/v1/runs": {"get": operation("list-runs", "List runs, the newest first.", filters, many)},
        "/v1/runs/{id}": {"get": operation("show-run", "Show a run.", [run_id], run)},
        **{f"/v1/runs/{path}": {"post": post} for path, post in posts.items()},
    }


def _run_schemas() -> dict[str, Schema]:
    time, moment, name = {"type": "number"}, {"type": ["number", "null"]}, {"type": ["string", "null"]}
    question = _object(kind={"enum": ["approval", "cut_off"]}, arguments={}, digest={"type": ["string", "null"]})
    step = _object(key=_TEXT, skill=name, status=_TEXT, started=moment, ended=moment, by=name)
    step["properties"] |= {"error": {"anyOf": [_ref("Error"), _NULL]}, "question": {"anyOf": [question, _NULL]}}
    run = _object(
        **dict.fromkeys(("id", "skill", "version", "caller"), _TEXT),
        status={"enum": list(get_args(Status))},
        created=time,
        updated=time,
        outcome={"anyOf": [_envelope("success", {}, _NULL), _ref("Failure"), _NULL]},
        graph={"type": "array", "items": _object(id=_TEXT, skill=name, needs={"type": "array", "items": _TEXT})},
        steps={"type": "array", "items": step},
    )
    run["properties"]["url"] = _TEXT
    return {"Run": run} | {f"Run{body.__name__}": body.model_json_schema() for body in (Approval, Resumption, Pruning)}


def _shared_schemas() -> dict[str, Schema]:
    error = _object(kind={"enum": list(ErrorKind)}, message=_TEXT, applied={"type": ["boolean", "null"]})
    error["properties"] |= {
        "retry_after": {"type": "number"},
        "approval": _object(token=_TEXT, arguments={"type": "object"}, expires_in={"type": "number"}),
    }
    texts = dict.fromkeys(("name", "version", "package", "description", "effect"), _TEXT)
    skill = _object(**texts, stream=_FLAG, input_schema={"type": "object"}, output_schema={"type": "object"})
    return {"Error": error, "Failure": _envelope("error", _NULL, _ref("Error")), "Skill": skill}


def _failures() -> dict[str, Any]:
    meanings = _REFUSALS | {415: "The body is a form."}
    for status in STATUS.values():
        meanings[status] = " or ".join(kind for kind in STATUS if STATUS[kind] == status)
    wait = {"headers": {"Retry-After": {"description": "Seconds to wait, where known.", "schema": _COUNT}}}
    return {f"Status{status}": _json(text, _ref("Failure")) | wait for status, text in sorted(meanings.items())}


def _failing(*statuses: int) -> dict[str, Any]:
    return {str(status): {"$ref": f"#/components/responses/Status{status}"} for status in sorted(statuses)}


def _envelope(status: str, data: Schema, error: Schema) -> Schema:
    optional = {"type": ["string", "null"]}
    origin: dict[str, Schema] = {"skill": _TEXT, "version": optional, "call_id": optional}
    course: dict[str, Schema] = {"attempts": _COUNT, "cached": _FLAG, "degraded": _FLAG}
    return _object(status={"const": status}, data=data, error=error, **origin, **course)


def _object(**fields: Schema) -> Schema:
    return {"type": "object", "properties": fields, "required": list(fields)}


def _ref(name: str) -> Schema:
    return {"$ref": PREFIX + name}


def _json(description: str, schema: Schema) -> dict[str, Any]:
    return {"description": description, "content": {"application/json": {"schema": schema}}}


def _parameter(name: str, place: str, schema: Schema, description: str) -> dict[str, Any]:
    return {"name": name, "in": place, "description": description, "schema": schema}
