"""Runs the demo on a thread of the server, for as long as its flow exists."""

import logging
import threading
from collections.abc import Callable
from contextlib import closing, suppress
from urllib.parse import urlencode

import msgspec

from errmgr.client import ApiError, Client
from errmgr.demo.erp import NEW_PRODUCT, add_product, open_erp
from errmgr.demo.pipeline import FLOW, SETTINGS, import_orders, retry_handler
from errmgr.domain.problems import NotFound
from errmgr.domain.settings import parse_settings
from errmgr.services import flows, tokens
from errmgr.services.context import Context

log = logging.getLogger(__name__)

ACTOR = "demo"
RUNS = 2
SECONDS_BETWEEN_RUNS = 5.0
_PULL_SECONDS = 0.4


class _Progress(msgspec.Struct):
    """Kept in the data folder, where it also marks that the demo has had its first start."""

    started: bool = False
    runs: int = 0
    token_id: int | None = None
    token_hint: str | None = None


def start_demo(ctx: Context, url: str, echo: Callable[[str], None]) -> threading.Thread:
    """Returns at once. The server at `url` need not be answering yet."""
    thread = threading.Thread(target=_Demo(ctx, url, echo).run, name="errmgr-demo", daemon=True)
    thread.start()
    return thread


class _Demo:
    def __init__(self, ctx: Context, url: str, echo: Callable[[str], None]) -> None:
        self._ctx = ctx
        self._url = url
        self._echo = echo
        self._marker = ctx.config.data_dir / "demo.json"
        self._progress = _Progress()

    def run(self) -> None:
        try:
            with suppress(FileNotFoundError):
                self._progress = msgspec.json.decode(self._marker.read_bytes(), type=_Progress)
            if not self._progress.started:
                flows.put_settings(self._ctx, FLOW, parse_settings(SETTINGS), ACTOR)
                self._progress.started = True
                self._save()
            self._revoke_token()
            if self._goes_on():
                self._work()
            if not self._ctx.stopping.is_set():
                self._revoke_token()
        except Exception:
            if not self._ctx.stopping.is_set():
                log.exception("The demo has stopped")

    def _work(self) -> None:
        token, secret = tokens.create_token(self._ctx, "ingest", "demo", ACTOR)
        self._progress.token_id, self._progress.token_hint = token.id, token.hint
        self._save()
        config = self._ctx.config
        # At exit the server has stopped answering, so there is nothing to wait for.
        client = Client(self._url, secret, spool_dir=config.data_dir / "demo-spool", exit_timeout=0)
        with client, closing(open_erp(config.private_file("demo-erp.db"))) as erp:
            while self._progress.runs < RUNS:
                if self._progress.runs:
                    if not self._goes_on(after=SECONDS_BETWEEN_RUNS):
                        return
                    with erp:
                        add_product(erp, NEW_PRODUCT)
                import_orders(client, erp, f"run-{self._progress.runs + 1}")
                client.flush()
                self._progress.runs += 1
                self._save()
                self._announce()
            handler, busy = retry_handler(client, erp), False
            while self._goes_on(after=0 if busy else _PULL_SECONDS):
                try:
                    busy = handler.pull() > 0
                except ApiError as error:
                    busy = False
                    if error.status == 401:
                        self._echo("Demo: its token was revoked, so it takes no retries until the next start.")
                        return

    def _announce(self) -> None:
        if self._progress.runs < RUNS:
            self._echo(f"Demo: imported the orders. Some lines failed, as the ERP does not know {NEW_PRODUCT} yet.")
        else:
            address = f"{self._url}/errors?{urlencode({'flow': FLOW})}"
            self._echo(f"Demo: added {NEW_PRODUCT} and ran again, which resolved those. The rest are at {address}")
            self._echo("Demo: open one, mend its record and press Retry.")

    def _goes_on(self, after: float = 0) -> bool:
        """A report about a flow that was deleted would bring the flow back."""
        if self._ctx.stopping.wait(after):
            return False
        try:
            flows.get_settings(self._ctx, FLOW)
        except NotFound:
            return False
        return True

    def _revoke_token(self) -> None:
        """Its secret is never stored, so each start needs a new token in place of the last."""
        for token in tokens.list_tokens(self._ctx):
            # The hint as well, since SQLite may give a revoked token's id to another.
            if (token.id, token.hint) == (self._progress.token_id, self._progress.token_hint):
                tokens.revoke_token(self._ctx, token.id, ACTOR)

    def _save(self) -> None:
        draft = self._ctx.config.private_file("demo.json.new")
        draft.write_bytes(msgspec.json.encode(self._progress))
        draft.replace(self._marker)
