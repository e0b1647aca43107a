"""Download a page, asking each site's robots.txt first (RFC 9309)."""

import asyncio
from weakref import WeakValueDictionary

import httpx
from agent_skills_core import ErrorKind, SkillError
from agent_skills_net import check
from cachetools import TTLCache
from protego import Protego

MAX_BYTES = 10_000_000
MAX_REDIRECTS = 10
_ROBOTS_BYTES = 512 * 1024
_EXTENSIONS = {"max_bytes": MAX_BYTES, "chosen_by_caller": True}


class Downloader:
    """Remembers each site's rules for an hour."""

    def __init__(self, http: httpx.AsyncClient, user_agent: str) -> None:
        self._http = http
        self._agent = user_agent
        self._rules: TTLCache[httpx.URL, tuple[Protego, int]] = TTLCache(
            8 * _ROBOTS_BYTES, ttl=3600, getsizeof=lambda entry: entry[1] + 1024
        )
        self._asking: WeakValueDictionary[httpx.URL, asyncio.Lock] = WeakValueDictionary()

    async def get(self, url: httpx.URL) -> httpx.Response:
        """Redirects are followed here, since each leads to a path or a site with rules of its own."""
        headers = {"User-Agent": self._agent, "Accept": "text/html,application/xhtml+xml,*/*;q=0.8"}
        for _ in range(MAX_REDIRECTS + 1):
            if not (await self._rules_for(url)).can_fetch(str(url), self._agent):
                raise SkillError(
                    ErrorKind.FORBIDDEN, f"The robots.txt of {url.host} does not allow fetching this page."
                )
            reply = await self._http.get(url, headers=headers, extensions=_EXTENSIONS)
            if not reply.is_redirect:
                return check(reply)
            if reply.next_request is None or reply.next_request.url.scheme not in ("http", "https"):
                raise SkillError(ErrorKind.REJECTED, f"{url.host} redirected to something that is not a web address.")
            url = reply.next_request.url
        raise SkillError(ErrorKind.REJECTED, f"The page redirects more than {MAX_REDIRECTS} times.")

    async def _rules_for(self, url: httpx.URL) -> Protego:
        address = url.copy_with(raw_path=b"/robots.txt", fragment=None)
        async with self._asking.setdefault(address, asyncio.Lock()):
            entry = self._rules.get(address)
            if entry is None:
                text = await self._robots(address)
                entry = self._rules[address] = await asyncio.to_thread(Protego.parse, text), len(text)
            return entry[0]

    async def _robots(self, address: httpx.URL) -> str:
        headers = {"User-Agent": self._agent}
        reply = await self._http.get(address, headers=headers, follow_redirects=True, extensions=_EXTENSIONS)
        if reply.is_server_error or reply.status_code == httpx.codes.TOO_MANY_REQUESTS:
            try:
                check(reply)
            except SkillError as error:
                error.message = f"The site's robots.txt could not be read, so the page was not fetched: {error.message}"
                raise
        return reply.content[:_ROBOTS_BYTES].decode("utf-8-sig", "replace") if reply.is_success else ""
