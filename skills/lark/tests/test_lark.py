import base64
import hashlib
import hmac
import json
import re
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from agent_skill_lark import LarkMessage, send_lark_message
from agent_skill_lark.message import render
from agent_skills_core.testing import check_examples, check_manifest
from agent_skills_runtime import Runtime
from hypothesis import given
from hypothesis import strategies as st

TOKEN = "f3a1c2d4-0b5e-4c6f-9a7b"


class Bot(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.received.append(body)
        status, verdict = self.server.reply
        self.send_response(status if self.headers["Content-Type"] == "application/json" else 415)
        self.end_headers()
        self.wfile.write(json.dumps(verdict).encode())


@pytest.fixture
def bot():
    with HTTPServer(("127.0.0.1", 0), Bot) as server:
        server.received, server.reply = [], (200, {"code": 0, "msg": "success", "data": {}})
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


async def send(bot, arguments, *, dry_run=False, timeout=None, **settings):
    settings = {"webhook_url": f" http://127.0.0.1:{bot.server_port}/open-apis/bot/v2/hook/{TOKEN}\n", **settings}
    config = {"package": {"lark": {"network": ["127.0.0.1"], "settings": settings}}}
    async with Runtime([send_lark_message], config=config) as runtime:
        return await runtime.run("send_lark_message", arguments, dry_run=dry_run, timeout=timeout)


def test_the_manifest_and_examples_fit_the_code():
    check_manifest("agent_skill_lark")
    check_examples(send_lark_message)


@pytest.mark.parametrize("settings", [{}, {"secret": ""}])
async def test_text_arrives_unchanged_and_unsigned(bot, settings):
    text = '构建完成 🎉\n"a" < atlas & <b>'
    assert (await send(bot, {"text": text}, **settings)).data == {"sent": True}
    assert bot.received == [{"msg_type": "text", "content": {"text": text}}]


async def test_the_time_and_secret_are_the_key_of_the_signature(bot):
    await send(bot, {"text": "hi"}, secret="s3cret")
    [body] = bot.received
    digest = hmac.new(body["timestamp"].encode() + b"\ns3cret", digestmod=hashlib.sha256).digest()
    assert base64.b64decode(body["sign"]) == digest
    assert abs(int(body["timestamp"]) - time.time()) < 600


async def test_only_the_mentions_asked_for_are_made(bot):
    await send(bot, {"text": '<at user_id="ou_b">B</at>', "mentions": ["ou_a", "ou_a"], "mention_all": True})
    expected = '<at user_id="all">all</at> <at user_id="ou_a">ou_a</at> ＜at user_id="ou_b">B＜/at>'
    assert bot.received[0]["content"]["text"] == expected


@given(st.lists(st.sampled_from(["<", "at", "AT", " ", "\n", "/", ">", ' user_id="all"'])).map("".join))
def test_no_text_makes_a_mention(text):
    rendered = render(LarkMessage(text=f"x{text}"))
    assert not re.search(r"<\s*at[\s>]", rendered, re.IGNORECASE)
    assert rendered.replace("＜", "<") == f"x{text}"


@pytest.mark.parametrize(
    ("status", "code", "kind", "cause"),
    [
        (200, 19001, "upstream_auth", "webhook_url"),
        (200, 19021, "upstream_auth", "signature"),
        (200, 19022, "upstream_auth", "IP address"),
        (200, 19024, "rejected", "keywords"),
        (200, 9499, "rejected", "Bad Request"),
        (400, 9499, "rejected", "Bad Request"),
    ],
)
async def test_a_refusal_is_explained_and_not_retried(bot, status, code, kind, cause):
    bot.reply = status, {"code": code, "msg": f"Bad Request for {TOKEN}"}
    error = (await send(bot, {"text": "hi"})).error
    assert (error.kind, error.applied, len(bot.received)) == (kind, False, 1)
    assert cause in error.message
    assert TOKEN not in error.message


async def test_throttling_inside_a_200_is_a_rate_limit(bot):
    bot.reply = 200, {"code": 11232, "msg": "frequency limited"}
    error = (await send(bot, {"text": "hi"}, timeout=1)).error
    assert (error.kind, error.applied, error.retry_after) == ("rate_limited", False, 1)


@pytest.mark.parametrize("reply", [(200, {}), (500, {"code": 11232})])
async def test_a_reply_without_a_verdict_leaves_the_outcome_open(bot, reply):
    bot.reply = reply
    error = (await send(bot, {"text": "hi"})).error
    assert (error.kind, error.applied, len(bot.received)) == ("unavailable", None, 1)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"text": " \n"}, "text"),
        ({"text": "字" * 6700}, "20,000"),
        ({"text": "hi", "mentions": ["all"]}, "mentions"),
        ({"text": "hi", "mentions": ['ou_a"><at user_id="all']}, "mentions"),
        ({"text": "hi", "webhook_url": "http://127.0.0.1/"}, "webhook_url"),
    ],
)
async def test_bad_input_sends_nothing(bot, arguments, cause):
    error = (await send(bot, arguments)).error
    assert (error.kind, error.applied, bot.received) == ("invalid_input", False, [])
    assert cause in error.message


async def test_a_bare_token_is_refused_without_being_shown(bot):
    error = (await send(bot, {"text": "hi"}, webhook_url=TOKEN)).error
    assert error.kind == "misconfigured"
    assert "whole address" in error.message
    assert TOKEN not in error.message


async def test_a_preview_holds_no_signature(bot):
    outcome = await send(bot, {"text": "字" * 6600}, dry_run=True, secret="s3cret")
    assert (outcome.data, bot.received) == ({"text": "字" * 6600, "signed": True, "size": 19_920}, [])
