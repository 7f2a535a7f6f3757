from collections import Counter

from sqlalchemy import select

from errmgr.domain.filters import BETWEEN_TEXTS
from errmgr.domain.times import HOUR
from errmgr.store.tables import causes, cohorts, errors, tallies, trends


def assert_tallies_match(ctx):
    """The running counts equal a fresh count of the errors."""
    with ctx.database.read() as conn:
        source = cohorts.join(causes).join(errors, cohorts.c.id == errors.c.cohort_id)
        rows = conn.execute(select(errors, cohorts.c.cause_id, causes.c.wording).select_from(source)).all()
        kept = {(r.cohort_id, r.status, r.reason): r for r in conn.execute(select(tallies))}
        hours = conn.execute(select(trends)).all()
    counted = Counter((row.cohort_id, row.status, row.resolved_reason or "") for row in rows)
    assert {key: row._mapping["count"] for key, row in kept.items() if row._mapping["count"]} == counted
    for row in rows:
        tally = kept[row.cohort_id, row.status, row.resolved_reason or ""]
        assert tally.first_at <= row.occurred_at <= tally.last_at
        assert (tally.cause_id, tally.step_id) == (row.cause_id, row.step_id)
        assert all(part in row.search_text for part in (row.wording or "").split(BETWEEN_TEXTS))
    step_of = {row.cause_id: row.step_id for row in rows}
    assert all(step_of.get(row.cause_id, row.step_id) == row.step_id for row in hours)
    occurred = Counter((row.cause_id, int(row.occurred_at / HOUR)) for row in rows)
    resolved = Counter((row.cause_id, row.resolved_at // HOUR) for row in rows if row.resolved_at)
    assert {(row.cause_id, row.hour): row.occurred for row in hours if row.occurred} == occurred
    assert {(row.cause_id, row.hour): row.resolved for row in hours if row.resolved} == resolved
