"""Starts retries: those that people ask for, and the automatic ones."""

import secrets
from collections import Counter
from collections.abc import Collection, Sequence

from sqlalchemy import Connection

from errmgr.domain import jsontext
from errmgr.domain.events import parse_event
from errmgr.domain.retries import HELD, QUEUED, SKIPPED
from errmgr.domain.settings import RetrySettings
from errmgr.services.bulk import PART, Outcome, Selection, carry_out, flow_of, selected_ids
from errmgr.services.context import Context
from errmgr.services.flows import stored_settings
from errmgr.store import actions, errors, flows, retries, retry_plans

AUTOMATIC_ACTOR = "auto"


class RetryOutcome(Outcome):
    skipped_reasons: dict[str, int]


def retry_settings(conn: Connection, flow: str, step: str) -> RetrySettings | None:
    return stored_settings(flows.settings_at(conn, flow)).step(step).retry


def obstacle(ctx: Context, settings: RetrySettings | None) -> str | None:
    """Why a step's errors cannot be retried."""
    if settings is None:
        return "The step has no retry set up."
    if settings.celery_task and not (settings.broker or ctx.config.broker_url):
        return "The step's Celery task has no broker. Set the step's retry.broker, or ERRMGR_BROKER_URL."
    return None


def retry(ctx: Context, selection: Selection, actor: str) -> RetryOutcome:
    ids = selected_ids(ctx, selection)
    flow = flow_of(ctx, ids)
    with ctx.database.change() as conn:
        action_id = _new_batch(ctx, conn, flow, actor, {"filter": selection.filter})
    skipped: Counter[str] = Counter()
    outcome = carry_out(
        ctx, action_id, ids, lambda conn, part, _: _enqueue(ctx, conn, action_id, part, len(ids), skipped)
    )
    ctx.wake()
    return RetryOutcome(action_id, outcome.changed, outcome.skipped, dict(skipped))


def start_automatic(ctx: Context) -> bool:
    with ctx.database.read() as conn:
        if not retry_plans.due(conn, ctx.clock(), 1):
            return False
    with ctx.database.change() as conn:
        due = retry_plans.due(conn, ctx.clock(), PART)
        retry_plans.unschedule(conn, due)
        settings = _settings_by_step(conn, set(due.values()))
        allowed = [error_id for error_id, step_id in due.items() if (found := settings[step_id]) and found.automatic]
        if ids := retry_plans.first_for_their_thing(conn, allowed):
            action_id = _new_batch(ctx, conn, errors.only_flow(conn, ids), AUTOMATIC_ACTOR, {"automatic": True})
            changed = _enqueue(ctx, conn, action_id, ids, len(ids), Counter())
            actions.link(conn, action_id, changed)
            actions.count(conn, action_id, len(changed), len(ids) - len(changed))
    return True


def _new_batch(ctx: Context, conn: Connection, flow: str | None, actor: str, detail: dict[str, object]) -> int:
    action_id = actions.add(conn, "retry", actor, ctx.clock(), flow, detail)
    # Nobody is there to resume an automatic batch, and its tries are few anyway.
    retries.add_batch(conn, action_id, secrets.token_hex(12), ctx.clock(), braked="automatic" not in detail)
    return action_id


def _settings_by_step(conn: Connection, step_ids: Collection[int]) -> dict[int, RetrySettings | None]:
    return {id_: retry_settings(conn, *place) for place, id_ in flows.step_ids(conn).items() if id_ in step_ids}


def _enqueue(
    ctx: Context, conn: Connection, action_id: int, ids: Sequence[int], rank: int, skipped: Counter[str]
) -> list[int]:
    rows = retries.candidates(conn, ids)
    obstacles = {id_: obstacle(ctx, found) for id_, found in _settings_by_step(conn, {r.step_id for r in rows}).items()}
    keyless = retries.sources(conn, [row.id for row in rows if row.lookup_key is None and row.status == "open"])
    ready, left_over = {}, []
    for row in rows:
        if row.status == "resolved":
            skipped["It is resolved."] += 1
        elif row.status == "retrying" or row.state not in (None, QUEUED):
            skipped["A retry is under way already."] += 1
        elif reason := obstacles[row.step_id]:
            skipped[reason] += 1
        elif (source := keyless.get(row.id)) and not source.edited_record and parse_event(source.body).record is None:
            skipped["It has neither a record nor a trace key to send."] += 1
        else:
            ready[row.id] = row.step_id
            if row.state:  # It was resolved while it waited for its turn, and that was undone.
                left_over.append((row.action_id, row.id))
    skipped += Counter({"There is no such error.": len(ids) - len(rows)})
    retries.move(conn, left_over, [QUEUED], SKIPPED, finished_at=ctx.clock())
    retry_plans.unschedule(conn, ready)
    # The first part of a large batch can be sent, and trip the brake, before its last part is queued.
    batch = retries.batch(conn, action_id)
    running = batch is not None and batch.state == "running"
    retries.add(conn, action_id, ready, QUEUED if running else HELD, rank)
    retries.change_batch(conn, action_id, skipped_reasons=jsontext.dumps(skipped), unsettled=not running)
    return list(ready)
