import html
import json
import threading
from wsgiref.simple_server import make_server

import pytest
from agent_skill_slack import SlackMessage, send_slack_message
from agent_skill_slack.message import render
from agent_skills_core.testing import check_examples, check_manifest
from agent_skills_runtime import Runtime
from hypothesis import given
from hypothesis import strategies as st


@pytest.fixture
def slack():
    def webhook(request, respond):
        server.posts.append(json.loads(request["wsgi.input"].read(int(request["CONTENT_LENGTH"]))))
        respond(f"{server.status} X", [("Content-Type", "text/plain")])
        return [server.word.encode()]

    with make_server("127.0.0.1", 0, webhook) as server:
        server.posts, server.status, server.word = [], 200, "ok"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


async def post(slack, arguments, url=None, **options):
    url = url or f"http://127.0.0.1:{slack.server_port}/services/T0/B0/XXXX"
    package = {"network": ["127.0.0.1"], "settings": {"webhook_url": url}}
    async with Runtime([send_slack_message], config={"package": {"slack": package}}) as runtime:
        return await runtime.run("send_slack_message", arguments, **options)


def test_the_manifest_and_examples_fit_the_code():
    check_manifest("agent_skill_slack")
    check_examples(send_slack_message)


async def test_text_can_neither_notify_nor_unfurl(slack):
    assert (await post(slack, {"text": '<!channel> @here "R&D" 完成'})).data == {"sent": True}
    text = '&lt;!channel&gt; @here "R&amp;D" 完成'
    assert slack.posts == [{"text": text, "link_names": False, "unfurl_links": False, "unfurl_media": False}]


async def test_the_preview_shows_the_mentions_that_are_then_sent(slack):
    arguments = {"text": "hi", "mentions": ["U012AB", "S034CD", "U012AB"], "mention_all": True}
    expected = "<!channel> <@U012AB> <!subteam^S034CD> hi"
    assert (await post(slack, arguments, dry_run=True)).data == {"text": expected}
    await post(slack, arguments)
    assert [each["text"] for each in slack.posts] == [expected]


@given(st.text("<>&!@|amp;lt"))
def test_any_text_reads_as_written(text):
    rendered = render(SlackMessage(text=f"x{text}"))
    assert not {"<", ">"} & set(rendered)
    assert html.unescape(rendered) == f"x{text}"


@pytest.mark.parametrize(
    ("status", "word", "kind"),
    [
        (200, "invalid_payload", "rejected"),
        (400, "invalid_payload", "rejected"),
        (403, "invalid_token", "upstream_auth"),
        (403, "action_prohibited", "rejected"),
        (404, "no_service", "upstream_auth"),
        (404, "channel_not_found", "misconfigured"),
        (410, "channel_is_archived", "misconfigured"),
    ],
)
async def test_a_refusal_is_named_and_not_retried(slack, status, word, kind):
    slack.status, slack.word = status, word
    error = (await post(slack, {"text": "hi"})).error
    assert (error.kind, error.applied, len(slack.posts)) == (kind, False, 1)
    assert word in error.message


@pytest.mark.parametrize(("status", "word"), [(200, ""), (500, "rollup_error")])
async def test_any_other_reply_leaves_the_outcome_open(slack, status, word):
    slack.status, slack.word = status, word
    error = (await post(slack, {"text": "hi"})).error
    assert (error.kind, error.applied, len(slack.posts)) == ("unavailable", None, 1)


@pytest.mark.parametrize(
    "arguments",
    [
        {"text": ""},
        {"text": "&" * 8001},
        {"text": "hi", "mentions": ["Ursula"]},
        {"text": "hi", "mentions": ["U012AB><!channel"]},
        {"text": "hi", "webhook_url": "http://127.0.0.1/"},
    ],
)
async def test_bad_input_sends_nothing(slack, arguments):
    error = (await post(slack, arguments)).error
    assert (error.kind, error.applied, slack.posts) == ("invalid_input", False, [])


async def test_half_an_address_is_refused_without_being_shown(slack):
    error = (await post(slack, {"text": "hi"}, url="T0/B0/XXXX")).error
    assert (error.kind, "whole address" in error.message, "XXXX" in error.message) == ("misconfigured", True, False)
