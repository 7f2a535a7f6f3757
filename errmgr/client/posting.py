"""One batch of events, or one completed run, on its way to the server."""

import json
import logging
from contextlib import suppress

from errmgr.client.connection import ApiError, Connection
from errmgr.client.spool import Spool, run_mark

log = logging.getLogger("errmgr.client")

# Sending the same bytes again would get the same answer.
_FINAL = (400, 413, 422)
_LOGGED_REJECTIONS = 10


def post_events(connection: Connection, spool: Spool, content: bytes) -> None:
    """Raises ApiError if the events should be sent again. Their ids make that safe for those that got through."""
    if not content:
        return
    try:
        receipt = connection.call("POST", "/events", content)
    except ApiError as error:
        if error.status not in _FINAL:
            raise
        if error.body and "rejected" in error.body:
            receipt = error.body
        else:
            _post_halves(connection, spool, content, error)
            return
    if "accepted" not in receipt:
        raise ApiError("The reply is not errmgr's: it has no count of accepted events")
    if rejected := receipt.get("rejected"):
        lines = content.splitlines()
        for rejection in rejected[:_LOGGED_REJECTIONS]:
            log.error("errmgr rejected an event, and lists it under Rejects: %r", rejection["reason"])
        if len(rejected) > _LOGGED_REJECTIONS:
            log.error("errmgr rejected %d more events of that batch", len(rejected) - _LOGGED_REJECTIONS)
        spoil_runs(spool, [lines[rejection["index"]] for rejection in rejected])


def _post_halves(connection: Connection, spool: Spool, content: bytes, refusal: ApiError) -> None:
    lines = content.splitlines(keepends=True)
    if len(lines) > 1:
        middle = len(lines) // 2
        post_events(connection, spool, b"".join(lines[:middle]))
        post_events(connection, spool, b"".join(lines[middle:]))
        return
    spoil_runs(spool, lines)
    try:
        fate = f"It is kept in {spool.set_aside(content)}"
    except OSError as error:
        fate = f"It is lost, as it cannot be written to disk: {error}"
    log.error("An event of %d bytes cannot be sent. %s. %s", len(content), refusal, fate)


def post_completion(connection: Connection, content: bytes) -> None:
    request = json.loads(content)
    for step in request.pop("steps"):
        try:
            connection.call("POST", "/runs/complete", {**request, "step": step})
        except ApiError as error:
            if error.status not in _FINAL:
                raise
            log.error("Run %r is not marked complete for step %r. %s", request["runId"], step, error)


def spoil_runs(spool: Spool, lines: list[bytes]) -> None:
    """A run that has lost an event is no complete pass: it would clear an error that may still stand."""
    for flow, run_id in {run for line in lines if (run := _run_of(line))}:
        spoil_run(spool, flow, run_id, "one of its events was not accepted")


def spoil_run(spool: Spool, flow: str, run_id: str, because: str) -> None:
    with suppress(OSError):
        if spool.spoil_run(run_mark(flow, run_id)):
            log.warning("Run %r of flow %r will not be marked complete, because %s", run_id, flow, because)


def _run_of(line: bytes) -> tuple[str, str] | None:
    # These fields come first, so they can be read even from an event that is cut off or too deep to parse.
    with suppress(ValueError, KeyError):
        head = json.loads(line[: line.index(b',"eventId":')] + b"}")
        return str(head["flow"]), str(head["runId"])
    return None
