"""Gives new errors their cause and cohort, and acts on the cause: mutes them, or plans a retry."""

import random
from collections import Counter, defaultdict
from collections.abc import Sequence

from sqlalchemy import Connection

from errmgr.domain.causes.wording import narrowed_wording
from errmgr.domain.retries import automatic_due
from errmgr.store import actions, cohorts, retry_plans
from errmgr.store.arrivals import Arrival


def group(conn: Connection, errors: Sequence[Arrival], now: int) -> None:
    by_cause: defaultdict[cohorts.CauseKey, list[Arrival]] = defaultdict(list)
    for error in errors:
        by_cause[error.step_id, error.event.code, error.title or ""].append(error)
    by_cohort: defaultdict[cohorts.CohortKey, list[Arrival]] = defaultdict(list)
    wordings, tries = {}, []
    for cause, own in zip(cohorts.ensure_causes(conn, by_cause), by_cause.values(), strict=True):
        if cause.wording and (held := narrowed_wording(cause.wording, [error.said for error in own])) != cause.wording:
            wordings[cause.id] = held
        is_muted = cause.muted_until is not None and cause.muted_until > now
        for error in own:
            sent_class = error.event.classification
            by_cohort[cause.id, sent_class, error.event.source, error.labels].append(error)
            if is_muted and error.reason is None:
                error.reason, error.action_id = "muted", cause.mute_action_id
            # Without a key nothing links an error to the next, so nothing would end the tries.
            if error.auto_retry and error.reason is None and error.lookup_key:
                classification = cause.chosen_class or sent_class or cause.derived_class
                if due_at := automatic_due(classification, error.failures, now, random.random()):
                    tries.append((error.id, error.step_id, due_at))
    cohorts.reword(conn, wordings)
    retry_plans.schedule(conn, tries)
    for cohort_id, own in zip(cohorts.ensure_cohorts(conn, by_cohort), by_cohort.values(), strict=True):
        for error in own:
            error.cohort_id = cohort_id
    for action_id, count in Counter(error.action_id for error in errors if error.action_id).items():
        actions.count(conn, action_id, count)
