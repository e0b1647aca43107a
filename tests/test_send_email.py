"""`skctl run send_email` against a real SMTP server, from discovery to delivery."""

import asyncio
import json
import os
import sys
from email import message_from_bytes, policy
from pathlib import Path

import pytest
from aiosmtpd.smtp import SMTP

SEND = ("run", "send_email", "--json", "--to", "ada@example.com", "--subject", "周报 café")


class Inbox:
    def __init__(self):
        self.messages = []
        self.confirms = True

    async def handle_DATA(self, smtp, session, envelope):
        self.messages.append(message_from_bytes(envelope.content, policy=policy.default))
        if not self.confirms:
            smtp.transport.abort()
        return "250 OK"


@pytest.fixture
def inbox():
    return Inbox()


@pytest.fixture
async def skctl(inbox, tmp_path):
    """Run skctl in an empty folder, set up for the inbox's server. Gives the exit code and the outcome."""

    async def run(*arguments):
        program = Path(sys.executable).with_name("skctl")
        process = await asyncio.create_subprocess_exec(
            program, *arguments, cwd=tmp_path, env=env, stdin=asyncio.subprocess.DEVNULL, stdout=asyncio.subprocess.PIPE
        )
        output, _ = await process.communicate()
        return process.returncode, json.loads(output)

    loop = asyncio.get_running_loop()
    async with await loop.create_server(lambda: SMTP(inbox, hostname="test"), "127.0.0.1", 0) as server:
        env = {name: value for name, value in os.environ.items() if not name.startswith("SKILL_")} | {
            "SKILL_EMAIL_HOST": "127.0.0.1",
            "SKILL_EMAIL_PORT": str(server.sockets[0].getsockname()[1]),
            "SKILL_EMAIL_SECURITY": "none",
            "SKILL_EMAIL_SENDER": "robot@example.com",
        }
        yield run


async def test_delivers_a_mail_with_an_attachment(skctl, inbox, tmp_path):
    data = bytes(range(256))
    (tmp_path / "季度报告.pdf").write_bytes(data)

    code, outcome = await skctl(*SEND, "--body", "Attached.", "--attachments", "季度报告.pdf")

    assert (code, outcome["status"]) == (0, "success"), outcome
    [message] = inbox.messages
    assert (outcome["data"]["message_id"], outcome["data"]["accepted"]) == (message["Message-ID"], ["ada@example.com"])
    assert message["Subject"] == "周报 café"
    assert [(file.get_filename(), file.get_content()) for file in message.iter_attachments()] == [
        ("季度报告.pdf", data)
    ]


async def test_repeat_under_one_key_delivers_once(skctl, inbox):
    keyed = (*SEND, "--idempotency-key", "k1")

    _, first = await skctl(*keyed, "--body", "Hi")
    _, second = await skctl(*keyed, "--body", "Hi")
    _, changed = await skctl(*keyed, "--body", "Changed")

    assert (first["status"], second["status"], second["data"]) == ("success", "success", first["data"])
    assert changed["error"]["kind"] == "conflict"
    assert len(inbox.messages) == 1


async def test_unconfirmed_mail_is_unknown_and_never_sent_again(skctl, inbox):
    inbox.confirms = False

    for _ in range(2):
        code, outcome = await skctl(*SEND, "--idempotency-key", "k1", "--body", "Hi")
        assert code != 0
        assert (outcome["error"]["applied"], len(inbox.messages)) == (None, 1)
