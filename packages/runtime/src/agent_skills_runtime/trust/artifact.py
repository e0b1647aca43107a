"""What a signature covers: a release's name and version, and every one of its files."""

import hashlib
import os
import shutil
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from agent_skills_core.manifest import ManifestError
from packaging.utils import InvalidWheelFilename, canonicalize_name, parse_wheel_filename

from agent_skills_runtime.kinds.snapshot import SIZE_LIMIT, files_in

SIGNATURE = "signature.dsse.json"
_SIGNATURE_LIMIT = 1 << 20
_RECORD_LIMIT = 1 << 25


@dataclass(frozen=True)
class Artifact:
    """A wheel or a command folder as it really is, and the envelope that came with it."""

    kind: str
    name: str
    version: str
    digest: str
    executables: list[str]
    envelope: str | None


def read_folder(folder: Path, name: str, version: str, state: Path) -> Artifact:
    """The files that a host would copy from a command's folder."""
    hashes, executables, envelope = {}, [], None
    for file in files_in(folder, state):
        path = file.relative_to(folder).as_posix()
        with file.open("rb") as reader:
            if path == SIGNATURE:
                envelope = _within(reader.read(_SIGNATURE_LIMIT + 1), _SIGNATURE_LIMIT, path).decode(errors="replace")
                continue
            hashes[path] = hashlib.file_digest(reader, "sha256").hexdigest()
        if file.stat().st_mode & 0o100:
            executables.append(path)
    return Artifact("command", canonicalize_name(name), version, _dir_hash(hashes), sorted(executables), envelope)


def read_wheel(wheel: Path) -> Artifact:
    """The files in a wheel. `RECORD` counts without the line that lists the signature."""
    with _opened(wheel) as (archive, info):
        name, version, _, _ = parse_wheel_filename(wheel.name)
        hashes, executables, envelope = {}, [], None
        for entry in (entry for entry in archive.infolist() if not entry.is_dir()):
            with archive.open(entry) as reader:
                if entry.filename == f"{info}/{SIGNATURE}":
                    content = _within(reader.read(_SIGNATURE_LIMIT + 1), _SIGNATURE_LIMIT, SIGNATURE)
                    envelope = content.decode(errors="replace")
                    continue
                hashes[entry.filename] = hashlib.file_digest(reader, "sha256").hexdigest()  # type: ignore[call-overload]
            if _runs(entry):
                executables.append(entry.filename)
        hashes[f"{info}/RECORD"] = hashlib.sha256(_record(archive, info)).hexdigest()
    return Artifact("wheel", name, str(version), _dir_hash(hashes), sorted(executables), envelope)


def repack(wheel: Path, envelope: str) -> None:
    """Replace a wheel by a new archive of just the files that `read_wheel` saw, and this envelope."""
    from base64 import urlsafe_b64encode

    draft, content = wheel.with_name(f".{wheel.name}.{os.getpid()}"), envelope.encode()
    digest = urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip("=")
    try:
        with _opened(wheel) as (archive, info), zipfile.ZipFile(draft, "w") as target:
            signature, record = f"{info}/{SIGNATURE}", f"{info}/RECORD"
            for entry in archive.infolist():
                if not entry.is_dir() and entry.filename not in (signature, record):
                    with (
                        archive.open(entry) as reader,
                        target.open(_entry(entry.filename, _runs(entry)), "w") as writer,
                    ):
                        shutil.copyfileobj(reader, writer)
            target.writestr(_entry(signature, False), content)
            listed = _record(archive, info) + f"{signature},sha256={digest},{len(content)}\n".encode()
            target.writestr(_entry(record, _runs(archive.getinfo(record))), listed)
        draft.replace(wheel)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def _opened(wheel: Path) -> Iterator[tuple[zipfile.ZipFile, str]]:
    try:
        with zipfile.ZipFile(wheel) as archive:
            names = archive.namelist()
            if len(set(names)) < len(names):
                raise ManifestError(f"{wheel.name} holds two files of one name")
            if sum(entry.file_size for entry in archive.infolist()) > 2 * SIZE_LIMIT - 1:
                raise ManifestError(f"{wheel.name} unpacks to more than 2 GB")
            infos = [
                name.partition("/")[0] for name in names if name.endswith(".dist-info/RECORD") and name.count("/") == 1
            ]
            if len(infos) != 1:
                raise ManifestError(f"{wheel.name}: it has no metadata, or that of several packages. Build it again.")
            yield archive, infos[0]
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, InvalidWheelFilename) as error:
        raise ManifestError(f"{wheel.name}: {error}") from None


def _record(archive: zipfile.ZipFile, info: str) -> bytes:
    with archive.open(f"{info}/RECORD") as reader:
        lines = _within(reader.read(_RECORD_LIMIT + 1), _RECORD_LIMIT, "RECORD").splitlines()
    return b"".join(line + b"\n" for line in lines if not line.startswith(f"{info}/{SIGNATURE},".encode()))


def _within(content: bytes, limit: int, name: str) -> bytes:
    if len(content) > limit:
        raise ManifestError(f"{name} is larger than {limit >> 20} MB")
    return content


def _runs(entry: zipfile.ZipInfo) -> bool:
    return bool(entry.external_attr >> 16 & 0o111)


def _entry(name: str, executable: bool) -> zipfile.ZipInfo:
    entry = zipfile.ZipInfo(name)
    entry.compress_type, entry.external_attr = zipfile.ZIP_DEFLATED, (0o100755 if executable else 0o100644) << 16
    return entry


def _dir_hash(hashes: Mapping[str, str]) -> str:
    """The `dirHash` of in-toto: the SHA-256 of the lines that `sha256sum` prints, in the order of the names."""
    if any("\n" in path for path in hashes):
        raise ManifestError("a file's name holds a line break")
    listing = "".join(f"{hashes[path]}  {path}\n" for path in sorted(hashes))
    return hashlib.sha256(listing.encode(errors="surrogateescape")).hexdigest()
