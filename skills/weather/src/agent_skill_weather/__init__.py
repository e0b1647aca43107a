"""Skills that report the weather, from Open-Meteo and OpenWeather."""
