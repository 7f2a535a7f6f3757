"""Sessions, roles and forms, as the server enforces them."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from errmgr.domain.roles import allows
from errmgr_web.pages.links import is_web_address, local
from errmgr_web.pages.routing import PAGES
from tests.support.api import error
from tests.support.browser import PASSWORD, csrf_token

only_sqlite = pytest.mark.parametrize("database_url", [None])


def every_page():
    def filled(path):
        return re.sub(r"<(?:any\(['\"]?(\w+))?.*?>", lambda argument: argument[1] or "1", path)

    return [(filled(page.path), method, page.permission) for page in PAGES for method in page.methods]


@only_sqlite
def test_only_sign_in_set_up_and_the_api_reference_are_public(visitor):
    nobody = visitor(None)
    assert {path for path, _, permission in every_page() if not permission} == {"/sign-in", "/setup/1", "/docs"}
    for path, method, permission in every_page():
        if permission:
            reply = nobody.client.open(path, method=method)
            assert (reply.status_code, reply.location.partition("?")[0]) == (303, "/sign-in")


@only_sqlite
@pytest.mark.parametrize("role", ["viewer", "operator"])
def test_a_role_is_refused_what_it_may_not_do(visitor, role):
    user = visitor(role)
    for path, method, permission in every_page():
        if permission and not allows(role, permission):
            assert (user.post if method == "POST" else user.get)(path).status_code == 403, path


@only_sqlite
def test_every_form_needs_its_csrf_token(visitor):
    admin = visitor()
    assert {admin.client.post(path).status_code for path, method, _ in every_page() if method == "POST"} == {400}


@only_sqlite
def test_a_session_does_not_open_the_api_nor_a_token_the_pages(api, visitor):
    assert visitor().get("/api/v1/errors").status_code == 401
    assert api.client.get("/errors", headers={"Authorization": f"Bearer {api.token}"}).status_code == 303


@only_sqlite
def test_the_cookie_is_hidden_from_scripts_and_secure_over_https(api):
    def cookie(**options):
        return api.app.test_client().get("/sign-in", **options).headers["Set-Cookie"]

    assert re.search("HttpOnly.*SameSite=Lax", cookie())
    assert "Secure" not in cookie()
    assert "Secure" in cookie(base_url="https://localhost")
    assert "Secure" in cookie(headers={"Origin": "https://localhost"})


@only_sqlite
def test_signing_out_ends_a_copy_of_the_cookie_too(visitor):
    admin, copy = visitor(), visitor(None)
    copy.client.set_cookie("errmgr_session", admin.client.get_cookie("errmgr_session").value)
    assert copy.get("/errors").status_code == 200
    admin.post("/sign-out")
    assert copy.get("/errors").status_code == 303


@only_sqlite
def test_sign_in_leads_on_only_within_the_site_and_slows_failures(visitor):
    visitor("viewer")
    for onward, expected in (
        ("/errors?q=a%2520b", "/errors?q=a%20b"),
        ("//example.com", "/"),
        ("/%5Cexample.com", "/"),
    ):
        assert visitor(None).post(f"/sign-in?next={onward}", name="viewer", password=PASSWORD).location == expected
    replies = [visitor(None).post("/sign-in", name="viewer", password="wrong") for _ in range(4)]
    assert [reply.status_code for reply in replies] == [422, 422, 422, 429]


@given(st.text("/\\\t\n :a.", max_size=8))
def test_a_local_address_never_reads_as_another_host(text):
    as_a_browser_reads_it = re.sub("[\t\n]", "", text).replace("\\", "/").strip()
    assert local(text) is None or re.match("/(?!/)", as_a_browser_reads_it)


def test_only_http_addresses_count_as_links():
    assert is_web_address("HTTPS://example.com/a b?c")
    assert not any(map(is_web_address, ("javascript:alert(1)//http://a", " http://a", "//a", "data:,http://a", 5)))


@only_sqlite
def test_a_form_that_names_no_errors_or_no_mark_changes_nothing(api, visitor):
    api.send(error(1))
    admin = visitor()
    for fields, message in (
        ({}, "select some errors"),
        ({"filter": ""}, "asOf"),
        ({"filter": "flwo=a", "asOf": 1}, "flwo"),
    ):
        assert message in admin.get(admin.post("/errors/resolve", **fields).location).text
    assert api.open_keys() == ["1"]


@only_sqlite
def test_a_bad_address_gets_a_page_that_names_the_cause(visitor):
    admin = visitor()
    for path, status, message in (
        ("/errors?flwo=a", 422, "flwo: is not a filter"),
        ("/errors?after=1_99999999999999999999", 422, "after: is not a place"),
        ("/errors?from=soon", 422, "ISO 8601"),
        ("/errors/7", 404, "no error with the id 7"),
        ("/events/7/sent", 404, "no event with the id 7"),
    ):
        reply = admin.get(path)
        assert (reply.status_code, message in reply.text, bool(csrf_token(reply.text))) == (status, True, True)


@only_sqlite
def test_static_files_are_kept_for_good_only_under_their_own_version(api):
    address = re.search(r'"(/static/\w+/js/app.js)"', api.client.get("/sign-in").text)[1]
    assert "immutable" in api.client.get(address).headers["Cache-Control"]
    assert "immutable" not in api.client.get("/static/older/js/app.js").headers["Cache-Control"]
