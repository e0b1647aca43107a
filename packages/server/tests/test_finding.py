"""Search and slash commands over REST."""

from hashlib import sha256

from agent_skills_core import Effect, skill
from pydantic import BaseModel


class Text(BaseModel):
    text: str


@skill(effect=Effect.WRITE)
async def post_note(given: Text) -> Text:
    """Post a note."""
    return given


def caller(name, **grant):
    return {name: {"token_sha256": sha256((name * 8).encode()).hexdigest(), **grant}}


CONFIG = {
    "skill": {"post_note": {"approval": True, "max_body": "1KB"}},
    "slash": {"note": {"skill": "post_note", "args": "text..."}, "memo": {"skill": "post_note", "deprecated": "note"}},
    "server": {"caller": caller("viewer", role="viewer", skills="*") | caller("nobody")},
}
VIEWER, NOBODY = ({"Authorization": f"Bearer {name * 8}"} for name in ("viewer", "nobody"))


async def test_search(serve):
    client = (await serve([post_note], CONFIG)).client
    assert (await client.get("/v1/search?q=post+a+note")).json()[0]["name"] == "post_note"
    assert (await client.get("/v1/search?q=post+a+note", headers=NOBODY)).json() == []
    for query in ("", "q=a&limit=0", "q=a&limit=x", "query=a"):
        assert (await client.get(f"/v1/search?{query}")).status_code == 400
    assert {"/v1/search", "/v1/slash"} <= (await client.get("/openapi.json")).json()["paths"].keys()


async def test_slash(serve):
    client = (await serve([post_note], CONFIG)).client

    async def say(text, headers=None):
        return await client.post("/v1/slash", json={"text": text}, headers=headers)

    token = (await say("/memo 你好")).json()["error"]["approval"]["token"]
    done = (await say("/memo 你好", {"Approval-Token": token})).json()
    assert (done["data"], done["notice"]) == ({"text": "你好"}, "/memo is deprecated. Use /note <text...>")
    assert (await say("/help", NOBODY)).json()["data"]["commands"] == []
    assert (await say("/note a", VIEWER)).json()["error"]["kind"] == "forbidden"
    for text, headers, status in (
        ("/note a", NOBODY, 404),
        ("/note", {}, 422),
        (1, {}, 400),
        ("/note " * 300, {}, 413),
    ):
        assert (await say(text, headers)).status_code == status
