from collections import Counter

from sqlalchemy import select

from errmgr.domain.times import HOUR
from errmgr.store.tables import cohorts, errors, tallies, trends


def assert_tallies_match(ctx):
    """The running counts equal a fresh count of the errors."""
    with ctx.database.read() as conn:
        rows = conn.execute(select(errors, cohorts.c.cause_id).join(cohorts, cohorts.c.id == errors.c.cohort_id)).all()
        kept = {(r.cohort_id, r.status, r.reason): r for r in conn.execute(select(tallies))}
        hours = conn.execute(select(trends)).all()
    counted = Counter((row.cohort_id, row.status, row.resolved_reason or "") for row in rows)
    assert {key: row._mapping["count"] for key, row in kept.items() if row._mapping["count"]} == counted
    for row in rows:
        tally = kept[row.cohort_id, row.status, row.resolved_reason or ""]
        assert tally.first_at <= row.occurred_at <= tally.last_at
    occurred = Counter((row.cause_id, int(row.occurred_at / HOUR)) for row in rows)
    resolved = Counter((row.cause_id, row.resolved_at // HOUR) for row in rows if row.resolved_at)
    assert {(row.cause_id, row.hour): row.occurred for row in hours if row.occurred} == occurred
    assert {(row.cause_id, row.hour): row.resolved for row in hours if row.resolved} == resolved
