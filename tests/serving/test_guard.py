import asyncio

import httpx
import pytest
from serving.clients import served
from starlette.responses import Response

from pickglass.errors import PickglassError
from pickglass.serving.guard import Guard, configured_token

TOKEN = "a-token-for-this-test"


def test_with_a_token_every_route_but_the_health_checks_needs_it(bento, tmp_path):
    with served(bento, tmp_path, TOKEN) as (client, _):
        for path in ("/", "/console/roll", "/console/console.js", "/rolls", "/models", "/metrics", "/docs.json"):
            assert client.get(path).status_code == client.get(path, auth=("", TOKEN[:-1])).status_code == 401
            assert client.get(path, auth=("anyone", TOKEN)).is_success
            assert client.get(path, headers={"Authorization": f"Bearer {TOKEN}"}).is_success
        assert client.post("/inspect", content=b"x", headers={"Authorization": "Basic ="}).status_code == 401


@pytest.mark.parametrize(
    ("server", "caller", "status"),
    [
        ("127.0.0.1", "127.0.0.1", 200),
        ("[::1]", "::1", 200),
        ("192.0.2.1", "192.0.2.9", 403),
        ("127.0.0.1", "192.0.2.9", 403),
    ],
)
def test_with_no_token_only_loopback_is_answered(server, caller, status):
    # In this process: no packet is sent.
    transport = httpx.ASGITransport(Guard(Response(), token=None), client=(caller, 1))
    request = httpx.AsyncClient(transport=transport).get(f"http://{server}/rolls", headers={"Host": "localhost:3000"})
    assert asyncio.run(request).status_code == status


@pytest.mark.parametrize(
    "headers", [{"Host": "rebound.example"}, {"Origin": "http://other.example"}, {"Sec-Fetch-Site": "same-site"}]
)
def test_another_sites_page_cannot_use_a_loopback_service(client, headers):
    assert client.post("/rolls/any/close", headers=headers).status_code == 403


def test_a_short_token_is_refused(monkeypatch):
    monkeypatch.setenv("PICKGLASS_TOKEN", "secret")
    with pytest.raises(PickglassError, match="16 characters"):
        configured_token()
