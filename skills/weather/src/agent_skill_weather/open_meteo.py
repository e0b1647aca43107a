"""The `open_meteo_weather` skill."""

import unicodedata
from datetime import UTC, datetime
from typing import Any

from agent_skills_core import Effect, ErrorKind, SkillError, skill
from agent_skills_net import Http, check

from agent_skill_weather.languages import languages_of
from agent_skill_weather.models import Condition, Place, Weather, WeatherRequest, get_weather
from agent_skill_weather.report import EXAMPLES, Reading, Service
from agent_skill_weather.settings import WeatherSettings

_FIGURES = ("temperature_2m", "apparent_temperature", "relative_humidity_2m", "wind_speed_10m")
_WMO_CODES: dict[Condition, tuple[int, ...]] = {
    "clear": (0, 1),
    "cloudy": (2, 3),
    "fog": (45, 48),
    "drizzle": (51, 53, 55, 56, 57),
    "rain": (61, 63, 65, 66, 67, 80, 81, 82),
    "snow": (71, 73, 75, 77, 85, 86),
    "thunderstorm": (95, 96, 99),
}
_CONDITIONS = {code: condition for condition, codes in _WMO_CODES.items() for code in codes}
_CITY = "市"


@skill(
    effect=Effect.READ,
    timeout=20,
    tags=["weather"],
    examples=EXAMPLES,
    implements=get_weather,
    capabilities={"provider": "open-meteo"},
)
async def open_meteo_weather(request: WeatherRequest, *, http: Http, settings: WeatherSettings) -> Weather:
    """Get the current weather (temperature, sky, humidity, wind) in a city or at coordinates, from Open-Meteo."""
    return await OpenMeteo(http, settings).report(request)


class OpenMeteo(Service):
    """The geocoding and forecast APIs."""

    name = "Open-Meteo"

    def __init__(self, http: Http, settings: WeatherSettings) -> None:
        self._http = http
        self._key = settings.open_meteo_api_key and settings.open_meteo_api_key.get_secret_value()
        prefix, base = "customer-" if self._key else "", settings.open_meteo_base_url
        self.forecast_url = str(base or f"https://{prefix}api.open-meteo.com").rstrip("/") + "/v1/forecast"
        geocoder = settings.open_meteo_geocoding_url or base or f"https://{prefix}geocoding-api.open-meteo.com"
        self.search_url = str(geocoder).rstrip("/") + "/v1/search"

    async def find(self, city: str, country: str | None, language: str | None) -> list[Place]:
        city = unicodedata.normalize("NFKC", city)
        name, comma, area = city.partition(",")
        nearest: list[Any] = []
        for tried in dict.fromkeys(filter(None, [language, *languages_of(name)])):
            query = {"language": tried, "countryCode": country}
            found = await self._search(city, query)
            if tried in ("zh", "ja") and len(name) == 2 and not name.endswith(_CITY):
                # Two letters match only exactly: 北京 finds villages, and the capital is listed as 北京市.
                found += await self._search(name + _CITY + comma + area, query)
                found.sort(key=lambda row: row.get("population") or 0, reverse=True)
            # Longer names match by their beginning: Parisot is no rival to Paris, nor Wiener Neustadt to Wien.
            if any(_plain(row["name"]) == _plain(name) for row in found):
                names = {_plain(name), _plain(found[0]["name"])}
                return [_place(row) for row in found if _plain(row["name"]) in names]
            if found and not _plain(found[0]["name"]).startswith(_plain(name)):  # A postcode, or another of its names.
                return [_place(row) for row in found]
            nearest = nearest or found
        return [_place(row) for row in nearest]

    async def read(self, place: Place) -> Reading:
        query = {"latitude": place.latitude, "longitude": place.longitude}
        reply = await self._get(self.forecast_url, query | {"current": ",".join([*_FIGURES, "weather_code"])})
        now = reply["current"]
        time = datetime.fromisoformat(now["time"]).replace(tzinfo=UTC)  # GMT, °C and km/h are the defaults.
        return Reading(time, _CONDITIONS.get(now.get("weather_code"), "other"), *map(now.get, _FIGURES))

    async def _search(self, name: str, query: dict[str, Any]) -> list[Any]:
        return list((await self._get(self.search_url, {"name": name, "count": 20, **query})).get("results", []))

    async def _get(self, url: str, query: dict[str, Any]) -> Any:
        given = {key: value for key, value in {**query, "apikey": self._key or None}.items() if value is not None}
        reply = await self._http.get(url, params=given)
        if reply.status_code == 400:
            reason = str(reply.json()["reason"])
            kind = ErrorKind.UPSTREAM_AUTH if "API key" in reason else ErrorKind.REJECTED
            raise SkillError(kind, f"{self.name} refused the request: {reason}")
        check(reply)
        return reply.json()


def _plain(name: str) -> str:
    letters = unicodedata.normalize("NFKD", name.strip().removesuffix(_CITY).casefold())
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


def _place(row: Any) -> Place:
    return Place(
        name=row["name"],
        region=row.get("admin1"),
        country=row.get("country_code"),
        latitude=row.get("latitude", 0),  # The geocoder leaves out empty fields, and zero is one.
        longitude=row.get("longitude", 0),
    )
