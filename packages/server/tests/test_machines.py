"""Servers that share a PostgreSQL and no folder."""

from agent_skills_core import Effect, File, Input, Output, skill


class Upload(Input):
    file: File


class Size(Output):
    size: int


@skill(effect=Effect.READ)
async def measure(upload: Upload) -> Size:
    return Size(size=upload.file.size)


async def test_files_and_a_callers_rate_limit_are_shared(postgres_url, serve, tmp_path):
    config = {"database": postgres_url, "server": {"rate_limit": "3/hour"}}
    one, two, three = [(await serve([measure], config | {"state": str(tmp_path / n)})).client for n in "abc"]
    content = bytes(range(256)) * 9000
    file = (await one.post("/v1/files?name=a.bin", content=content)).json()
    assert (await two.get(f"/v1/files/{file['ref']}")).content == content
    replies = [await each.post("/v1/skills/measure", json={"file": file}) for each in (three, two, one)]
    assert replies[0].json()["data"] == {"size": len(content)}
    assert [reply.status_code for reply in replies] == [200, 200, 429]


async def test_files_are_unavailable_while_the_database_is(postgres_server, serve):
    client = (await serve([measure], {"database": postgres_server.url("missing")})).client
    replies = [
        await client.post("/v1/files?name=a", content=b"a"),
        await client.get(f"/v1/files/9999999999-{'0' * 32}"),
    ]
    assert [reply.status_code for reply in replies] == [503, 503]
    assert not any("127.0.0.1" in reply.text for reply in replies)
