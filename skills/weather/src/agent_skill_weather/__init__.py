"""Skills that report the weather, from Open-Meteo and OpenWeather."""

from agent_skill_weather.models import Place, Units, Weather, WeatherRequest, get_weather
from agent_skill_weather.open_meteo import open_meteo_weather
from agent_skill_weather.openweather import openweather_weather
from agent_skill_weather.settings import WeatherSettings

__all__ = [
    "Place",
    "Units",
    "Weather",
    "WeatherRequest",
    "WeatherSettings",
    "get_weather",
    "open_meteo_weather",
    "openweather_weather",
]
