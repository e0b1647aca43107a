"""Whether a host's `[trust]` lets a package run."""

import json
from typing import TYPE_CHECKING

from agent_skills_core.manifest import ManifestError

from agent_skills_runtime.trust.section import TrustConfig

if TYPE_CHECKING:
    from agent_skills_runtime.trust.artifact import Artifact


class Untrusted(ManifestError):
    """`[trust]` refuses the package."""


def verify(trust: TrustConfig | None, artifact: "Artifact") -> None:
    """Raise `Untrusted` unless a trusted key signed exactly this, and nothing about it is revoked."""
    if trust is None:
        return
    _refuse_revoked(trust, artifact.name, artifact.version)
    try:
        _check_signature(trust, artifact)
    except ManifestError as error:
        raise Untrusted(f"{artifact.name} {artifact.version} is refused: {error}") from None


def admit_unsigned(trust: TrustConfig | None, package: str, release: tuple[str, str] | None = None) -> None:
    """Raise `Untrusted` unless the host excepts this package, whose kind has nothing that could be signed."""
    if trust is None:
        return
    if package not in trust.allow_unsigned:
        raise Untrusted(
            "only a wheel (install) or a command folder can be verified, and it is neither. "
            f'Install its signed wheel, or add "{package}" to allow_unsigned under [trust].'
        )
    if release:
        _refuse_revoked(trust, *release)


def _check_signature(trust: TrustConfig, artifact: "Artifact") -> None:
    from agent_skills_runtime.trust.envelope import FORMAT, statement, unseal

    if artifact.envelope is None:
        raise ManifestError("it is not signed. Its author signs it with `skctl sign`.")
    payload, signers = unseal(artifact.envelope, {*trust.keys, *trust.revoked_keys})
    if not signers:
        raise ManifestError("no key under [trust] made its signature")
    if signers <= set(trust.revoked_keys):
        raise ManifestError(f"the key that signed it is revoked: {min(signers)}")
    expected = statement(artifact)
    try:
        said = json.loads(payload)
        number, release = said["predicate"]["format"], said["subject"][0]["name"]
    except (ValueError, LookupError, TypeError):
        raise ManifestError("what was signed is not a release of a package") from None
    if number != FORMAT:
        raise ManifestError(f"its signature has format {number}, and this host reads {FORMAT}. Upgrade the host.")
    if release != expected["subject"][0]["name"]:
        raise ManifestError(f"its signature is for {release}")
    if said != expected:
        raise ManifestError("it was altered after it was signed")


def _refuse_revoked(trust: TrustConfig, name: str, version: str) -> None:
    if _release(name, version) in {_release(*entry.split("==")) for entry in trust.revoked}:
        raise Untrusted(f"{name} {version} is refused: this release is revoked under [trust]")


def _release(name: str, version: str) -> tuple[str, str]:
    from packaging.utils import canonicalize_name, canonicalize_version

    return canonicalize_name(name), canonicalize_version(version)
