"""The request that a redirect asks for, without what must not travel."""

import httpx

_HARMLESS = frozenset({"accept", "accept-encoding", "accept-language", "cache-control", "range", "user-agent"})


def same_origin(old: httpx.URL, new: httpx.URL) -> bool:
    """Whether credentials may follow. They also may from HTTP up to HTTPS on one host's usual ports."""
    if old.raw_host != new.raw_host or old.port != new.port:
        return False
    return old.scheme == new.scheme or (new.scheme == "https" and new.port is None)


def redirected(reply: httpx.Response, jar: httpx.Cookies) -> httpx.Request:
    """Raises `httpx.InvalidURL` or `ValueError` if the location is no URL."""
    old, status = reply.request, reply.status_code
    url = old.url.join(reply.headers["location"]).copy_with(userinfo=b"")
    to_get = (status == 303 and old.method != "HEAD") or (status in (301, 302) and old.method == "POST")
    extensions = dict(old.extensions)
    if same_origin(old.url, url):
        kept = [pair for pair in old.headers.raw if not (to_get and pair[0].lower().startswith(b"content-"))]
    else:
        kept = [pair for pair in old.headers.raw if pair[0].lower().decode() in _HARMLESS]
        extensions.pop("rate", None)
    method, content = ("GET", None) if to_get else (old.method, old.content)
    new = httpx.Request(method, url, headers=kept, content=content, extensions=extensions)
    if jar:
        _add_cookies(new, jar)
    return new


def _add_cookies(request: httpx.Request, jar: httpx.Cookies) -> None:
    bound = httpx.Cookies()
    for cookie in jar.jar:
        if cookie.domain:  # One that the skill set without a domain would go to any host.
            bound.jar.set_cookie(cookie)
    carried = request.headers.pop("cookie", "").split("; ")
    bound.set_cookie_header(request)
    fresh = request.headers.pop("cookie", "").split("; ")
    names = {pair.partition("=")[0] for pair in fresh}
    if pairs := [pair for pair in carried if pair and pair.partition("=")[0] not in names] + [*filter(None, fresh)]:
        request.headers["cookie"] = "; ".join(pairs)
