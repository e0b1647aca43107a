"""Files on their way in and out, without passing through memory."""

import asyncio
import logging
import shutil

from agent_skills_core import ErrorKind, File, SkillError
from agent_skills_runtime.state.database import StoreError
from starlette.requests import Request
from starlette.responses import FileResponse, JSONResponse, Response

from agent_skills_server.body import BodyError, read_chunks
from agent_skills_server.gateway import Gateway
from agent_skills_server.rest.options import read_query

NAME_LENGTH = 255
# Whatever a file holds, a browser must not run it as a page of this server.
_INERT = {
    "x-content-type-options": "nosniff",
    "content-security-policy": "sandbox; default-src 'none'",
    "cache-control": "private, no-store",
}


async def upload(gateway: Gateway, request: Request) -> Response:
    """Store the body, and answer with the file as a skill's argument names it."""
    principal = request.scope["principal"]
    await gateway.throttle(principal)
    if not any(map(principal.may_call, gateway.skills(principal))):
        raise SkillError(ErrorKind.FORBIDDEN, "only a caller that may call a skill may upload", applied=False)
    if request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
        raise BodyError(415, "send the file's bytes as the body, not in a form: curl --data-binary @FILE")
    name = _name(read_query(request.scope, ("name",)).get("name", ""))
    ref, path = await asyncio.to_thread(gateway.runtime.files.reserve, name, principal.name)
    try:
        with path.open("wb") as file:
            async for chunk in read_chunks(request.scope, request.receive, gateway.config.max_upload):
                await asyncio.to_thread(file.write, chunk)
            size = file.tell()
        await gateway.runtime.files.share(ref, principal.name)
    except BaseException as error:
        shutil.rmtree(path.parent, ignore_errors=True)
        if isinstance(error, StoreError):
            raise _unavailable(error) from error
        raise
    return JSONResponse({"name": name, "size": size, "ref": ref}, 201, {"location": f"/v1/files/{ref}"})


async def download(gateway: Gateway, request: Request) -> Response:
    """The caller's file under a reference, as an attachment."""
    principal = request.scope["principal"]
    try:
        file = await gateway.runtime.files.fetch(request.path_params["ref"], principal.name)
    except ValueError as error:
        await gateway.throttle(principal)  # A result's file is part of its call, so only a miss counts.
        raise BodyError(404, str(error)) from None
    except StoreError as error:
        raise _unavailable(error) from error
    assert file.path is not None
    return FileResponse(file.path, headers=_INERT, media_type="application/octet-stream", filename=file.name)


def _unavailable(error: StoreError) -> SkillError:
    """What a caller hears of a failed database. The details go to the log."""
    logging.getLogger("agent_skills").error("files cannot be shared: %s", error)
    return SkillError(ErrorKind.UNAVAILABLE, "the server cannot use its database", 1.0, applied=False)


def _name(given: str) -> str:
    try:
        if len(given) <= NAME_LENGTH and all(character >= " " for character in given):
            return File(given, b"").name
    except ValueError:
        pass
    raise BodyError(400, f"name the file in at most {NAME_LENGTH} characters on one line: /v1/files?name=report.pdf")
