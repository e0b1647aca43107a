"""Skills that report the weather, from Open-Meteo and OpenWeather."""

from agent_skills_core import Permissions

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

PERMISSIONS = Permissions(
    network=(
        "*.open-meteo.com:443",
        "api.openweathermap.org:443",
        "{open_meteo_base_url} if {open_meteo_base_url}",
        "{open_meteo_geocoding_url} if {open_meteo_geocoding_url}",
        "{openweather_base_url} if {openweather_base_url}",
    )
)
