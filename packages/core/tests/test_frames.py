import gc

import pytest
from agent_skills_core.bulk import in_bulk
from agent_skills_core.frames import LineReader, ProtocolError, parse_frame
from hypothesis import given
from hypothesis import strategies as st

PIECES = [b"\n", b"\r\n", b"{", b"}", b"[" * 300, b'"type"', b":", b'"a"', b",", b"\xff", b"\\ud800", b'{"type":"a"}']
NOISE = st.lists(st.sampled_from(PIECES) | st.binary(max_size=9), max_size=30)


@given(NOISE)
def test_lines_do_not_depend_on_how_the_bytes_were_cut(chunks):
    reader = LineReader()
    expected = [line for line in b"".join(chunks).split(b"\n")[:-1] if line.strip()]
    assert [line for chunk in chunks for line in reader.feed(chunk)] == expected


@given(NOISE)
def test_any_bytes_give_frames_or_a_protocol_error(chunks):
    reader = LineReader(limit=400)
    try:
        for line in (line for chunk in chunks for line in reader.feed(chunk)):
            assert len(line) <= 400 and isinstance(parse_frame(line)["type"], str)
    except ProtocolError as error:
        assert str(error).startswith("a frame is")


def test_an_endless_line_is_refused_before_it_ends():
    reader = LineReader(limit=10)
    assert list(reader.feed(b"x" * 10)) == []
    with pytest.raises(ProtocolError, match="longer"):
        list(reader.feed(b"x"))


@pytest.mark.parametrize("enabled", [True, False])
def test_a_bulk_build_leaves_the_collector_as_it_was(enabled):
    gc.enable() if enabled else gc.disable()
    try:
        assert in_bulk(gc.isenabled) is False
        with pytest.raises(ProtocolError):
            in_bulk(parse_frame, b"{")
        assert gc.isenabled() is enabled
    finally:
        gc.enable()
