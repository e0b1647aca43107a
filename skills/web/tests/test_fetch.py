import asyncio
import threading

import agent_skill_web
import pytest
from agent_skill_web import fetch_page
from agent_skills_core import SkillError
from agent_skills_core.testing import check_manifest
from agent_skills_runtime import Runtime

STORY = "".join(f"<p>Part {n} of the story tells how the river rose, and what the town did then.</p>" for n in range(9))
MENU = '<nav><a href="/">Front door</a></nav>'


def page(body, head="<title> The  flood </title>"):
    return f"<html><head>{head}</head><body>{MENU}{body}<footer>Small print</footer></body></html>"


async def failure(call):
    with pytest.raises(SkillError) as caught:
        await call
    return f"{caught.value.kind}: {caught.value}"


def test_manifest():
    check_manifest(agent_skill_web)


@pytest.mark.parametrize("rest", [STORY, ""], ids=["long", "short"])
async def test_forms(site, fetch, rest):
    lead = '<p>See <b>this</b> old <a href="../map (1)">map</a> and <a href="javascript:x()">that</a> one too.</p>'
    url = site.serve("/a/b/c", page(f"<article><h2>Water</h2>{lead}{rest}</article>"))
    plain = await fetch(url)
    assert (plain["title"], plain["whole_page"], plain["next_offset"]) == ("The flood", False, None)
    assert plain["text"].startswith("Water\nSee this old map and that one too.")
    assert "Front door" not in plain["text"] and "Small print" not in plain["text"]
    assert (await fetch(url, format="markdown"))["text"].startswith("## Water\n\nSee **this** old map")
    linked = (await fetch(url, include_links=True))["text"]
    assert f"[map]({url[:-4]}/map%20%281%29) and that one" in linked


async def test_whole_page(site, fetch):
    body = "<ul><li><p>a*b</p></ul><table><tr><td>1<td>2</table><pre>x\n ```</pre><script>no</script><b><b><b><b><b>z"
    text = (await fetch(site.serve("/", page(body)), whole_page=True, format="markdown"))["text"]
    assert text.startswith("Front door\n\n- a\\*b\n\n1 | 2\n\n````\nx\n ```\n````\n\n**")


@pytest.mark.parametrize(
    ("words", "codec", "meta", "header"),
    [
        ("朱镕基的季度报告", "gbk", '<meta charset="gb2312">', ""),
        ("日本語①", "cp932", '<meta http-equiv="Content-Type" content="text/html; charset=Shift_JIS">', ""),
        ("“café” €5", "cp1252", '<meta charset="utf-8">', "; charset=iso-8859-1"),
        ("Привет", "utf-16", "", ""),
        ("café 周报", "utf-8", "", ""),
    ],
)
async def test_encodings(site, fetch, words, codec, meta, header):
    body = page(f"<p>{words}</p>", f"{meta}<title>{words}</title>").encode(codec)
    result = await fetch(site.serve("/", body, "text/html" + header))
    assert result["title"] == result["text"] == words


@pytest.mark.parametrize("hiding", ["div hidden", 'div style="display: none"', 'div aria-hidden="true"', "template"])
async def test_an_article_hidden_until_hydration(site, fetch, hiding):
    teaser = "<main><p>" + "Please wait while we load the story for you. " * 7 + "</p></main>"
    url = site.serve("/", page(f"{teaser}<{hiding}>{STORY * 2}</{hiding.split()[0]}>"))
    result = await fetch(url)
    assert ("Part 8 of the story" in result["text"]) != ("Set whole_page" in (result["note"] or ""))
    assert "Part 8" not in result["text"] or "aria" in hiding  # Only screen readers skip that.
    assert "Part 8 of the story" in (await fetch(url, whole_page=True))["text"]


@pytest.mark.parametrize("body", ["Hello", "<title>T</title><article>Hello</article>", "<font>" * 1500 + "Hello"])
async def test_careless_html(site, fetch, body):
    assert (await fetch(site.serve("/", body)))["text"] == "Hello"


@pytest.mark.parametrize("body", ["", '<div id="app"></div><script>go()</script>'])
async def test_an_empty_page_says_so(site, fetch, body):
    assert "JavaScript" in (await fetch(site.serve("/", body)))["note"]


async def test_other_text_is_returned_as_it_is(site, fetch):
    result = await fetch(site.serve("/", '{"a": "<b>é</b>"}', "application/json"))
    assert result["text"] == '{"a": "<b>é</b>"}' and "not HTML" in result["note"]


@pytest.mark.parametrize(
    ("body", "kind", "said"),
    [
        (b"%PDF-1.7", "application/pdf", "serves application/pdf"),
        (b"%PDF-1.7", "text/html", "serves application/pdf"),
        (b"GIF89a", "image/gif", "serves image/gif"),
        (b"PK\3\4\0\0", "text/html", "binary"),
        (b"<div>" * 3000, "text/html", "nested too deeply"),
        (b"<br>" * 100_001, "text/html", "100,000 tags"),
    ],
    ids=range(6),
)
async def test_what_cannot_be_read(site, fetch, body, kind, said):
    assert said in await failure(fetch(site.serve("/", body, kind)))


@pytest.mark.parametrize("url", ["ftp://127.0.0.1/", "no address", "http://a:b@127.0.0.1/"])
async def test_bad_urls(fetch, url):
    assert (await failure(fetch(url))).startswith("invalid_input")


async def test_loopback_is_closed_by_default(site):
    async with Runtime([fetch_page]) as runtime:
        assert (await failure(runtime.call("fetch_page", {"url": site.serve("/")}))).startswith("forbidden")
    assert not site.seen


async def test_robots_are_read_once_and_bind_redirects(site, fetch):
    site.serve("/robots.txt", "\ufeffUser-agent: testbot\nDisallow: /private\nAllow: /private/ok$", "text/plain")
    allowed = site.serve("/private/ok", "Hello")
    results = await asyncio.gather(fetch(allowed), fetch(site.serve("/old", status=301, Location=allowed)))
    assert [result["url"] for result in results] == [allowed] * 2
    for url in site.serve("/private/x"), site.serve("/hop", status=302, Location="/private/x"):
        assert (await failure(fetch(url))).startswith("forbidden: fetch_page: The robots.txt")
    assert site.seen.count(("/robots.txt", "TestBot/2")) == 1
    assert "/private/x" not in dict(site.seen)


async def test_unreadable_robots_stop_the_fetch(site, fetch):
    site.serve("/robots.txt", status=500)
    assert "robots.txt could not be read" in await failure(fetch(site.serve("/")))
    assert "/" not in dict(site.seen)


async def test_failures(site, fetch):
    assert (await failure(fetch(site.serve("/", status=404)))).startswith("not_found")
    assert "redirects more" in await failure(fetch(site.serve("/", status=302, Location="/")))
    for location in "ftp://127.0.0.1/x", "mailto:a@example.com":
        assert "not a web address" in await failure(fetch(site.serve("/", status=302, Location=location)))


async def test_pieces_come_from_one_download(site, fetch):
    url = site.serve("/", page(STORY))
    whole, first = await fetch(url), await fetch(url, limit=100)
    site.serve("/", "Changed")
    rest = await fetch(url, offset=first["next_offset"])
    assert first["text"] + rest["text"] == whole["text"]
    assert len(site.seen) == 3
    assert (await fetch(url))["text"] == "Changed"


async def test_slow_extraction_holds_up_no_other_call(site, fetch, monkeypatch):
    started, release, read = threading.Event(), threading.Event(), agent_skill_web.fetch.read

    def slow(reply, **options):
        if reply.url.path == "/slow":
            started.set()
            release.wait(20)
        return read(reply, **options)

    monkeypatch.setattr(agent_skill_web.fetch, "read", slow)
    waiting = asyncio.create_task(fetch(site.serve("/slow", "Late")))
    await asyncio.to_thread(started.wait, 20)
    assert (await fetch(site.serve("/", "Soon")))["text"] == "Soon" and not waiting.done()
    release.set()
    assert (await waiting)["text"] == "Late"


@pytest.mark.parametrize("rest", [STORY, ""], ids=["long", "short"])
async def test_hidden_text_is_left_out(site, fetch, rest):
    styles = ["DISPLAY : none", "visibility:hidden", "opacity:0", "font-size:0px", "position:absolute;left:-9999px"]
    ways = ["hidden", 'class="a hidden"', *(f'style="{style}"' for style in styles)]
    body = "".join(
        f"<p>Seen <b {way}>unseen</b> words {n}.</p><p {way}>An unseen one.</p>" for n, way in enumerate(ways)
    )
    url = site.serve("/", page(f'<article>{rest}{body}<p style="opacity:0.9">Pale words.</p></article>'))
    text = (await fetch(url))["text"]
    assert "unseen" not in text and "words 6." in text and "Pale words." in text
    assert "unseen" in (await fetch(url, whole_page=True))["text"]


async def test_a_page_of_hidden_text_alone_is_empty(site, fetch):
    assert (await fetch(site.serve("/", "<p hidden>Unseen</p>")))["text"] == ""
