import pytest
from agent_skills_core import SkillError
from agent_skills_core.paging import Paging, Snapshots


def reader(*states, **limits):
    """Reads a source that is in its next state at each load."""
    snapshots, source = Snapshots(**limits), iter(states)

    async def load():
        return next(source), None

    async def read(**paging):
        return (await snapshots.read("key", Paging(**paging), load))[0]

    return read


@pytest.mark.parametrize("limit", [1, 3, 7, 8])
async def test_pieces_add_up_from_one_load(limit):
    read, text, offset = reader("abc季def"), "", 0
    while offset is not None:
        piece = await read(offset=offset, limit=limit)
        text, offset = text + piece["text"], piece["next_offset"]
    assert text == "abc季def"


async def test_two_readers_keep_their_own_state():
    read = reader("aaaa", "bbbb")
    first, _ = await read(limit=2), await read(limit=2)
    assert (await read(offset=2, snapshot=first["snapshot"]))["text"] == "aa"
    assert (await read(offset=2))["text"] == "bb"


@pytest.mark.parametrize("limits", [{"seconds": 0}, {"characters": 3}, {"count": 0}])
async def test_a_dropped_text_is_loaded_again_and_compared(limits):
    read = reader("aaaa", "aaaa", "bbbb", **limits)
    snapshot = (await read(limit=1))["snapshot"]
    assert (await read(offset=1, limit=1, snapshot=snapshot))["text"] == "a"
    with pytest.raises(SkillError, match="has changed"):
        await read(offset=2, snapshot=snapshot)


async def test_an_offset_past_the_end_is_refused():
    with pytest.raises(SkillError, match="has 2 characters"):
        await reader("ab")(offset=3)
