import json
import random
from typing import Literal

import pytest
from agent_skills_core import Effect, Input, Output, skill
from agent_skills_runtime import BlockingRuntime, Config, ConfigError, Runtime
from agent_skills_runtime.slash.words import Words, requote


class Place(Input):
    city: str
    days: int = 1
    units: Literal["metric", "imperial"] = "metric"
    hourly: bool = False


class Mail(Input):
    to: list[str]
    body: str
    subject: str = ""


class Seen(Output):
    given: dict


@skill(effect=Effect.READ)
async def forecast(place: Place) -> Seen:
    """Tell the weather."""
    return Seen(given=place.model_dump(exclude_unset=True))


@skill(effect=Effect.WRITE)
async def send_mail(mail: Mail) -> Seen:
    """Send mail."""
    return Seen(given=mail.model_dump(exclude_unset=True))


SLASH = {
    "weather": {"skill": "forecast", "aliases": ["/天气", "W"], "args": ["city", "days"]},
    "mail": {"skill": "send_mail", "args": ["to", "body..."]},
    "page": {"skill": "send_mail", "args": "to...", "fixed": {"body": "Help"}, "defaults": {"subject": "Now"}},
    "old": {"skill": "forecast", "deprecated": "/gone"},
    "here": {"skill": "forecast", "defaults": {"city": "Oslo"}},
    "gone": {"deprecated": "w"},
}


@pytest.fixture
async def runtime(tmp_path):
    async with Runtime([forecast, send_mail], config={"state": str(tmp_path), "slash": SLASH}) as runtime:
        yield runtime


async def test_lines_as_people_type_them(runtime):
    york = [
        '"New York"',
        "“New York”",
        "「New York」",
        "'New York'",
        "\u2018New York\u2019",
        '“New York"',
        'city="New York"',
    ]
    lines = {f"/weather {typed}": {"city": "New York"} for typed in york} | {
        "\ufeff \uff0f天气\u3000上海\u3000\uff13\r\n": {"city": "上海", "days": 3},
        "/WEATHER@bot Xi'an Units\uff1dImperial": {"city": "Xi'an", "units": "imperial"},
        "/w 's-Hertogenbosch --days 2 —hourly": {"city": "'s-Hertogenbosch", "days": 2, "hourly": True},
        "/w city=007 2 hourly=No": {"city": "007", "days": 2, "hourly": False},
        "/w 'Côte d'Ivoire'": {"city": "Côte d'Ivoire"},
        "/mail a\uff0cb subject=Hi It's  \"x\n subject=y": {
            "to": ["a", "b"],
            "subject": "Hi",
            "body": "It's  \"x\n subject=y",
        },
        '/mail "a,b" “all of it”': {"to": ["a,b"], "body": "all of it"},
        "/mail a x=1 holds": {"to": ["a"], "body": "x=1 holds"},
        "/here": {"city": "Oslo"},
        "/here Rome": {"city": "Rome"},
        "/page a b": {"to": ["a", "b"], "body": "Help", "subject": "Now"},
    }
    for line, given in lines.items():
        assert (await runtime.slash(line)).data == {"given": given}, line


async def test_a_mistake_shows_the_usage(runtime):
    for line, cause in {
        "/w": "city must be given",
        "/w a 1 b": "too many",
        "/w New York": "days",
        "/w “New York": "not closed",
        "/w a dyas=2": 'did you mean "days"',
        "/w a 1 days=2": "twice",
        "/w a days= units=metric": "needs a value",
        "/mail a subjct=Hi there": 'did you mean "subject"',
        "/page a body=other": 'no argument "body"',
    }.items():
        error = (await runtime.slash(line)).error
        assert (error.kind, error.applied) == ("invalid_input", False), line
        assert cause in error.message and "\nUsage: /" in error.message
    for line, cause in {"hello": "slash", "/wether": '"/weather"', "/w " + "x" * 50_000: "at most"}.items():
        assert cause in (await runtime.slash(line)).error.message


async def test_help_and_successors_follow_grants(runtime):
    usage = "/weather <city> [days] [units=...] [hourly=...]"
    assert [c["name"] for c in (await runtime.slash("/HELP")).data["commands"]] == ["here", "mail", "page", "weather"]
    for line in ("/help /天气", "/w --help"):
        assert (await runtime.slash(line)).data["text"] == f"{usage} - Tell the weather. (also /天气, /W)"
    old = (await runtime.slash("/old Oslo")).to_json()
    assert (old["status"], old["notice"]) == ("success", f"/old is deprecated. Use {usage}")
    assert usage in (await runtime.slash("/gone")).error.message
    for line in ("/help", "/w", "/wether", "/gone", "/old a", "/help w"):
        hidden = await runtime.slash(line, may_call=lambda info: info.name == "send_mail")
        assert "weather" not in json.dumps(hidden.to_json()) and hidden.call_id is None


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ({}, "what it calls"),
        ({"skill": "forcast"}, 'did you mean "forecast"'),
        ({"skill": "forecast", "alias": "y"}, 'did you mean "aliases"'),
        ({"skill": "forecast", "aliases": "Help"}, "built in"),
        ({"skill": "forecast", "aliases": "a b"}, "cannot be typed"),
        ({"skill": "forecast", "aliases": "w"}, "already stands"),
        ({"skill": "forecast", "args": ["cty"]}, 'did you mean "city"'),
        ({"skill": "forecast", "args": ["city...", "days"]}, "only the last"),
        ({"skill": "forecast", "args": ["days", "city"]}, "must come after"),
        ({"skill": "forecast", "args": ["city", "city"]}, "twice"),
        ({"skill": "forecast", "defaults": {"days": "many"}}, "days"),
        ({"deprecated": "nothing"}, "names no command"),
        ({"deprecated": "x"}, "circle"),
    ],
)
def test_a_bad_table_is_found_at_load(table, cause):
    with pytest.raises(ConfigError, match=cause):
        Runtime([forecast, send_mail], config={"slash": SLASH | {"x": table}})


def test_reload_takes_good_tables_only(tmp_path):
    (file := tmp_path / "skills.toml").write_text("")
    with BlockingRuntime([forecast], config=Config.load(file)) as runtime:
        assert runtime.slash("/sky Oslo").error.kind == "not_found"
        for name, ok in (("forecast", True), ("nothing", False)):
            file.write_text(f'[slash.sky]\nskill = "{name}"\n')
            assert runtime.reload().ok is ok
            assert runtime.slash("/sky Oslo").data == {"given": {"city": "Oslo"}}


async def test_no_line_raises_and_requoted_words_come_back(runtime):
    chance = random.Random(8)
    for _ in range(500):
        text = "".join(chance.choices([*" \u3000\"'“”「」=-,a1[{\ud800", "days", "--"], k=chance.randrange(9)))
        assert (await runtime.slash(f"/w {text}")).status in ("success", "error")
        assert Words(requote(f"( {text}")).word() == f"( {text}"


async def test_a_compact_toolset_keeps_grants_approval_and_keys(tmp_path):
    asked = []

    async def approve(request):
        asked.append(request.skill)
        return True

    config = {"state": str(tmp_path), "skill": {"send_mail": {"approval": True}}}
    async with Runtime([forecast, send_mail], config=config) as runtime:
        tools = runtime.toolset(compact=True, exclude=["forecast"], approve=approve)
        assert [tool.name for tool in tools.tools()][:3] == ["search_skills", "describe_skill", "call_skill"]
        assert tools.definitions("openai")[2]["function"]["strict"] is False
        found = await tools.dispatch("search_skills", '{"query": "send mail, tell the weather", "limit": null}')
        assert [match["name"] for match in found.outcome.data["skills"]] == ["send_mail"]
        assert (await tools.dispatch("describe_skill", {"name": "send_mail"})).outcome.data["effect"] == "write"
        for tool in ("describe_skill", "call_skill"):
            assert (await tools.dispatch(tool, {"name": "forecast"})).outcome.error.kind == "not_found"
            assert (await tools.dispatch(tool, {})).outcome.error.kind == "invalid_input"
        call = {"name": "send_mail", "arguments": '{"to": ["a"], "body": "b"}'}
        results = [await tools.dispatch("call_skill", call, call_id="call_" + "a" * 24) for _ in range(2)]
        assert [result.outcome.cached for result in results] == [False, True] and asked[0] == "send_mail"
