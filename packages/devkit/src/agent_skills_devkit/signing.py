"""Makes keys, and signs wheels and command folders."""

import os
from dataclasses import dataclass
from pathlib import Path

from agent_skills_core.manifest import FILE_NAME, ManifestError
from agent_skills_runtime.kinds.command_manifest import read
from agent_skills_runtime.kinds.snapshot import files_in
from agent_skills_runtime.trust.artifact import SIGNATURE, read_folder, read_wheel, repack
from agent_skills_runtime.trust.envelope import public_text, seal
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from agent_skills_devkit.project import DevkitError

KEY_VARIABLE = "SKCTL_SIGNING_KEY"


@dataclass(frozen=True)
class Signed:
    """One release, and the public key that hosts must list for it."""

    path: str
    name: str
    version: str
    key: str


def make_key(file: Path) -> str:
    """Write a new private key that only its owner can read, and return the public one."""
    key = Ed25519PrivateKey.generate()
    pem = key.private_bytes(serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    try:
        descriptor = os.open(file, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
    except OSError as error:
        raise DevkitError(f"no key was written to {file}: {error.strerror}") from None
    with os.fdopen(descriptor, "wb") as writer:
        writer.write(pem)
    return public_text(key)


def sign(path: Path, key_file: Path | None = None, name: str | None = None) -> Signed:
    """Sign a wheel or a command folder in place. Without a file, the key is in `SKCTL_SIGNING_KEY`."""
    key = _load_key(key_file)
    try:
        if path.is_dir():
            state = path / ".skills"
            if key_file and any(key_file.samefile(file) for file in files_in(path, state)):
                raise DevkitError(f"the private key is in {path}, and would be shipped with it. Move it out.")
            artifact = read_folder(path, name or path.resolve().name, read(path / FILE_NAME)[1].version, state)
            (path / SIGNATURE).write_text(seal(artifact, key), "utf-8")
        elif path.suffix != ".whl":
            raise DevkitError(f"{path} is neither a wheel nor a command's folder. Build a wheel with `skctl build`.")
        elif name:
            raise DevkitError("--name is for a command's folder. A wheel has its own name.")
        else:
            artifact = read_wheel(path)
            repack(path, seal(artifact, key))
    except (ManifestError, OSError) as error:
        raise DevkitError(f"{path} was not signed: {error}") from None
    return Signed(str(path), artifact.name, artifact.version, public_text(key))


def _load_key(file: Path | None) -> Ed25519PrivateKey:
    if not (file or os.environ.get(KEY_VARIABLE)):
        raise DevkitError(f"give --key FILE, or set {KEY_VARIABLE}. Make a key with `skctl sign --new-key FILE`.")
    try:
        pem = file.read_text("utf-8-sig") if file else os.environ[KEY_VARIABLE]
        key = serialization.load_pem_private_key(pem.encode(), None)
    except OSError as error:
        raise DevkitError(f"cannot read the key: {error.strerror}") from None  # The "path" may be a pasted key.
    except (ValueError, TypeError, UnsupportedAlgorithm):
        key = None
    if not isinstance(key, Ed25519PrivateKey):
        raise DevkitError(f"{file or KEY_VARIABLE} is not an ed25519 private key in PEM, without a password")
    return key
