"""`get_weather` against a stand-in for Open-Meteo."""

import json
from types import SimpleNamespace

import pytest

from chat.agent.messages import ToolUse
from chat.runtime import runtime
from chat.tools.builtin.forecast import FORECAST_QUERY
from chat.tools.builtin.weather import weather_tool
from chat.tools.toolbox import Tools
from tests.support.ports import Port
from tests.support.server import Response
from tests.support.weather import WeatherServer, forecast


@pytest.fixture
def server():
    with WeatherServer() as server:
        yield server


async def ask(server, address):
    tools = Tools([weather_tool(server.geocoding_url, server.forecast_url, runtime.client_for)])
    return await tools.run(ToolUse("c1", "get_weather", json.dumps({"address": address})))


async def test_the_report_is_short_and_has_units_and_credit(server):
    assert (await ask(server, "Hangzhou")).content.splitlines() == [
        "Weather for Hangzhou, Zhejiang, China",
        "Now (14:15 local time): partly cloudy, 21.5°C, feels like 22.3°C, humidity 64%, "
        "wind 9.4 km/h",
        "Today (Fri 2026-05-01): partly cloudy, low 16.2°C, high 24.8°C, "
        "10% chance of precipitation",
        "Tomorrow (Sat 2026-05-02): light rain, low 15°C, high 19.6°C, 80% chance of precipitation",
        "Day after tomorrow (Sun 2026-05-03): clear, low 13.8°C, high 23.1°C, "
        "0% chance of precipitation",
        "Data: Open-Meteo.com (CC BY 4.0)",
    ]
    _, query = server.requests[-1]
    assert (query["latitude"], query["longitude"], query["timezone"]) == ("30.29", "120.16", "auto")


async def test_a_chinese_address_gets_a_chinese_report(server):
    assert (await ask(server, "杭州")).content.splitlines()[:3] == [
        "杭州, 浙江, 中国 的天气",
        "现在（当地时间 14:15）：多云，气温 21.5°C，体感 22.3°C，湿度 64%，风速 9.4 公里/小时",
        "今天（2026-05-01）：多云，最低 16.2°C，最高 24.8°C，降水概率 10%",
    ]


@pytest.mark.parametrize(
    ("address", "place"),
    [
        ("杭州市", "杭州, 浙江, 中国"),
        ("北京", "北京市, 中国"),
        ("北京市", "北京市, 中国"),
        ("浙江省杭州市", "杭州, 浙江, 中国"),
        ("浙江杭州", "杭州, 浙江, 中国"),
        ("中国 浙江 杭州", "杭州, 浙江, 中国"),
        ("杭州，浙江", "杭州, 浙江, 中国"),
        ("杭州市余杭区", "余杭, 浙江, 中国"),
        ("吉林省吉林市", "吉林市, 吉林, 中国"),
        ("广西南宁", "南宁, 广西壮族自治区, 中国"),
        ("美国纽约", "纽约, 纽约州, 美国"),
        (" hangzhou ", "Hangzhou, Zhejiang, China"),
        ("Hangzhou, China", "Hangzhou, Zhejiang, China"),
        ("Hangzhou, Zhejiang Province, CN", "Hangzhou, Zhejiang, China"),
        ("Paris", "Paris, Île-de-France, France"),
        ("Paris, Texas", "Paris, Texas, United States"),
        ("Paris Texas", "Paris, Texas, United States"),
        ("Paris, TX 75460, USA", "Paris, Texas, United States"),
        ("New York City", "New York, United States"),
        ("Bath", "Bath, England, United Kingdom"),
        ("Greenwich, UK", "Greenwich, England, United Kingdom"),
        ("Sao Paulo", "São Paulo, Brazil"),
    ],
)
async def test_the_meant_place_is_chosen(server, address, place):
    lines = (await ask(server, address)).content.splitlines()
    assert lines[0] in (f"Weather for {place}", f"{place} 的天气")
    assert lines[1].startswith(("Now", "现在"))


@pytest.mark.parametrize("address", ["杭州市西湖区", "杭州西湖区", "浙江省杭州市西湖区文三路90号"])
async def test_a_city_stands_in_for_a_district_that_is_not_listed(server, address):
    assert (await ask(server, address)).content.splitlines()[:2] == [
        "杭州, 浙江, 中国 的天气",
        f"这是与“{address}”最接近的地点。",
    ]


async def test_a_village_is_pointed_out(server):
    result = await ask(server, "四川杭州")
    assert result.content.startswith("杭州, 四川, 中国 的天气\n这是个小地方。")


@pytest.mark.parametrize("address", ["Atlantis", "Atlantis, Texas", "吉林省", "杭", "", " , "])
async def test_no_match_asks_for_another_name(server, address):
    result = await ask(server, address)
    assert result.is_error
    assert "full name of a city or town" in result.content


async def test_a_wrong_region_gets_the_places_of_that_name(server):
    result = await ask(server, "Paris, Peru")
    assert result.is_error
    assert "Paris, Île-de-France, France; Paris, Texas, United States" in result.content


async def test_missing_values_are_left_out(server):
    body = forecast({"latitude": 0, "longitude": 0, **FORECAST_QUERY})
    body["daily"]["precipitation_probability_max"] = body["daily"]["weather_code"] = [None] * 3
    server.forecast_response = Response(200, body)
    assert "2026-05-01): low 16.2°C, high 24.8°C\n" in (await ask(server, "Paris")).content


async def test_a_query_in_the_configured_address_is_kept(server):
    server.forecast_url += "?apikey=abc"
    await ask(server, "Paris")
    assert server.requests[-1][1]["apikey"] == "abc"


@pytest.mark.parametrize("service", ["geocoding_response", "forecast_response"])
@pytest.mark.parametrize(
    ("response", "cause"),
    [
        (Response(429, {"error": True, "reason": "Limit exceeded"}), "HTTP 429 (Limit exceeded)"),
        (Response(502, b"<html>"), "HTTP 502 (Bad Gateway)"),
        (Response(200, b"<html>"), "could not be read"),
    ],
)
async def test_a_failing_service_is_reported(server, service, response, cause):
    setattr(server, service, response)
    result = await ask(server, "杭州")
    assert result.is_error
    assert cause in result.content


async def test_a_silent_service_is_reported(server, monkeypatch):
    monkeypatch.setattr("chat.tools.builtin.weather.TIMEOUT", 0.05)
    server.stalls = True
    assert "did not answer in time" in (await ask(server, "杭州")).content


async def test_a_stopped_service_is_reported():
    port = Port()
    url = f"http://127.0.0.1:{port.number}"
    stopped = SimpleNamespace(geocoding_url=url, forecast_url=url)
    assert "could not be reached at 127.0.0.1" in (await ask(stopped, "杭州")).content
