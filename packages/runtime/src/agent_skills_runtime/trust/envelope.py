"""An in-toto statement in a DSSE envelope, signed with ed25519."""

import json
from base64 import b64decode, b64encode
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from agent_skills_core.manifest import ManifestError
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from agent_skills_runtime.trust.artifact import Artifact

FORMAT = 1
_PAYLOAD_TYPE = "application/vnd.in-toto+json"
_MOST_SIGNATURES = 16


def public_text(key: Ed25519PrivateKey) -> str:
    """The public half, as `[trust]` lists it."""
    return f"ed25519:{key.public_key().public_bytes_raw().hex()}"


def statement(artifact: Artifact) -> dict[str, Any]:
    """What a signer says. It holds no time, so it never expires."""
    release = {"kind": artifact.kind, "name": artifact.name, "version": artifact.version}
    return {
        "_type": "https://in-toto.io/Statement/v1",
        "subject": [{"name": f"{artifact.name}=={artifact.version}", "digest": {"dirHash": artifact.digest}}],
        "predicateType": "urn:agent-skills:release",
        "predicate": {"format": FORMAT, **release, "executables": artifact.executables},
    }


def seal(artifact: Artifact, key: Ed25519PrivateKey) -> str:
    """The envelope with this key's signature. Those of other keys stay, if they are for the same statement."""
    payload, signatures = json.dumps(statement(artifact), sort_keys=True).encode(), {}
    with suppress(ManifestError):
        earlier, others = _parse(artifact.envelope or "")
        signatures = dict(others) if earlier == payload else {}
    signatures[public_text(key)] = key.sign(_encoding(payload))
    if len(signatures) > _MOST_SIGNATURES:
        raise ManifestError(f"a release holds at most {_MOST_SIGNATURES} signatures")
    entries = [{"keyid": keyid, "sig": b64encode(sig).decode()} for keyid, sig in signatures.items()]
    document = {"payloadType": _PAYLOAD_TYPE, "payload": b64encode(payload).decode(), "signatures": entries}
    return json.dumps(document, indent=2) + "\n"


def claimed_keys(envelope: str) -> list[str]:
    """The keys that an envelope names as its signers. Nothing is verified."""
    return [keyid for keyid, _ in _parse(envelope)[1]]


def unseal(envelope: str, keys: Iterable[str]) -> tuple[bytes, set[str]]:
    """The payload, and those of `keys` that signed it. A `keyid` is only a hint, and is not believed."""
    payload, signatures = _parse(envelope)
    signers, message = set(), _encoding(payload)
    for key in keys:
        public = Ed25519PublicKey.from_public_bytes(bytes.fromhex(key.partition(":")[2]))
        for _, signature in signatures:
            with suppress(InvalidSignature):
                public.verify(signature, message)
                signers.add(key)
    return payload, signers


def _parse(envelope: str) -> tuple[bytes, list[tuple[str, bytes]]]:
    with suppress(ValueError, TypeError, KeyError, AttributeError, RecursionError):
        document = json.loads(envelope.removeprefix("\ufeff"))
        signatures = [(str(each.get("keyid")), b64decode(each["sig"], b"-_")) for each in document["signatures"]]
        if document["payloadType"] == _PAYLOAD_TYPE and len(signatures) <= _MOST_SIGNATURES:
            return b64decode(document["payload"], b"-_"), signatures
    raise ManifestError("its signature is damaged: it is not a DSSE envelope with an in-toto statement")


def _encoding(payload: bytes) -> bytes:
    return b"DSSEv1 %d %b %d %b" % (len(_PAYLOAD_TYPE), _PAYLOAD_TYPE.encode(), len(payload), payload)
