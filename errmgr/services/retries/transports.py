"""Hands one retry or other message to the producer: by webhook, or as a Celery task."""

import socket
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from decimal import Decimal
from urllib.parse import unquote

import msgspec
import urllib3
from standardwebhooks.webhooks import Webhook
from urllib3.connection import HTTPConnection
from urllib3.util.connection import create_connection

from errmgr.domain import jsontext
from errmgr.domain.addresses import check_host
from errmgr.domain.problems import InvalidInput
from errmgr.domain.settings import RetrySettings
from errmgr.services.context import Context
from errmgr.services.retries.claiming import Delivery, Result, Send

CONNECT_SECONDS = 5
REPLY_SECONDS = 30
MAX_REPLY_BYTES = 1024 * 1024


Post = Callable[[str, str], Result]
"""Takes a message's id and its JSON."""


@contextmanager
def transport(ctx: Context, settings: RetrySettings) -> Iterator[Send]:
    with channel(ctx, settings) as post:
        yield lambda delivery: post(delivery.retry_id, _json(delivery))


@contextmanager
def channel(ctx: Context, settings: RetrySettings) -> Iterator[Post]:
    if settings.webhook:
        with _pool(settings.webhook, settings.concurrency) as pool:
            signer, url = Webhook(ctx.config.webhook_secret()), urllib3.util.parse_url(settings.webhook)
            yield lambda id_, body: _call(pool, url, signer, id_, body)
    else:
        with _celery(settings, settings.broker or ctx.config.broker_url) as send:
            yield send


def _json(delivery: Delivery) -> str:
    return jsontext.dumps(msgspec.to_builtins(delivery, builtin_types=[Decimal]))


def _pool(url: str, size: int) -> urllib3.HTTPConnectionPool:
    pool = urllib3.connection_from_url(url, maxsize=size, retries=False)
    pool.timeout = urllib3.Timeout(connect=CONNECT_SECONDS, read=REPLY_SECONDS)
    pool.ConnectionCls = type("Checked", (pool.ConnectionCls,), {"_new_conn": _checked_socket})
    return pool


def _checked_socket(connection: HTTPConnection) -> socket.socket:
    """Connects to the very addresses that were checked, so that a name cannot change its answer in between."""
    hosts = [
        str(found[4][0]) for found in socket.getaddrinfo(connection.host, connection.port, type=socket.SOCK_STREAM)
    ]
    for host in hosts:
        check_host("webhook", host)
    for host in hosts:
        try:
            return create_connection((host, connection.port), CONNECT_SECONDS, None, connection.socket_options)
        except OSError:
            if host == hosts[-1]:
                raise
    raise OSError("the name has no address")


def _call(pool: urllib3.HTTPConnectionPool, url: urllib3.util.Url, signer: Webhook, id_: str, body: str) -> Result:
    now, deadline = datetime.now(UTC), time.monotonic() + REPLY_SECONDS
    headers = {
        "content-type": "application/json",
        "webhook-id": id_,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": signer.sign(id_, now, body),
        **urllib3.make_headers(user_agent="errmgr", basic_auth=url.auth and unquote(url.auth)),
    }
    try:
        reply = pool.urlopen("POST", url.request_uri, body.encode(), headers, redirect=False, preload_content=False)
        content = b""
        while part := reply.read1(MAX_REPLY_BYTES, decode_content=False):
            content += part
            if len(content) > MAX_REPLY_BYTES or time.monotonic() > deadline:
                reply.close()
                return Result(problem=f"The webhook's reply passed its limit of 1 MB or {REPLY_SECONDS} seconds.")
        reply.release_conn()
    except urllib3.exceptions.TimeoutError:
        return Result(problem=f"The webhook did not answer within {REPLY_SECONDS} seconds.")
    except (urllib3.exceptions.HTTPError, OSError, InvalidInput) as error:
        # urllib3's own text repeats the URL, which may hold a secret.
        cause = error.args[-1] if isinstance(error, urllib3.exceptions.ProtocolError) else error
        return Result(problem=f"The webhook could not be reached: {cause!s:.200}")
    return read_reply(reply.status, reply.headers.get("Retry-After"), content)


def read_reply(status: int, retry_after: str | None, content: bytes) -> Result:
    if status == 429 or (status == 503 and retry_after):
        return Result(problem=f"The webhook kept replying {status}.", deferred=True, retry_after=retry_after)
    if not 200 <= status < 300:
        return Result(problem=f"The webhook replied {status}.")
    try:
        outcome = jsontext.loads(content) if status == 200 else None
    except (ValueError, RecursionError):
        outcome = None
    return Result(outcome if isinstance(outcome, dict) and outcome.get("type") in ("success", "error") else None)


@contextmanager
def _celery(settings: RetrySettings, broker: str | None) -> Iterator[Post]:
    from celery import Celery

    with Celery("errmgr-retries", set_as_current=False) as app:
        # The write URL, because CELERY_BROKER_URL in the environment would win over the plain one.
        app.conf.update(broker_write_url=broker, broker_connection_timeout=CONNECT_SECONDS)
        app.conf.broker_transport_options = {"socket_timeout": REPLY_SECONDS, "max_retries": 1}

        def send(_id: str, body: str) -> Result:
            argument = jsontext.loads(body.encode())
            try:
                app.send_task(str(settings.celery_task), [argument], queue=settings.queue or "celery", retry=False)
            except Exception as error:
                return Result(problem=f"The task could not be published: {error!s:.200}")
            return Result()

        yield send
