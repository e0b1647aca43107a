"""The first step: get the package's own wheel, and only from where the config says."""

import shutil
import tomllib
from base64 import b64encode
from http.client import HTTPException
from pathlib import Path
from urllib import request as http
from urllib.error import HTTPError
from urllib.parse import unquote, urlsplit

from agent_skills_core.manifest import ManifestError

from agent_skills_runtime.environments.request import Request, by_fit, file_hash, wheels_in
from agent_skills_runtime.environments.uv import run_uv


def fetch_wheel(request: Request, local: Path | None, scratch: Path) -> Path:
    """A private copy of the wheel, so that what is checked is what gets installed."""
    if local:
        return Path(shutil.copyfile(local, scratch / local.name))
    if request.path:
        raise ManifestError(f"{request.path} does not exist")
    if request.index:
        return _from_index(request, request.index, scratch)
    if not request.folders:
        raise ManifestError(
            f'say where {request.distribution} comes from: put find_links = ["FOLDER"] or index = "URL" at the top of '
            "skills.toml, or give a wheel's path. There is no default index, since the name may be a stranger's there."
        )
    places = ", ".join(f"{folder}{'' if folder.is_dir() else ' (no such folder)'}" for folder in request.folders)
    others = ", ".join(path.name for name, path in wheels_in(request.folders) if name == request.distribution)
    raise ManifestError(
        f"no wheel in {places} matches {request.requirement} for this Python and system{others and f'. Found {others}'}"
    )


def _from_index(request: Request, index: str, scratch: Path) -> Path:
    (scratch / "wanted.txt").write_text(str(request.requirement), "utf-8")
    command = ["pip", "compile", "wanted.txt", "--no-deps", "--no-build", "--refresh", "--format=pylock.toml"]
    lock = run_uv(command, scratch, f"the index has no usable wheel of {request.requirement}", only_index=index)
    wheels = {}
    for wheel in tomllib.loads(lock)["packages"][0].get("wheels", []):
        url = wheel.get("url") or (scratch / wheel["path"]).resolve().as_uri()
        wheels[Path(unquote(urlsplit(url).path)).name] = url, wheel.get("hashes", {}).get("sha256")
    if not (names := by_fit(wheels)):
        raise ManifestError(f"the index has no wheel of {request.requirement} for this Python and platform")
    (url, expected), target = wheels[names[0]], scratch / names[0]
    _download(url, index, target)
    if expected and file_hash(target) != expected:
        raise ManifestError(f"{target.name} does not have the hash that the index lists for it")
    return target


def _download(url: str, index: str, target: Path) -> None:
    address, home = urlsplit(url), urlsplit(index)
    host = address.netloc.rpartition("@")[2]
    login, _, home_host = home.netloc.rpartition("@")
    if address.scheme == "file" and home.scheme != "file":
        raise ManifestError(f"the index lists {target.name} as a file of this machine")
    get = http.Request(address._replace(netloc=host).geturl())
    if login and (address.scheme, host) == (home.scheme, home_host):
        user, _, password = login.partition(":")
        get.add_unredirected_header(
            "Authorization", f"Basic {b64encode(unquote(f'{user}:{password}').encode()).decode()}"
        )
    try:
        with http.urlopen(get, timeout=60) as reply, target.open("wb") as file:
            shutil.copyfileobj(reply, file)
    except (OSError, HTTPException) as error:
        if isinstance(error, HTTPError):
            error.close()  # It holds the connection.
        raise ManifestError(f"downloading {target.name} failed: {error}") from None
