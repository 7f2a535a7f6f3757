from dataclasses import replace

import pytest

from errmgr.services import sign_in
from tests.support.api import Api
from tests.support.browser import csrf_token

pytestmark = pytest.mark.parametrize("database_url", [None])


def behind(ctx, proxies):
    ctx.config = replace(ctx.config, trusted_proxies=proxies)
    return Api(ctx)


@pytest.mark.parametrize("proxies", [0, 1])
def test_cookies_and_links_follow_the_forwarded_scheme_only_of_a_trusted_proxy(ctx, proxies):
    api, headers = behind(ctx, proxies), {"X-Forwarded-Proto": "https", "X-Forwarded-Host": "elsewhere.example"}
    link = api.post("/users", {"name": "ann", "role": "admin"}, headers=headers)["setupLink"]
    assert link.startswith("https://localhost/" if proxies else "http://localhost/")
    assert (
        "Secure" in api.client.get(f"/setup/{link.rpartition('/')[2]}", headers=headers).headers["Set-Cookie"]
    ) == bool(proxies)


@pytest.mark.parametrize("proxies", [0, 1])
def test_sign_ins_are_throttled_by_the_address_that_a_trusted_proxy_saw(ctx, proxies, monkeypatch):
    monkeypatch.setattr(sign_in, "FREE_TRIES_FOR_AN_ADDRESS", 1)
    client = behind(ctx, proxies).client
    token = csrf_token(client.get("/no-such-page").text)

    def throttled(name, forwarded):
        fields = {"csrf_token": token, "name": name, "password": "wrong"}
        return "Too many" in client.post("/sign-in", data=fields, headers={"X-Forwarded-For": forwarded}).text

    assert not throttled("a", "192.0.2.1")
    assert throttled("b", "192.0.2.9, 192.0.2.1")
    assert throttled("c", "192.0.2.2") == (not proxies)
