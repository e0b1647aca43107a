"""The contract of both skills, with its input and output."""

from typing import Literal, Self

from agent_skills_core import Contract, Effect, Input, Output
from pydantic import AwareDatetime, ConfigDict, Field, model_validator

Condition = Literal["clear", "cloudy", "fog", "drizzle", "rain", "snow", "thunderstorm", "other"]


class WeatherRequest(Input):
    """A city, or a latitude and a longitude."""

    model_config = ConfigDict(str_strip_whitespace=True)

    city: str | None = Field(
        default=None, min_length=1, max_length=200, description="The city's name, in any script: Oslo, 上海, Москва."
    )
    country: str | None = Field(
        default=None, pattern="^[A-Za-z]{2}$", description="The city's two-letter ISO country code, such as GB."
    )
    language: str | None = Field(
        default=None,
        pattern="^[A-Za-z]{2}$",
        description="The language of the city's name, if it is not the English one: pl for Warszawa.",
    )
    latitude: float | None = Field(default=None, ge=-90, le=90, description="Degrees north, in place of city.")
    longitude: float | None = Field(default=None, ge=-180, le=180, description="Degrees east, in place of city.")
    units: Literal["metric", "imperial"] = Field(default="metric", description="°C and km/h, or °F and mph.")

    @model_validator(mode="after")
    def _names_one_place(self) -> Self:
        if [self.latitude, self.longitude].count(None) != (2 if self.city else 0):
            raise ValueError("give either city, or both latitude and longitude")
        return self


class Place(Output):
    """A point on the map. One that was given by its coordinates has no name."""

    name: str | None = None
    region: str | None = Field(default=None, description="The state or province.")
    country: str | None = Field(default=None, description="The two-letter ISO code.")
    latitude: float
    longitude: float


class Units(Output):
    """The unit of each figure."""

    temperature: Literal["°C", "°F"] = Field(description="Also of feels_like.")
    wind_speed: Literal["km/h", "mph"]
    humidity: Literal["%"] = "%"


class Weather(Output):
    """The weather now, at one place."""

    place: Place = Field(description="The place that this report is for. Check that it is the one meant.")
    ambiguous: bool = Field(description="The name fits other places too. Say which place this is, or ask.")
    alternatives: list[Place] = Field(description="The likeliest of those. For one, call again with its coordinates.")
    time: AwareDatetime = Field(description="When the figures held, in UTC.")
    condition: Condition = Field(description="The sky, in one word.")
    temperature: float = Field(description="Of the air.")
    feels_like: float | None = Field(description="The temperature as people feel it.")
    humidity: float | None = Field(description="Relative humidity.")
    wind_speed: float | None = Field(description="Sustained, not gusts.")
    units: Units = Field(description="The units of these figures.")
    source: str = Field(description="The service to credit for the data.")


get_weather = Contract(
    "get_weather",
    WeatherRequest,
    Weather,
    effect=Effect.READ,
    description="Get the current weather (temperature, sky, humidity, wind) in a city or at coordinates.",
)
