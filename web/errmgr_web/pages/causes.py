"""The list of causes, a cause's page, and acting on a cause as a whole."""

from flask import Response
from flask.typing import ResponseReturnValue

from errmgr.domain.causes import CLASSIFICATIONS
from errmgr.domain.filters import parse_filter
from errmgr.domain.times import DAY, to_datetime
from errmgr.services import causes, diagnosis, muting, overview, users
from errmgr_web.api.inputs import query
from errmgr_web.current import context
from errmgr_web.pages.charts import period
from errmgr_web.pages.formatting import plural
from errmgr_web.pages.links import back
from errmgr_web.pages.routing import form, page, render
from errmgr_web.pages.session import actor
from errmgr_web.pages.toasts import toast, toast_outcome

CAUSES_A_PAGE = 50
MOST_MUTED = 200


@page("/causes")
def cause_list() -> Response:
    given = query()
    cursor, sort = given.pop("cursor", None), given.pop("sort", "largest")
    # The form sends its empty boxes too, and in these two an empty one means "any".
    wanted = {name: value for name, value in given.items() if value or name not in ("q", "flow")}
    if wanted.get("status", "open") == "open":
        wanted["status"] = "unresolved"
    listed = causes.list_causes(context(), parse_filter(wanted), CAUSES_A_PAGE, cursor, sort)
    return render(
        "triage/causes.html",
        listed=listed,
        recent=causes.recent_counts(context(), listed.causes, "7d"),
        wanted=wanted,
        sort=sort,
        cursor=cursor,
        flow_names=overview.flow_names(context()),
        classes=CLASSIFICATIONS,
    )


@page("/causes/muted")
def muted_list() -> Response:
    flow = query().get("flow") or None
    muted = overview.muted_causes(context(), flow, MOST_MUTED + 1)
    return render("triage/muted.html", flow=flow, muted=muted[:MOST_MUTED], cut=len(muted) > MOST_MUTED)


@page("/causes/<id:cause_id>")
def cause_page(cause_id: int) -> Response:
    return render(
        "triage/cause.html",
        cause=diagnosis.get_cause(context(), cause_id, period()),
        people=[user.name for user in users.list_users(context())],
        classes=CLASSIFICATIONS,
        next_week=to_datetime(context().clock() + 7 * DAY).date(),
    )


@page("/causes/<id:cause_id>/resolve", "act", ["POST"])
def resolve(cause_id: int) -> ResponseReturnValue:
    toast_outcome("Resolved", causes.resolve(context(), cause_id, causes.WholeCause(as_of=form("asOf")), actor()))
    return back()


@page("/causes/<id:cause_id>/assign", "act", ["POST"])
def assign(cause_id: int) -> ResponseReturnValue:
    assignee = form("assignee") or None
    outcome = causes.assign(context(), cause_id, causes.CauseAssignment(as_of=form("asOf"), assignee=assignee), actor())
    toast_outcome("Assigned" if assignee else "Unassigned", outcome, f"to {assignee}" if assignee else "")
    return back()


@page("/causes/<id:cause_id>/tag", "act", ["POST"])
def tag(cause_id: int) -> ResponseReturnValue:
    add, remove = [name for name in form("add").split(",") if name.strip()], [form("remove")] if form("remove") else []
    outcome = causes.tag(context(), cause_id, causes.CauseTagging(as_of=form("asOf"), add=add, remove=remove), actor())
    toast_outcome("Tagged" if add else "Untagged", outcome)
    return back()


@page("/causes/<id:cause_id>/mute", "act", ["POST"])
def mute(cause_id: int) -> ResponseReturnValue:
    # The script gives the start of the chosen day in the reader's zone. Without it, the day is in UTC.
    outcome = muting.mute(context(), cause_id, muting.Muting(form("until") or form("day")), actor())
    if outcome.changed:
        toast(f"Muted the cause, with {plural(outcome.changed, 'error')}.", undo=outcome.action_id)
    else:
        toast("Saved the mute.")
    return back()


@page("/causes/<id:cause_id>/unmute", "act", ["POST"])
def unmute(cause_id: int) -> ResponseReturnValue:
    toast(f"Unmuted the cause, and reopened {plural(muting.unmute(context(), cause_id, actor()).changed, 'error')}.")
    return back()


@page("/causes/<id:cause_id>/classification", "administer", ["POST"])
def classify(cause_id: int) -> ResponseReturnValue:
    causes.choose_class(context(), cause_id, causes.ClassChoice(form("classification") or None), actor())
    toast("Saved the class, for present and future errors.")
    return back()
