"""What a program needs to see in order to start."""

import os
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path

from agent_skills_runtime.sandbox.mounts import Refused, follow

_CODE = ("bin", "sbin", "lib", "lib32", "lib64", "libexec", "share")
_SETTINGS = (
    *("alternatives", "ld.so.cache", "localtime", "timezone", "mime.types", "fonts", "protocols", "services"),
    *("ssl/certs", "ssl/cert.pem", "ssl/openssl.cnf", "pki/tls/certs", "pki/ca-trust", "ca-certificates"),
)
_TRUST = ("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS")


def system(env: Mapping[str, str]) -> Iterator[Path]:
    """The system's programs, libraries and public certificates. Not all of `/usr`, where applications live too."""
    yield from (Path(root, name) for root in ("/", "/usr", "/usr/local") for name in _CODE)
    yield from (Path("/etc", name) for name in _SETTINGS)
    yield from (Path(env[name]) for name in _TRUST if env.get(name))


def program(name: str, env: Mapping[str, str]) -> Iterator[Path]:
    """The program and, for a script, its interpreter, each with the libraries of its installation."""
    search = env.get("PATH", os.defpath)
    if not (found := shutil.which(name, path=search)):
        raise Refused(f"the program {name} is not installed, or not on PATH")
    yield from _installation(Path(found))
    with open(found, "rb") as reader:  # noqa: PTH123
        line = reader.readline(256)
    for word in os.fsdecode(line[2:]).split() if line.startswith(b"#!") else ():
        # A package writes this line, so it can ask only for what is on the host's PATH.
        if (found := shutil.which(Path(word).name, path=search)) and word in (found, Path(found).name):
            yield from _installation(Path(found))


def _installation(file: Path) -> Iterator[Path]:
    yield file
    links, real = follow(file)
    for step in (*links, real):
        if step.parent.name == "bin":
            yield from (step.parents[1] / name for name in ("lib", "lib64", "pyvenv.cfg"))
