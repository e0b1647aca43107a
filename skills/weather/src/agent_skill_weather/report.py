"""What is the same for every service: choosing the place, and stating the figures in the caller's units."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from agent_skills_core import ErrorKind, SkillError

from agent_skill_weather.models import Condition, Place, Units, Weather, WeatherRequest

_KM_PER_MILE = 1.609344
_SAME_TOWN = 0.1  # Degrees: about 10 km.
_MOST_ALTERNATIVES = 9

EXAMPLES: list[dict[str, Any]] = [
    {"city": "上海"},
    {"city": "Paris", "country": "US", "units": "imperial"},
    {"latitude": 59.91, "longitude": 10.75},
]


@dataclass(frozen=True)
class Reading:
    """A service's figures, in °C, percent and km/h."""

    time: datetime
    condition: Condition
    temperature: float
    feels_like: float | None
    humidity: float | None
    wind_speed: float | None


class Service(ABC):
    """A source of places and of their weather."""

    name: str

    @abstractmethod
    async def find(self, city: str, country: str | None, language: str | None) -> list[Place]:
        """The places that go by this name, the likeliest first."""

    @abstractmethod
    async def read(self, place: Place) -> Reading:
        """The weather there now."""

    async def report(self, request: WeatherRequest) -> Weather:
        """Answer a request."""
        try:
            place, *others = await self._places(request)
            now = await self.read(place)
            metric = request.units == "metric"
            degrees, speed = ((1.0, 0), 1.0) if metric else ((1.8, 32), 1 / _KM_PER_MILE)
            return Weather(
                place=place,
                ambiguous=bool(others),
                alternatives=others[:_MOST_ALTERNATIVES],
                time=now.time,
                condition=now.condition,
                temperature=_convert(now.temperature, *degrees),
                feels_like=None if now.feels_like is None else _convert(now.feels_like, *degrees),
                humidity=now.humidity,
                wind_speed=None if now.wind_speed is None else _convert(now.wind_speed, speed),
                units=Units(temperature="°C" if metric else "°F", wind_speed="km/h" if metric else "mph"),
                source=self.name,
            )
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise SkillError(ErrorKind.UNAVAILABLE, f"{self.name}'s reply is not in its documented form") from error

    async def _places(self, request: WeatherRequest) -> list[Place]:
        if request.city is None:
            return [Place.model_validate(request.model_dump(include={"latitude", "longitude"}))]
        country = request.country and request.country.upper()
        places: list[Place] = []
        for place in await self.find(request.city, country, request.language and request.language.lower()):
            if country in (None, place.country) and not any(_same_town(place, kept) for kept in places):
                places.append(place)
        if not places:
            advice = 'Check "country", set "language", or give the English name or the coordinates.'
            raise SkillError(ErrorKind.NOT_FOUND, f"{self.name} knows no place of this name. {advice}")
        return places


def _same_town(one: Place, other: Place) -> bool:
    near = max(abs(one.latitude - other.latitude), abs(one.longitude - other.longitude)) < _SAME_TOWN
    return near and (one.country, one.region) == (other.country, other.region)


def _convert(figure: float, factor: float, zero: float = 0) -> float:
    return round(figure * factor + zero, 1)
