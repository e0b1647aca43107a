import asyncio
import logging
import runpy
from contextlib import AsyncExitStack
from pathlib import Path
from types import SimpleNamespace

import pytest
from agent_skill_weather import WeatherRequest, WeatherSettings, get_weather, open_meteo_weather, openweather_weather
from agent_skill_weather.open_meteo import OpenMeteo
from agent_skills_core import SkillError
from agent_skills_core.testing import check_manifest
from agent_skills_runtime import Runtime

mocks = SimpleNamespace(**runpy.run_path(str(Path(__file__).with_name("weather_mocks.py"))))
METEO, OPENWEATHER = "open_meteo_weather", "openweather_weather"
both = pytest.mark.parametrize("name", [METEO, OPENWEATHER])


@pytest.fixture
async def servers():
    async with mocks.OpenMeteoMock() as meteo, mocks.OpenWeatherMock() as openweather:
        yield {METEO: meteo, OPENWEATHER: openweather}


@pytest.fixture
async def ask(servers):
    async def ask(name, settings=None, **arguments):
        settings = {"openweather_api_key": mocks.KEY} if settings is None else settings
        config = {"package": {"weather": mocks.package_config(*servers.values(), **settings)}}
        runtime = await stack.enter_async_context(Runtime([open_meteo_weather, openweather_weather], config=config))
        try:
            return await runtime.call(name, arguments)
        except SkillError as error:
            return error

    async with AsyncExitStack() as stack:
        yield ask


def test_manifest_is_current_and_the_models_are_shared():
    check_manifest("agent_skill_weather")
    assert open_meteo_weather.input is openweather_weather.input
    assert open_meteo_weather.output is openweather_weather.output


@both
@pytest.mark.parametrize(
    ("units", "figures", "labels"),
    [("metric", (20, 15, 18), ("°C", "km/h")), ("imperial", (68, 59, 11.2), ("°F", "mph"))],
)
async def test_both_services_give_the_same_report(ask, name, units, figures, labels):
    assert await ask(name, city=" Oslo ", units=units) == {
        "place": {"name": "Oslo", "region": "Oslo", "country": "NO", "latitude": 59.91, "longitude": 10.75},
        "ambiguous": False,
        "alternatives": [],
        "time": "2027-01-04T12:00:00Z",
        "condition": "rain",
        **dict(zip(("temperature", "feels_like", "wind_speed"), figures, strict=True)),
        "humidity": 60,
        "units": {"temperature": labels[0], "wind_speed": labels[1], "humidity": "%"},
        "source": "Open-Meteo" if name == METEO else "OpenWeather",
    }


@both
async def test_names_in_any_script(ask, name):
    regions = {"上海": "Shanghai", "北京": "Beijing", "東京": "Tokyo", "القاهرة": "Cairo", "Київ": "Kyiv City"}
    assert {city: (await ask(name, city=city))["place"]["region"] for city in regions} == regions
    assert (await ask(name, city="Warszawa", language="PL"))["place"]["name"] == "Warszawa"


@both
async def test_an_ambiguous_name_is_reported_and_a_country_settles_it(ask, name):
    report = await ask(name, city="Paris")
    assert (report["ambiguous"], report["place"]["country"]) == (True, "FR")
    assert [place["region"] for place in report["alternatives"]] == ["Texas"]
    report = await ask(name, city="Paris", country="us")
    assert (report["ambiguous"], report["place"]["region"]) == (False, "Texas")


@both
async def test_coordinates_need_no_geocoder(ask, servers, name):
    assert (await ask(name, latitude=0, longitude=0))["place"]["latitude"] == 0
    assert len(servers[name].requests) == 1


@both
async def test_an_unknown_name_stays_text_and_is_not_found(ask, servers, name):
    assert (await ask(name, city="X&appid=1#")).kind == "not_found"
    assert "X&appid=1#" in servers[name].requests[0][1].values()


@pytest.mark.parametrize("arguments", [{}, {"city": " "}, {"latitude": 1}, {"city": "Oslo", "longitude": 1}])
async def test_one_place_must_be_named(ask, arguments):
    assert (await ask(METEO, **arguments)).kind == "invalid_input"


async def test_open_meteo_works_without_any_key(ask, servers):
    assert (await ask(METEO, {}, city="Oslo"))["temperature"] == 20
    error = await ask(OPENWEATHER, {}, city="Oslo")
    assert (error.kind, servers[OPENWEATHER].requests) == ("misconfigured", [])
    assert "SKILL_WEATHER_OPENWEATHER_API_KEY" in error.message


def test_a_key_selects_the_customer_hosts():
    service = OpenMeteo(None, WeatherSettings(open_meteo_api_key="k"))
    assert service.forecast_url == "https://customer-api.open-meteo.com/v1/forecast"
    assert service.search_url == "https://customer-geocoding-api.open-meteo.com/v1/search"


@both
async def test_a_refused_key_is_in_no_error_or_log(ask, name, caplog):
    caplog.set_level(logging.DEBUG)
    error = await ask(name, dict.fromkeys(["open_meteo_api_key", "openweather_api_key"], "wrong-key-77"), city="Oslo")
    assert error.kind == "upstream_auth"
    assert "wrong-key-77" not in error.message + caplog.text


@pytest.mark.parametrize(
    ("name", "status", "body", "kind", "words"),
    [
        (METEO, 400, {"error": True, "reason": "No data here"}, "rejected", "No data here"),
        (METEO, 429, {"error": True, "reason": "Daily API request limit exceeded."}, "rate_limited", ""),
        (METEO, 200, {"current": {"time": "2027-01-04T12:00", "temperature_2m": None}}, "unavailable", "form"),
        (OPENWEATHER, 200, {"cod": "401"}, "upstream_auth", ""),
        (OPENWEATHER, 200, {"cod": 401}, "upstream_auth", ""),
        (OPENWEATHER, 200, b"<html>", "unavailable", "form"),
    ],
)
async def test_failures_have_a_kind(ask, servers, name, status, body, kind, words):
    servers[name].forced = status, body
    error = await ask(name, latitude=1, longitude=2)
    assert error.kind == kind
    assert words in error.message


async def test_a_stopped_service_is_unavailable(ask, servers):
    await servers[METEO].stop()
    assert (await ask(METEO, city="Oslo")).kind == "unavailable"


@pytest.mark.parametrize(("city", "region"), [("Warszawa", "Masovia"), ("Wien", "Vienna"), ("Wiener", "Lower Austria")])
async def test_a_local_name_in_latin_letters_needs_no_language(ask, city, region):
    assert (await ask(METEO, city=city))["place"]["region"] == region


@pytest.mark.parametrize("isolation", ["none", "process"])
async def test_stopping_a_provider_under_load_fails_no_call(servers, isolation, tmp_path):
    package = mocks.package_config(*servers.values(), openweather_api_key=mocks.KEY) | {"isolation": isolation}
    config = {"state": tmp_path, "package": {"weather": package}, "contract": {"get_weather": {"fallback": True}}}
    outcomes = []

    async def caller():
        for _ in range(10):
            outcomes.append(await runtime.run("get_weather", {"city": "Oslo"}))
            if len(outcomes) == 50:
                await servers[METEO].stop()

    async with Runtime([open_meteo_weather, openweather_weather], config=config) as runtime:
        await asyncio.gather(*(caller() for _ in range(20)))
        assert (await runtime.call(get_weather, WeatherRequest(city="Oslo"))).temperature == 20
    assert {(o.status, o.skill, o.degraded) for o in outcomes} == {
        ("success", METEO, False),
        ("success", OPENWEATHER, True),
    }


async def test_a_flow_step_asks_for_a_capability(servers, tmp_path):
    (tmp_path / "ask.yaml").write_text(
        "name: ask\ndescription: Ask.\noutput: {source: '{{ $.now.source }}'}\nsteps:\n"
        "  - {id: now, skill: get_weather, input: {city: Oslo, requires: {provider: openweather}}}\n"
    )
    weather = mocks.package_config(*servers.values(), openweather_api_key=mocks.KEY)
    config = {"state": tmp_path / "state", "package": {"weather": weather, "mine": {"flows": tmp_path}}}
    async with Runtime([open_meteo_weather, openweather_weather], config=config) as runtime:
        assert "OpenWeather" in (await runtime.call("ask", {}))["source"]
