import logging

import pytest

from errmgr.domain.notifications.wording import FlowWording, Message
from errmgr.domain.problems import InvalidInput
from errmgr.services.notifications import destinations
from tests.support.inboxes import hook_server, mail_server
from tests.support.servers import free_port

HELLO = Message("Hello", "There")
SLACK = "slack://T1JJ3T3L2/A1BRTD4JD/TIiajkdnlazkcOXrIdevi7FQ"


def news_of(name):
    words = FlowWording("http://127.0.0.1:8000", name)
    return words.message([words.new_failures({name: 2}, 0)])


@pytest.mark.parametrize(
    ("url", "service"),
    [
        ("mailtos://kim:pw@127.0.0.1?from=errmgr@example.com&to=team@example.com", "email"),
        (SLACK, "slack"),
        ("https://hooks.slack.com/services/T1JJ3T3L2/A1BRTD4JD/TIiajkdnlazkcOXrIdevi7FQ", "slack"),
        ("workflows://127.0.0.1:443/abc123/signature", "teams"),
        ("https://127.0.0.1/hook?a=1", "webhook"),
        ("json://[::1]:8080/hook?+X-Key=1", "webhook"),
    ],
)
def test_a_url_tells_its_service(url, service):
    assert destinations.service_of(url) == service


@pytest.mark.parametrize(
    "url",
    [
        *("", "s3cret", "syslog://s3cret", "dbus://s3cret", "file:///s3cret", "http://", "http://[s3cret"),
        *("slack://s3cret", "mailto://s3cret", "https://hooks.slack.com/s3cret", "http://127.0.0.1:99999/s3cret"),
        *("http://127.0.0.1/s3cret json://127.0.0.1", "http://127.0.0.1/s3cret\nx", f"{SLACK}?template=s3cret.json"),
        "mailto://127.0.0.1?from=a@example.com&to=s3cret",
    ],
)
def test_a_local_or_broken_url_is_refused_without_being_quoted(url, caplog):
    with pytest.raises(InvalidInput) as refusal:
        destinations.service_of(url)
    assert refusal.value.field == "url"
    assert "s3cret" not in f"{refusal.value}{caplog.text}"


def test_a_webhook_gets_its_path_and_query_and_no_redirect_is_followed():
    with hook_server() as hook:
        assert destinations.send(hook.url, HELLO) is None
        hook.status = 307
        assert destinations.send(hook.url, HELLO) == "The destination answered with HTTP status 307."
    assert hook.paths == ["/hook/s3cret?token=s3cret"] * 2
    assert [(got["title"], got["message"]) for got in hook.taken] == [HELLO]


def test_a_failure_is_explained_and_no_log_shows_the_secret(caplog, monkeypatch):
    caplog.set_level(logging.DEBUG)
    assert destinations.send(f"http://127.0.0.1:{free_port()}/s3cret", HELLO) == "The connection was refused."
    with mail_server() as mailbox:
        mailbox.answer = "554 No"
        assert destinations.send(mailbox.url, HELLO) == "The mail server refused the message (SMTP status 554)."
    with hook_server() as hook:
        hook.status = 500
        assert destinations.send(hook.url, HELLO) == "The destination answered with HTTP status 500."
        hook.gate.clear()
        for limit in ("DEADLINE_SECONDS", "SOCKET_SECONDS"):
            with monkeypatch.context() as patch:
                patch.setattr(destinations, limit, 0.1)
                assert destinations.send(hook.url, HELLO) == "The destination did not answer in time."
    assert "s3cret" not in caplog.text


def test_the_host_that_would_be_called_is_checked_on_saving_and_its_address_on_sending(monkeypatch):
    def refuse_loopback(field, host):
        if host in ("127.0.0.1", "::1"):
            raise InvalidInput(field, "it is out of bounds")

    monkeypatch.setattr(destinations, "check_host", refuse_loopback)
    for url in ("http://[::1]/", "workflows://127.0.0.1/a/b", "mailto://localhost?smtp=127.0.0.1&from=a@example.com"):
        with pytest.raises(InvalidInput, match="out of bounds"):
            destinations.service_of(url)
    with hook_server() as hook:
        assert "out of bounds" in destinations.send(hook.url.replace("127.0.0.1", "localhost"), HELLO)
    assert hook.paths == []


def test_a_name_adds_no_header_to_a_mail():
    with mail_server() as mailbox:
        assert destinations.send(mailbox.url, news_of("<b>sjø</b>\r\nBcc: x@example.com =?utf-8?q?a?=")) is None
    [(recipients, mail)] = mailbox.taken
    assert recipients == ["boss@example.com", "team@example.com"]
    assert mail["Subject"] == "errmgr, ＜b＞sjø＜/b＞ Bcc: x＠example.com ＝?utf-8?q?a?=: 2 new failures"
    assert mail.get_content_type() == "text/plain"


def test_a_name_mentions_no_one_in_slack(monkeypatch):
    from apprise.plugins.slack import NotifySlack

    with hook_server() as hook:
        monkeypatch.setattr(NotifySlack, "webhook_url", f"http://127.0.0.1:{hook.server_port}")
        assert destinations.send(SLACK, news_of("<!channel> <@U1> *now*")) is None
    [shown] = hook.taken[0]["attachments"]
    assert not set("<>@*") & set(shown["title"] + shown["text"])
    assert "\nhttp://127.0.0.1:8000/errors?flow=%3C%21channel" in shown["text"]


def test_teams_gets_a_card_with_a_link_and_no_mention(monkeypatch):
    import requests

    post = requests.post
    with hook_server() as hook:
        # Teams is always spoken to over TLS, which the receiver lacks.
        monkeypatch.setattr(requests, "post", lambda url, **options: post(url.replace("https:", "http:"), **options))
        assert destinations.send(f"workflows://127.0.0.1:{hook.server_port}/abc/sig", news_of("<at>kim</at>")) is None
    card = hook.taken[0]["attachments"][0]["content"]
    assert "entities" not in card["msteams"]
    assert "\n[Open in errmgr](http://127.0.0.1:8000/errors?flow=" in card["body"][-1]["text"]
