import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from errmgr.domain.default_key import default_key
from errmgr.domain.masking import MASK, is_credential, mask, mask_body, mask_message, mask_text, stand_in, unmask
from errmgr.domain.problems import InvalidInput

SECRET = "Zq8xW3vK7mN2pL5tR9yB"
NAMES = [
    "password",
    "PASSWORD",
    "db_password",
    "userPwd",
    "passwd",
    "pass",
    "smtp_pass",
    "token",
    "accessToken",
    "X-Auth-Token",
    "refresh_token",
    "Authorization",
    "Proxy-Authorization",
    "headers.authorization",
    "apiKey",
    "API_KEY",
    "x-api-key",
    "client_secret",
    "secretKey",
    "aws_secret_access_key",
    "private_key",
    "Cookie",
    "Set-Cookie",
    "credentials",
    "password_confirmation",
    "Api_Token__c",
    "password2",
]
ORDINARY_NAMES = [
    "token_count",
    "max_tokens",
    "tokens",
    "checkout_token",
    "nextPageToken",
    "SyncToken",
    "password_changed_at",
    "secretary",
    "author",
    "passport",
    "compass",
    "boarding_pass",
    "key",
    "idempotency_key",
    "primary_key",
    "return_authorization",
    "authorization_date",
    "cookie_consent",
    "token_type",
    "credit",
]


@pytest.mark.parametrize("name", [*NAMES, "API Key"])
def test_credential_is_masked_in_any_spelling(name):
    assert mask({"id": 1, "deep": [{name: SECRET}]}) == {"id": 1, "deep": [{name: MASK}]}
    assert SECRET.encode() not in mask_body(json.dumps({"record": {name: SECRET}}).encode())
    assert mask_text(f"failed with {name}={SECRET} for ann") == f"failed with {name}={MASK} for ann"


def test_ordinary_names_are_not_credentials():
    assert [name for name in ORDINARY_NAMES if is_credential(name)] == []


@pytest.mark.parametrize(
    "text",
    [
        "401 for Bearer @@.",
        "Authorization: Bearer @@\nAccept: */*",
        "Authorization: Basic @@",
        "sent Basic @@ twice",
        "Cookie: @@\nHost: erp",
        "Login failed (password: @@)",
        "Invalid API key: @@",
        "password = @@",
        'body {"user": "ann", "password": "@@", "n": 1}',
        'body "{\\"token\\":\\"@@\\"}"',
        "{'api_key': '@@'}",
        '[{"name": "X-Api-Key", "value": "@@"}]',
        "<wsse:Password>@@</wsse:Password> was refused",
        "Server=db;Pwd=@@;Database=erp",
        "postgresql://ann:@@@db:5432/erp",
        "redis://:@@@cache",
        "https://@@@git.example/repo",
        "https://erp.example/a?id=7&access_token=@@&page=2",
        "https://blob.example/a.csv?sv=2024&sig=@@",
        "https://s3.example/a.csv?X-Amz-Signature=@@&X-Amz-Expires=60",
        "https://hooks.slack.com/services/@@",
        "-----BEGIN RSA PRIVATE KEY-----@@-----END RSA PRIVATE KEY-----",
        '{"password": "@@',
    ],
)
def test_only_the_secret_part_of_a_text_is_masked(text):
    masked = mask_text(text.replace("@@", SECRET, 1))
    assert masked == text.replace("@@", MASK, 1) == mask_text(masked)


@pytest.mark.parametrize(
    "text",
    [
        "max_tokens: 5 is too few, token_count=7",
        "Invalid item reference key SKU-7",
        "password: must have at least 8 characters",
        '{"password": ["is too short"], "token": null}',
        "Invalid token: expired",
        "Unexpected token: < in JSON",
        "Bearer token is missing",
        "Basic authentication failed on the Basic Subscription plan",
        "POST https://erp.example/oauth/token: 503",
        "https://erp.example:8443/users/ann@example.com?key=PROJ-7&code=US",
        "password= user=ann",
        "Access denied (using password: YES) for AccountKey=17",
    ],
)
def test_ordinary_text_is_unchanged(text):
    assert mask_text(text) == text


def test_absent_credential_shows_as_absent():
    record = {"password": "", "token": None, "has_secret": True}
    assert mask(record) == record


def test_message_that_repeats_the_records_secret_is_masked():
    assert mask_message(f"Login as ann/{SECRET} failed", {"password": SECRET}) == f"Login as ann/{MASK} failed"


def test_body_with_nothing_to_hide_is_the_text_that_came():
    body = b'{ "record": {"author": "Ann",  "n": 1.10} }'
    assert mask_body(body) is body
    assert SECRET.encode() not in mask_body(b'{"record": {"p\\u0061ssword": "%s"}}' % SECRET.encode())


def test_stand_ins_tell_secrets_apart():
    assert stand_in("a") == stand_in("a") != stand_in("b")


def test_account_key_is_a_secret_only_where_it_is_long():
    assert mask([{"AccountKey": 17}, {"AccountKey": SECRET}]) == [{"AccountKey": 17}, {"AccountKey": MASK}]


def test_credential_is_never_a_default_key():
    assert default_key({"token": SECRET, "state": "ACTIVE"}, "marqeta") is None
    assert default_key({"id": f"https://ann:{SECRET}@erp.example/7"}) is None


@pytest.mark.parametrize(
    "piece", ["://a:", "password=", "token:'", '"token":[', "a", "eyJ", "Bearer ", "<token>", "\\"]
)
def test_long_repeats_do_not_hang(piece):
    assert mask_text(f"token {piece * 20_000}").startswith("token ")


_names = st.sampled_from(
    ["password", "id", "name", "value", "note", "auth", "author", "page_token", "tokens", 'id"tokens']
)
_texts = st.lists(st.sampled_from([*"\"'\\=: []{}<>&@/a7", "token", "Bearer ", "://", SECRET]), max_size=9).map("".join)
_values = st.recursive(
    st.none() | st.integers() | _texts, lambda v: st.lists(v, max_size=3) | st.dictionaries(_names, v, max_size=3)
)


@given(_values)
def test_saving_a_masked_record_unchanged_keeps_every_secret(value):
    record = {"id": 1, "data": value}
    assert json.loads(mask_body(json.dumps({"record": record}).encode()))["record"] == mask(record)
    assert unmask(mask(record) | {"id": 2}, record) == record | {"id": 2}


def test_secret_follows_its_item_when_another_is_removed():
    real = [{"n": 1, "token": "one"}, {"n": 2, "token": "two"}]
    assert unmask(mask(real)[1:], real) == real[1:]


@pytest.mark.parametrize(
    "edit",
    [
        {"note": MASK},
        {"url": f"https://ann:{MASK}@elsewhere.example"},
        {"header": {"name": "Accept", "value": MASK}},
    ],
)
def test_mask_cannot_be_moved_to_where_it_would_show(edit):
    real = {"url": f"https://ann:{SECRET}@erp.example", "header": {"name": "Cookie", "value": SECRET}}
    with pytest.raises(InvalidInput, match="whole value"):
        unmask(mask(real) | edit, real)


@pytest.mark.parametrize("beside", [{}, {"author": "Ann"}])
@pytest.mark.parametrize("name", ["API - Key", "client__key", "Private   ::   Key", "api.key"])
def test_key_is_masked_whatever_stands_between_its_words(name, beside):
    for record in ({name: SECRET}, {"name": name, "value": SECRET}):
        assert SECRET.encode() not in mask_body(json.dumps({"record": record | beside}).encode())


def test_token_that_stands_as_a_name_in_broken_json_is_masked():
    assert b"abcdefghij" not in mask_body(b'{"record": {"ghp_abcdefghijklmnopqrstuvwxyz0123456789": "ann",}}')
