"""Where each service is, and the key to it."""

from agent_skills_core import Settings
from pydantic import Field, HttpUrl, SecretStr


class WeatherSettings(Settings):
    """All optional, so that either skill works without the other's key."""

    open_meteo_api_key: SecretStr | None = Field(default=None, description="Needed only for commercial use.")
    open_meteo_base_url: HttpUrl | None = Field(default=None, description="In place of Open-Meteo's own servers.")
    open_meteo_geocoding_url: HttpUrl | None = Field(default=None, description="If the geocoder has another base URL.")
    openweather_api_key: SecretStr | None = Field(default=None, description="Needed by openweather_weather.")
    openweather_base_url: HttpUrl | None = Field(default=None, description="In place of OpenWeather's own server.")
