"""The `openweather_weather` skill."""

from datetime import UTC, datetime
from typing import Any

import httpx
from agent_skills_core import Effect, ErrorKind, SkillError, skill
from agent_skills_net import Http, check

from agent_skill_weather.models import Condition, Place, Weather, WeatherRequest, get_weather
from agent_skill_weather.report import EXAMPLES, Reading, Service
from agent_skill_weather.settings import WeatherSettings

_BY_CODE: dict[int, Condition] = {701: "fog", 741: "fog", 800: "clear", 801: "clear"}
_BY_GROUP: dict[int, Condition] = {2: "thunderstorm", 3: "drizzle", 5: "rain", 6: "snow", 8: "cloudy"}
_KMH_PER_METRE_A_SECOND = 3.6


@skill(
    effect=Effect.READ,
    timeout=20,
    tags=["weather"],
    examples=EXAMPLES,
    implements=get_weather,
    capabilities={"provider": "openweather"},
)
async def openweather_weather(request: WeatherRequest, *, http: Http, settings: WeatherSettings) -> Weather:
    """Get the current weather (temperature, sky, humidity, wind) in a city or at coordinates, from OpenWeather."""
    return await OpenWeather(http, settings).report(request)


class OpenWeather(Service):
    """The geocoding and current weather APIs."""

    name = "OpenWeather"

    def __init__(self, http: Http, settings: WeatherSettings) -> None:
        if not settings.openweather_api_key:
            advice = "Set SKILL_WEATHER_OPENWEATHER_API_KEY, or call open_meteo_weather, which needs no key."
            raise SkillError(ErrorKind.MISCONFIGURED, f'setting "openweather_api_key" is missing. {advice}')
        self._http = http
        self._key = settings.openweather_api_key.get_secret_value()
        self._base = str(settings.openweather_base_url or "https://api.openweathermap.org").rstrip("/")

    async def find(self, city: str, country: str | None, language: str | None) -> list[Place]:
        rows = await self._get("/geo/1.0/direct", q=f"{city},{country}" if country else city, limit=5)
        return [
            Place(
                name=row.get("local_names", {}).get(language, row["name"]),
                region=row.get("state"),
                country=row.get("country"),
                latitude=row["lat"],
                longitude=row["lon"],
            )
            for row in rows
        ]

    async def read(self, place: Place) -> Reading:
        now = await self._get("/data/2.5/weather", lat=place.latitude, lon=place.longitude, units="metric")
        code, wind = now["weather"][0]["id"], now.get("wind", {}).get("speed")
        return Reading(
            time=datetime.fromtimestamp(now["dt"], UTC),
            condition=_BY_CODE.get(code) or _BY_GROUP.get(code // 100, "other"),
            temperature=now["main"]["temp"],
            feels_like=now["main"].get("feels_like"),
            humidity=now["main"].get("humidity"),
            wind_speed=wind and wind * _KMH_PER_METRE_A_SECOND,
        )

    async def _get(self, path: str, **query: Any) -> Any:
        reply = await self._http.get(self._base + path, params={**query, "appid": self._key})
        check(reply)
        body = reply.json()
        if isinstance(body, dict):  # The body repeats the status, as a number or a string.
            check(httpx.Response(int(body.get("cod", 200)), request=reply.request))
        return body
