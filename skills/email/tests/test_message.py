"""What arrives is what the caller wrote."""

from email import message_from_bytes, policy
from email.header import decode_header, make_header
from email.utils import getaddresses

import agent_skill_email
import pytest
from agent_skill_email import Email, send_email
from agent_skill_email.message import MAX_ATTACHED_BYTES, compose
from agent_skills_core import ErrorKind, File, SkillError
from agent_skills_core.testing import check_examples, check_manifest
from hypothesis import assume, example, given
from hypothesis import strategies as st

MAIL = {"to": ["ada@example.com"], "subject": "Hello", "body": "Hi"}


async def deliver(server, **fields):
    async with server.harness() as harness:
        receipt = await harness.call(MAIL | fields)
    return receipt, server.messages[-1]


async def refusal(server, **fields):
    with pytest.raises(SkillError) as caught:
        await deliver(server, **fields)
    assert (caught.value.kind, caught.value.applied, server.connections) == (ErrorKind.INVALID_INPUT, False, [])
    return caught.value.message


async def test_manifest_and_examples_are_current(server):
    check_manifest(agent_skill_email)
    check_examples(send_email)
    async with server.harness() as harness:
        await harness.run_examples()
    assert len(server.envelopes) == 1


async def test_bcc_is_only_in_the_envelope(server):
    receipt, message = await deliver(
        server, cc=["Bob <bob@example.com>", "ada@EXAMPLE.com"], bcc=["eve@example.com"], reply_to="desk@example.com"
    )
    [envelope] = server.envelopes
    assert envelope.mail_from == "robot@example.com"
    assert envelope.rcpt_tos == ["ada@example.com", "bob@example.com", "eve@example.com"]
    assert b"eve@" not in envelope.content
    assert (len(receipt.accepted), receipt.rejected, receipt.message_id) == (3, [], message["Message-ID"])
    assert message["From"] == "Robot <robot@example.com>"
    assert message["Cc"] == "Bob <bob@example.com>, ada@example.com"
    assert message["Reply-To"] == "desk@example.com"
    assert message["Date"].datetime.tzinfo
    assert message["MIME-Version"] == "1.0"


@pytest.mark.parametrize(
    ("fields", "types"),
    [
        ({}, ["text/plain"]),
        ({"body": None, "html": "<p>Hi</p>"}, ["text/html"]),
        ({"html": "<p>Hi</p>"}, ["multipart/alternative", "text/plain", "text/html"]),
        (
            {"html": "<p>Hi</p>", "attachments": [{"name": "a.csv", "text": "1"}]},
            ["multipart/mixed", "multipart/alternative", "text/plain", "text/html", "text/csv"],
        ),
        (
            {"body": None, "attachments": [{"name": "old.eml", "text": "Subject: x\n\ny"}]},
            ["multipart/mixed", "text/plain", "application/octet-stream"],
        ),
    ],
)
async def test_parts_follow_the_content(server, fields, types):
    _, message = await deliver(server, **fields)
    assert [part.get_content_type() for part in message.walk()] == types


async def test_non_ascii_text_survives_a_server_that_takes_only_ascii(start_server):
    server = await start_server(enable_SMTPUTF8=False)
    body, data = "你好\n.\n.. café " + "x" * 2000 + "\n", bytes(range(256))
    receipt, message = await deliver(
        server,
        to=["王, 小明 <wang@straße.example>"],
        subject="周报 café",
        body=body,
        attachments=[File.from_bytes("季度报告.pdf", data)],
    )
    assert server.envelopes[0].content.isascii()
    assert receipt.accepted == ["wang@straße.example"]
    assert message["Subject"] == "周报 café"
    [to] = message["To"].addresses
    assert (to.display_name, to.addr_spec) == ("王, 小明", "wang@xn--strae-oqa.example")
    assert message.get_body().get_content().splitlines() == body.splitlines()
    [file] = message.iter_attachments()
    assert file.get_filename() == "季度报告.pdf"
    assert (file.get_content_type(), file.get_content()) == ("application/pdf", data)


async def test_text_attachment_reads_as_it_was_written(server):
    _, message = await deliver(server, attachments=[{"name": "notes.txt", "text": "café\n你好"}])
    assert [part.get_content() for part in message.iter_attachments()] == ["café\n你好"]


async def test_non_ascii_mailbox_uses_smtputf8(server):
    await deliver(server, to=["Zoë <zoë@example.com>", "用户@example.com"])
    [envelope] = server.envelopes
    assert envelope.rcpt_tos == ["zoë@example.com", "用户@example.com"]
    assert "SMTPUTF8" in envelope.mail_options
    assert [each.addr_spec for each in server.messages[0]["To"].addresses] == envelope.rcpt_tos


@pytest.mark.parametrize("line_break", ["\n", "\r", "\r\n", "\x0b", "\x85", "\u2028"])
@pytest.mark.parametrize("field", ["subject", "to", "cc", "bcc", "reply_to", "attachments"])
async def test_line_break_in_a_header_is_refused(server, field, line_break):
    text = f"Ada{line_break}Bcc: eve"
    address = f"{text} <ada@example.com>"
    values = {"subject": text, "reply_to": address, "attachments": [{"name": text, "text": "x"}]}
    message = await refusal(server, **{field: values.get(field, [address])})
    assert field in message
    assert "line break" in message


@pytest.mark.parametrize(
    "address",
    ["", "ada", "ada@gmail", "a@x.com, b@x.com", "a@x.com, B <b@x.com>", "a b@x.com", "a@-x.com", "A <a@x.com"],
)
async def test_anything_but_one_address_is_refused(server, address):
    assert "to" in await refusal(server, to=[address])


async def test_email_without_content_is_refused(server):
    assert "body" in await refusal(server, body=None)


async def test_oversized_attachments_are_refused(server, tmp_path):
    with (tmp_path / "big").open("wb") as file:
        file.truncate(MAX_ATTACHED_BYTES + 1)
    assert "100 MB" in await refusal(server, attachments=[File.from_path(tmp_path / "big")])


async def test_dry_run_describes_the_mail_without_connecting(server):
    async with server.harness() as harness:
        draft = await harness.preview(MAIL | {"bcc": ["e@example.com"], "attachments": [{"name": "a", "text": "x"}]})
    assert draft["recipients"] == ["ada@example.com", "e@example.com"]
    assert (draft["subject"], draft["attachments"], server.connections) == ("Hello", ["a"], [])


pieces = st.sampled_from(["=?utf-8?q?a=0ABcc:_b?=", " ", "  ", ",", ";", ":", "(", "'", "%41", "报é" * 9, "w" * 30])
lines = st.lists(pieces | st.text(st.characters(categories=["L", "N", "P", "S"]), max_size=5), max_size=8).map("".join)


@example(subject="", name="Ada  King", filename="")
@given(subject=lines, name=lines, filename=lines)
def test_any_one_line_text_round_trips(subject, name, filename):
    assume(not set(filename) & set("/\\") and not set(name) & set('"\\'))
    file = File.from_bytes(f"a{filename}.txt", b"x")
    email = Email(to=[f'"{name}" <ada@example.com>', "bob@example.com"], subject=subject, attachments=[file])

    content = compose(email, "robot@example.com").content

    assert content.isascii()
    assert max(map(len, content.split(b"\r\n"))) <= 998
    message = message_from_bytes(content, policy=policy.default)
    assert message["Subject"] == subject
    assert [part.get_filename() for part in message.iter_attachments()] == [file.name]
    # The newer parser puts spaces between a name's encoded words, against RFC 2047.
    [(written, ada), (_, bob)] = getaddresses([message_from_bytes(content)["To"].replace("\r\n", "")])
    assert (str(make_header(decode_header(written))), ada, bob) == (name, "ada@example.com", "bob@example.com")
