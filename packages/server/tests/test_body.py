import json
from itertools import accumulate

import pytest
from agent_skills_server.body import BodyError, parse_json, read_body, too_deep
from hypothesis import given
from hypothesis import strategies as st

TEXT = st.text('[]{}"\\a', max_size=8)


@given(st.lists(st.tuples(st.booleans(), TEXT), min_size=60, max_size=68))
def test_depth_is_counted_whatever_the_strings_hold(levels):
    value = "["
    for as_list, text in levels:
        value = [text, value] if as_list else {text: value}
    data = json.dumps(value).encode()
    assert too_deep(data) == (len(levels) > 64)


def test_wide_json_and_a_bom_are_read():
    value = [{"a": [1]}] * 40_000
    assert parse_json(b"\xef\xbb\xbf" + json.dumps(value).encode()) == value


@pytest.mark.parametrize(("chunk", "status"), [(b"[" * 65536, 400), (b" " * 65536, 413), (None, 400)], ids=range(3))
async def test_an_endless_or_broken_body_is_refused_early(chunk, status):
    taken = []

    async def receive():
        taken.append(chunk)
        return {"type": "http.request", "body": chunk, "more_body": True} if chunk else {"type": "http.disconnect"}

    with pytest.raises(BodyError) as raised:
        await read_body({"headers": []}, receive, 200_000)
    assert (raised.value.status, len(taken)) == (status, 4 if status == 413 else 1)


@given(st.lists(st.tuples(st.sampled_from([b"[", b"]", b"[]", b"[[]]"]), st.integers(1, 70)), max_size=8))
def test_depth_is_exact_for_any_run_of_brackets(runs):
    data = b"".join(piece * count for piece, count in runs)
    assert too_deep(data) == (max(accumulate((1 if byte == ord("[") else -1 for byte in data), initial=0)) > 64)
