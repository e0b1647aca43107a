"""Addresses and text, checked and encoded so that a header says exactly what the caller wrote."""

import re
from dataclasses import dataclass
from email import utils
from email.header import Header
from typing import Annotated, Self
from urllib.parse import quote

import idna
from pydantic import AfterValidator, StringConstraints

CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f-\x9f\u2028\u2029]")
NAMED = re.compile(r'(?P<name>"(?:[^"\\]|\\.)*"\s*|[^<>@]*)<(?P<address>[^<>]*)>')
ATOM = r'[^\s"(),.:;<>@\[\\\]]+'
ADDRESS = re.compile(rf"(?P<user>{ATOM}(?:\.{ATOM})*)@(?P<domain>{ATOM}(?:\.{ATOM})+|localhost)")


@dataclass(frozen=True)
class Mailbox:
    """An address as it was written, the same as a server wants it, and its owner's name."""

    name: str
    address: str
    wire_address: str

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read `ada@example.com` or `Ada Lovelace <ada@example.com>`."""
        named = NAMED.fullmatch(text.strip())
        name, address = (named["name"].strip(), named["address"].strip()) if named else ("", text.strip())
        if not (parts := ADDRESS.fullmatch(address)):
            raise ValueError("must be one address, such as ada@example.com or Ada Lovelace <ada@example.com>")
        try:
            domain = idna.encode(parts["domain"], uts46=True).decode()
        except idna.IDNAError:
            raise ValueError("must have a valid domain name after the @") from None
        return cls(utils.unquote(name), address, f"{parts['user']}@{domain}")

    def header(self) -> str:
        """Write the mailbox for an address header."""
        name = f'"{utils.quote(self.name)}"' if is_plain(self.name) else Header(self.name, "utf-8").encode()
        return f"{name} <{self.wire_address}>" if self.name else self.wire_address


def one_line(text: str) -> str:
    """Refuse text that could end one header and start another."""
    if CONTROL.search(text):
        raise ValueError("must be one line, with no line break or control character")
    return text


def one_mailbox(text: str) -> str:
    """Refuse text that is not exactly one address."""
    Mailbox.parse(text)
    return text


Line = Annotated[str, StringConstraints(max_length=900), AfterValidator(one_line)]
Address = Annotated[str, StringConstraints(max_length=400), AfterValidator(one_line), AfterValidator(one_mailbox)]


def is_plain(text: str) -> bool:
    """Tell whether a mail reader would show the text unchanged. It decodes what starts with `=?`."""
    return text.isascii() and "=?" not in text and text == text.strip()


def text_header(text: str) -> str:
    """Write free text, such as a subject."""
    return text if is_plain(text) else Header(text, "utf-8", header_name="Subject").encode()


def address_header(mailboxes: list[Mailbox]) -> str:
    """Write a list of mailboxes, one on each line."""
    return ",\n ".join(mailbox.header() for mailbox in mailboxes)


def attachment_header(name: str) -> str:
    """Write a Content-Disposition. A name that is not simple is encoded in pieces, as RFC 2231 says."""
    if re.fullmatch(r"\w[\w .()+-]{0,200}\w", name, re.ASCII):
        return f'attachment; filename="{name}"'
    pieces = [quote(name[start : start + 20], safe="") for start in range(0, len(name), 20)] or [""]
    pieces[0] = f"utf-8''{pieces[0]}"
    return "attachment" + "".join(f";\n filename*{number}*={piece}" for number, piece in enumerate(pieces))
