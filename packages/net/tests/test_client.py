import asyncio
import gzip
import logging
import random
import time
import traceback
import tracemalloc
import zlib

import httpx
import pytest
from agent_skills_core import SkillError
from agent_skills_net import check, open_client, retry_after
from agent_skills_net._pace import Pace


async def failure(request):
    with pytest.raises(SkillError) as caught:
        check(await request)
    return caught.value


async def fate(request):
    error = await failure(request)
    return error.kind, error.applied


async def test_requests_arrive_as_written_on_one_connection(http, site):
    assert check(await http.get(f"{site.url}/a%2fb", params={"q": "a&b"})).text == "ok"
    await http.post(site.url, json={"a": 1}, headers={"Content-Length": "1"})
    await http.post(site.url, files={"f": ("a.txt", b"FILE")})
    assert site.requests[0].startswith("get /a%2fb?q=a%26b http/1.1")
    assert site.requests[1].endswith('{"a":1}') and "FILE" in site.requests[2]
    assert len(site.writers) == 1


@pytest.mark.parametrize(
    ("status", "kind", "applied"),
    [
        (400, "rejected", False),
        (401, "upstream_auth", False),
        (404, "not_found", False),
        (409, "conflict", False),
        (429, "rate_limited", False),
        (503, "unavailable", None),
        (504, "timeout", None),
    ],
)
async def test_a_status_has_its_kind_and_the_url_stays_secret(http, site, caplog, status, kind, applied):
    caplog.set_level(logging.DEBUG)
    site.answer(status, {"Retry-After": "7"})
    error = await failure(http.post(f"{site.url}/hunter2?k=hunter2"))
    assert (error.kind, error.applied, error.retry_after) == (kind, applied, 7)
    assert "hunter2" not in error.message + caplog.text


@pytest.mark.parametrize(
    ("value", "seconds"),
    [("Mon, 04 Jan 2021 00:01:00 GMT", 60), ("Sun Jan  3 00:00:00 2021", 0), ("1.5", 1.5), ("nan", None), ("-1", None)],
)
def test_retry_after(value, seconds):
    headers = {"Retry-After": value, "Date": "Mon, 04 Jan 2021 00:00:00 GMT"}
    assert retry_after(httpx.Response(429, headers=headers)) == seconds


@pytest.mark.parametrize("method", ["POST", "PUT", "DELETE"])
async def test_a_write_is_not_sent_again_when_the_connection_drops(http, site, method):
    await http.get(site.url)
    site.replies.append(None)
    assert await fate(http.request(method, site.url)) == ("unavailable", None)
    assert len(site.requests) == 2


async def test_failures_say_how_far_the_request_came(http, site, closed_port):
    assert await fate(http.post(f"http://127.0.0.1:{closed_port}")) == ("unavailable", False)
    assert await fate(http.post("http://missing.test")) == ("unavailable", False)
    assert await fate(http.post(site.url, extensions={"deadline": time.monotonic()})) == ("timeout", False)
    site.replies.append(b"")
    assert await fate(http.post(site.url, timeout=httpx.Timeout(30, read=0.05))) == ("timeout", None)
    site.answer(headers={"Content-Length": 9}, body=b"half")
    assert await fate(http.post(site.url, timeout=httpx.Timeout(30, read=0.1))) == ("timeout", None)
    site.answer(headers={"Content-Encoding": "gzip"}, body=b"not gzip")
    assert await fate(http.get(site.url)) == ("unavailable", False)
    site.replies.append(b"nonsense\r\n\r\n")
    secret = f"{site.url}/hunter2"
    assert "hunter2" not in "".join(traceback.format_exception(await failure(http.post(secret))))


@pytest.mark.parametrize(
    "url", ["file:///a", "a.test", "http://", "http://a.test:x", "http://a.test:99999", "http://1.2.3.4.5"]
)
async def test_a_bad_url_is_invalid_input(http, url):
    assert await fate(http.get(url)) == ("invalid_input", False)


async def test_a_bad_header_or_method_is_never_sent(http, site):
    for headers in ({"a": "b\r\nc: d"}, {"a b": "c"}, {"a": "é"}):
        assert await fate(http.post(site.url, headers=headers)) == ("invalid_input", False)
    assert await fate(http.request("GET /", site.url)) == ("invalid_input", False)
    assert not site.requests


@pytest.mark.parametrize(("coding", "pack"), [("gzip", gzip.compress), ("deflate", zlib.compress), ("utf-8", bytes)])
async def test_the_cap_is_on_the_decompressed_size(http, site, coding, pack):
    for _ in range(2):
        site.answer(headers={"Content-Encoding": coding}, body=pack(b"a" * 1000))
    assert (await http.get(site.url, extensions={"max_bytes": 1000})).content == b"a" * 1000
    assert "999 bytes" in (await failure(http.get(site.url, extensions={"max_bytes": 999}))).message


async def test_a_reply_that_unpacks_to_far_more_costs_little_memory(http, site):
    site.answer(headers={"Content-Encoding": "gzip"}, body=gzip.compress(bytes(30 << 20)))
    tracemalloc.start()
    error = await failure(http.get(site.url, extensions={"max_bytes": 1000}))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert error.kind == "rejected" and peak < 8 << 20
    site.answer(headers={"Content-Encoding": "gzip, gzip"}, body=gzip.compress(gzip.compress(b"a")))
    assert await fate(http.get(site.url)) == ("rejected", False)


async def test_a_stream_can_be_left_early(http, site):
    site.answer(headers={"Content-Length": 99}, body=b"start")
    async with http.stream("GET", site.url) as reply:
        assert reply.status_code == 200
    assert (await http.get(site.url)).text == "ok"


async def test_credentials_follow_only_within_an_origin(http, site, start_site):
    other = await start_site()
    site.answer(302, {"Location": "/next", "Set-Cookie": "s=1"})
    site.answer(302, {"Location": f"http://other.test:{other.port}/"})
    headers = {"X-Key": "hunter2", "Cookie": "c=hunter2", "Accept": "text/x"}
    reply = await http.get(site.url, headers=headers, auth=("a", "b"), follow_redirects=True)
    assert len(reply.history) == 2
    assert all(part in site.requests[1] for part in ("x-key", "authorization", "cookie: c=hunter2; s=1"))
    assert not any(part in other.requests[0] for part in ("hunter2", "authorization", "cookie"))
    assert "text/x" in other.requests[0] and "host: other.test" in other.requests[0]
    await http.get(site.url)
    assert "cookie" not in site.requests[2]


async def test_a_body_follows_only_within_an_origin(http, site, start_site):
    other = await start_site()
    site.answer(307, {"Location": "/next"})
    site.answer(307, {"Location": other.url})
    assert await fate(http.post(site.url, content="BODY", follow_redirects=True)) == ("rejected", None)
    assert site.requests[1].endswith("BODY") and not other.requests


async def test_an_earlier_hop_may_have_written(http, site):
    site.answer(303, {"Location": "/next"})
    site.answer(429)
    assert await fate(http.post(site.url, json=1, follow_redirects=True)) == ("rate_limited", None)
    assert site.requests[1].startswith("get /next") and "content-" not in site.requests[1]


async def test_redirects_are_asked_for_and_bounded(http, site):
    site.answer(302, {"Location": "/next"})
    assert (await http.get(site.url)).next_request.url.path == "/next"
    for location, count in (("file:///a", 1), ("http://a.test:x", 1), ("/again", 11)):
        for _ in range(count):
            site.answer(302, {"Location": location})
        assert await fate(http.get(site.url, follow_redirects=True)) == ("rejected", False)


async def test_auth_flows_and_hooks(http, site):
    seen = []

    async def note(message):
        seen.append(type(message))

    http.event_hooks = {"request": [note], "response": [note]}
    await http.get(site.url.replace("//", "//a:b@"))
    assert "authorization: basic ytpi" in site.requests[0] and seen == [httpx.Request, httpx.Response]
    site.answer(401, {"WWW-Authenticate": 'Digest realm="r", nonce="n"'})
    check(await http.get(site.url, auth=httpx.DigestAuth("a", "b")))
    assert "authorization: digest" in site.requests[2]


async def test_a_rate_is_waited_for_within_the_deadline(http, site):
    start = time.monotonic()
    await asyncio.gather(*(http.get(site.url, extensions={"rate": ((1, 0.05),)}) for _ in range(3)))
    assert time.monotonic() - start >= 0.1
    error = await failure(http.post(site.url, extensions={"rate": ((1, 3600),)}))
    assert (error.kind, error.applied, len(site.requests)) == ("rate_limited", False, 3) and error.retry_after > 3000


def test_no_window_holds_more_than_its_limit(monkeypatch):
    numbers, pace, limits, turns, now = random.Random(6), Pace(), ((5, 1), (20, 10)), [], 0.0
    monkeypatch.setattr(time, "monotonic", lambda: now)
    for _ in range(2000):
        now += numbers.choice([0, 0, 0.01, 0.3]) + 30 * (numbers.random() < 0.01)
        if (wait := pace.reserve("a", limits, 3)) <= 3:
            turns.append(now + wait)
    assert len(turns) > 500
    assert all(turns[i] - turns[i - calls] >= seconds for calls, seconds in limits for i in range(calls, len(turns)))


async def test_a_closed_client_says_so(site):
    async with open_client(["127.0.0.1"]) as http:
        pass
    with pytest.raises(RuntimeError, match="closed"):
        await http.get(site.url)


async def test_a_compressed_reply_that_is_cut_off_is_no_result(http, site):
    async def half(writer):
        packed = gzip.compress(random.Random(6).randbytes(5000))
        writer.write(b"HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\nContent-Length: 5023\r\n\r\n" + packed[:2000])
        writer.close()

    site.replies.append(half)
    assert await fate(http.get(site.url)) == ("unavailable", False)
