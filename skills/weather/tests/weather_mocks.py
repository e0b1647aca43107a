"""Loopback stand-ins for Open-Meteo and OpenWeather. Tests in any folder can load them with `runpy.run_path`."""

import asyncio
import json
from contextlib import suppress
from urllib.parse import parse_qsl, urlsplit

KEY = "0123456789abcdef-mock-key"

# Names by language, region, country, latitude, longitude, population.
PLACES = [
    ({"en": "Shanghai", "zh": "上海"}, "Shanghai", "CN", 31.22, 121.46, 24_000_000),
    ({"en": "Beijing", "zh": "北京市"}, "Beijing", "CN", 39.91, 116.4, 19_000_000),
    ({"en": "Beijing", "zh": "北京"}, "Chongqing", "CN", 30.73, 108.67, 0),
    ({"en": "Tokyo", "ja": "東京"}, "Tokyo", "JP", 35.69, 139.69, 9_000_000),
    ({"en": "Cairo", "ar": "القاهرة"}, "Cairo", "EG", 30.06, 31.25, 9_000_000),
    ({"en": "Kyiv", "uk": "Київ"}, "Kyiv City", "UA", 50.45, 30.52, 2_800_000),
    ({"en": "Paris"}, "Île-de-France", "FR", 48.85, 2.35, 2_100_000),
    ({"en": "Paris"}, "Île-de-France", "FR", 48.86, 2.32, 2_100_000),
    ({"en": "Warsaw", "pl": "Warszawa"}, "Masovia", "PL", 52.23, 21.01, 1_700_000),
    ({"en": "Vienna", "de": "Wien"}, "Vienna", "AT", 48.21, 16.37, 1_690_000),
    ({"en": "Wiener Neustadt"}, "Lower Austria", "AT", 47.8, 16.23, 44_000),
    ({"en": "Oslo"}, "Oslo", "NO", 59.91, 10.75, 700_000),
    ({"en": "Paris"}, "Texas", "US", 33.66, -95.56, 25_000),
    ({"en": "Parisot"}, "Occitanie", "FR", 44.26, 1.86, 500),
]


class Mock:
    """`async with Mock() as mock`. It can be stopped and started again on the same port."""

    def __init__(self):
        self.port = 0
        self.requests = []  # (path, query)
        self.forced = None  # (status, body) to answer everything with
        self._writers = set()

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    async def start(self):
        self._server = await asyncio.start_server(self._serve, "127.0.0.1", self.port)
        self.port = self._server.sockets[0].getsockname()[1]
        return self

    async def stop(self, *exc_info):
        self._server.close()
        for writer in self._writers:
            writer.close()
        await self._server.wait_closed()
        await asyncio.sleep(0)

    __aenter__, __aexit__ = start, stop

    async def _serve(self, reader, writer):
        self._writers.add(writer)
        with suppress(asyncio.IncompleteReadError, ConnectionError, asyncio.CancelledError):
            while self._server.is_serving():
                target = urlsplit((await reader.readuntil(b"\r\n\r\n")).split()[1].decode())
                query = dict(parse_qsl(target.query))
                self.requests.append((target.path, query))
                status, body = self.forced or self.answer(target.path, query)
                data = body if isinstance(body, bytes) else json.dumps(body).encode()
                head = f"HTTP/1.1 {status} Mock\r\nContent-Type: application/json\r\nContent-Length: {len(data)}"
                writer.write(f"{head}\r\n\r\n".encode() + data)
        self._writers.discard(writer)
        writer.close()


class OpenMeteoMock(Mock):
    def answer(self, path, query):
        if query.get("apikey", KEY) != KEY:
            return 400, {"error": True, "reason": "The supplied API key is invalid."}
        if path == "/v1/search":
            rows = list(self._search(query))[: int(query.get("count", 10))]
            return 200, {"generationtime_ms": 0.5} | ({"results": rows} if rows else {})
        if path != "/v1/forecast":
            return 404, {"error": True, "reason": "Not Found"}
        known = {"temperature_2m": 20.0, "apparent_temperature": 15.0, "relative_humidity_2m": 60}
        known |= {"wind_speed_10m": 18.0, "weather_code": 61}
        now = {"time": "2027-01-04T12:00", "interval": 900} | {key: known[key] for key in query["current"].split(",")}
        return 200, {"latitude": float(query["latitude"]), "utc_offset_seconds": 0, "timezone": "GMT", "current": now}

    def _search(self, query):
        asked = query["name"].casefold()
        for names, region, country, latitude, longitude, population in PLACES:
            name = names.get(query.get("language"), names["en"])
            fits = name.casefold().startswith(asked) if len(asked) > 2 else name.casefold() == asked
            if fits and query.get("countryCode", country) == country:
                row = {"name": name, "admin1": region, "country_code": country, "latitude": latitude}
                yield row | {"longitude": longitude} | ({"population": population} if population else {})


class OpenWeatherMock(Mock):
    def answer(self, path, query):
        if query.get("appid") != KEY:
            return 401, {"cod": 401, "message": "Invalid API key."}
        if path == "/geo/1.0/direct":
            asked, _, within = query["q"].partition(",")
            rows = [
                {"name": names["en"], "local_names": names, "state": region, "country": country, "lat": lat, "lon": lon}
                for names, region, country, lat, lon, _ in PLACES
                if asked in [name.removesuffix("市") for name in names.values()] and within in ("", country)
            ]
            return 200, rows[: int(query.get("limit", 1))]
        if path != "/data/2.5/weather":
            return 404, {"cod": "404", "message": "Internal error"}
        zero = 0 if query.get("units") == "metric" else 273.15
        return 200, {
            "coord": {"lat": float(query["lat"]), "lon": float(query["lon"])},
            "weather": [{"id": 500, "main": "Rain", "description": "light rain"}],
            "main": {"temp": zero + 20, "feels_like": zero + 15, "humidity": 60},
            "wind": {"speed": 5},
            "dt": 1799064000,
            "cod": 200,
        }


def package_config(open_meteo, openweather, **settings):
    """`[package.weather]` for two running mocks."""
    urls = {"open_meteo_base_url": open_meteo.url, "openweather_base_url": openweather.url}
    return {"network": ["127.0.0.1"], "settings": urls | settings}
