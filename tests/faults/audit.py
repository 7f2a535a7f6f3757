"""Compares a store with the naive model of what was sent. Each finding is a list of what is wrong."""

from collections import Counter, defaultdict
from contextlib import closing

from sqlalchemy import select

from errmgr.config import Config
from errmgr.services.context import Context
from errmgr.store.tables import errors, events, flows, rejects, steps
from tests.faults.history import FLOW, HTTP, SETTINGS
from tests.faults.kinds import POISON
from tests.faults.traffic import FIRST_FAILURE, MARKS, RETRIED, SECOND_FAILURE, retry_works
from tests.support.api import Api
from tests.support.invariants import assert_tallies_match
from tests.support.model import naive_open


def audit(site, traffic, poisons):
    ctx = Context.open(site.config)
    with closing(ctx.database):
        stored, rejected = _read(ctx)
        facts = traffic.histories[0].facts | traffic.histories[1].facts
        sound = [text for before, _, after in poisons for text in (before, after)]
        sent = Counter([*facts, *traffic.marks, *sound])
        found = Counter(row.message for flow in (FLOW, MARKS, POISON) for row in stored[flow] if row.message)
        poison = Counter(text for _, text, _ in poisons)
        kept = Counter(next((text for text in poison if text.encode() in body), body) for body in rejected)
        return {
            "lost": list((sent - found + (poison - kept)).elements()),
            "doubled": list((found - sent).elements()),
            "wrongly rejected": list((kept - poison).elements()),
            **_resolutions(facts, stored[FLOW]),
            "stuck in retrying": [row.trace_key for row in stored[RETRIED] if row.status == "retrying"],
            "wrong retries": _wrong_retries(traffic, stored[RETRIED]),
            "wrong items": _wrong_items(Api(ctx, site.product.token), traffic, site.folder / "one-worker"),
            "wrong tallies": _wrong_tallies(ctx),
        }


def _read(ctx):
    query = (
        select(flows.c.name, *events.c["message", "trace_key"], *errors.c["status", "resolved_reason"])
        .join_from(events, steps, steps.c.id == events.c.step_id)
        .join(flows, flows.c.id == steps.c.flow_id)
        .outerjoin(errors, errors.c.id == events.c.id)
        .order_by(events.c.id)
    )
    stored = defaultdict(list)
    with ctx.database.read() as conn:
        for row in conn.execute(query):
            stored[row.name].append(row)
        return stored, list(conn.scalars(select(rejects.c.body)))


def _resolutions(facts, rows):
    records = defaultdict(list)
    for fact in facts.values():
        records[fact["key"]].append(fact)
    standing = set().union(*map(naive_open, records.values()))
    stands = {message for message, fact in facts.items() if fact["at"] in standing}
    return {
        "wrongly resolved": [row.message for row in rows if row.message in stands and row.status != "open"],
        "wrongly open": [row.message for row in rows if row.message not in stands and row.status == "open"],
    }


def _wrong_retries(traffic, rows):
    """A retry may be delivered again, but under the same id, and it leaves one outcome."""
    retry_ids, ends = defaultdict(set), defaultdict(list)
    for delivery in traffic.receiver.deliveries:
        retry_ids[delivery["traceKey"]].add(delivery["retryId"])
    for row in rows:
        if row.status:
            ends[row.trace_key].append((row.message, row.resolved_reason))
    worked, failed = [(FIRST_FAILURE, "retried")], [(FIRST_FAILURE, "superseded"), (SECOND_FAILURE, None)]
    return [
        (key, ends[key], retry_ids[key])
        for key in map(str, traffic.retried_keys)
        if ends[key] != (worked if retry_works(key) else failed) or len(retry_ids[key]) != 1
    ]


def _wrong_items(api, traffic, folder):
    """The measure is one worker that is given each request once, with no faults."""
    calm = Api(Context.open(Config(folder)))
    with closing(calm.ctx.database):
        calm.configure(FLOW, **SETTINGS)
        for history in traffic.histories:
            for batch in history.batches:
                calm.post("/events", batch)
        calm.work()
        wanted, found = _items(calm), _items(api)
    return [key for key in wanted | found if wanted[key] != found[key]]


def _items(api):
    by_key, cursor = defaultdict(list), None
    while True:
        page = api.get("/items", flow=FLOW, cursor=cursor)
        for item in page["items"]:
            # Which items were archived along the way depends on the order in which Redis's messages were stored.
            if int(item["traceKey"]) % 2 == HTTP or item["status"] != "ARCHIVED":
                shown = [item[name] for name in ("status", "batchId", "traceId", "record")]
                by_key[item["traceKey"]].append([*shown, len(item["rawSources"])])
        if not (cursor := page["nextCursor"]):
            return by_key


def _wrong_tallies(ctx):
    try:
        assert_tallies_match(ctx)
    except AssertionError:
        return ["they differ from a fresh count"]
    return []
