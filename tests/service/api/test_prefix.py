"""`chaos/test_nginx.py` follows every link through a real proxy."""

import asyncio
import re

import httpx
import pytest

from tenfold_service.api.prefix import under_prefix
from tenfold_service.app import create_app


@pytest.mark.parametrize("asked_under", ["", "/ml"])
def test_links_and_redirects_have_the_prefix(asked_under):
    async def ask(*paths):
        transport = httpx.ASGITransport(under_prefix(create_app(), "/ml"))
        async with httpx.AsyncClient(transport=transport, base_url="http://localhost") as http:
            return [await http.get(asked_under + path) for path in paths]

    page, icon, moved = asyncio.run(ask("/docs", "/static/icon.svg", "/healthz/?a=b"))
    assert {path[:4] for path in re.findall(r'(?:href|src)="(/.*?)"', page.text)} == {"/ml/"}
    assert icon.status_code == 200
    assert moved.headers["location"] == "/ml/healthz?a=b"
