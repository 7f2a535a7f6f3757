import pytest
from click.testing import CliRunner
from sqlalchemy import select

from errmgr.cli import main
from errmgr.services import users
from errmgr.store import search_index
from errmgr.store.tables import metadata
from tests.support.api import error, success
from tests.support.browser import Visitor
from tests.support.invariants import assert_tallies_match

only_sqlite = pytest.mark.parametrize("database_url", [None])
KEY, NAME = "ord-77310", "Quillfeather"


def holding(ctx, *markers):
    """The tables, and on SQLite the files, in which any of these can be found."""
    with ctx.database.read() as conn:
        texts = {name: repr(conn.execute(select(table)).all()) for name, table in metadata.tables.items()}
    texts |= {path.name: path.read_bytes().decode("latin-1") for path in ctx.config.data_dir.glob("errmgr.db*")}
    return {name for name, text in texts.items() if any(marker.lower() in text.lower() for marker in markers)}


def erase(api, key, **subject):
    return api.post("/erasures", {"traceKey": key} | (subject or {"flow": "shop"}))


def test_nothing_of_the_record_is_left_anywhere(api, monkeypatch):
    monkeypatch.setattr(search_index, "LEAST_NEW", 1)
    record = {"id": KEY, "ref": f"ref-{KEY}", "name": NAME, "lines": [{"sku": "A"}], "long": NAME * 3_000}
    steps = {"import": {"retry": {"pull": True}}, "lines": {"oneToMany": True, "pathToMany": "lines"}}
    api.configure(itemEvents=True, steps=steps)
    own = {"record": record, "runId": f"run-{KEY}", "batchId": f"batch-{KEY}", "eventId": f"e-{KEY}"}
    for at in (1, 2):
        api.send(error(at=at, type="exported", step="export", **own | {"eventId": None}))
    api.send(*(error(key, 3, record={"id": key, "ref": f"r{key}"}, runId="shared") for key in range(40)))
    api.send(
        error(at=4, message=f"{NAME} is not a customer", code=NAME, **own),
        error(at=5, step="lines", childIndex=0, source=NAME, **own),
        success(at=6, step="billing", record=record, runId="shared"),
        error(record=record, type="no such type"),
    )
    api.request("POST", "/events", data=f'{{"flow": "shop"}}\n{{"record": {{"id": "{KEY}", "name": "{NAME}')
    selected = {"filter": {"traceKey": KEY}}
    api.post("/errors/note", selected | {"text": f"Rang {NAME}"})
    api.post("/errors/note", {"filter": {}, "text": f"It began with {KEY}."})
    api.post("/errors/tag", selected | {"add": [NAME]})
    [failed] = api.errors(traceKey=KEY, step="import")
    api.call("PUT", f"/errors/{failed['id']}/record", record | {"mended": True})
    api.post("/errors/retry", {"ids": [failed["id"]]})
    [leased] = api.post("/retries/lease", {"flow": "shop"})["retries"]
    api.send(error(message=f"{NAME} is still unknown", retryId=leased["retryId"]))
    user, _ = users.invite(api.ctx, "ann", "operator", "tests")
    api.post(f"/users/{user.id}/views", {"name": "That order", "filter": {"traceKey": KEY}})
    api.configure(itemEvents=True, steps=steps, export={"traceKeyTemplate": "{{ref}}"})
    api.work()
    api.post("/events", [error(record=record)])
    assert holding(api.ctx, KEY, NAME) >= {"old_keys", "record_edits", "retries", "causes", "item_keys"}

    shown = api.post("/erasures/preview", {"traceKey": f"ref-{KEY}", "flow": "shop"})
    assert [shown[name] for name in ("events", "unresolved", "items", "retries", "rejects")] == [7, 2, 3, 1, 2]
    done = erase(api, f"ref-{KEY}")
    assert (done["erased"], done["warning"]) == (shown, None)
    assert holding(api.ctx, KEY, NAME) == set()
    assert api.get(f"/actions/{done['actionId']}")["summary"] == "erased a record with 7 events"
    assert api.get("/item-events")["events"] == []
    api.work()
    assert len(api.errors(runId="shared", q="failed")) == 40
    assert_tallies_match(api.ctx)


def test_other_records_and_flows_stay(api):
    long = "k" * 128
    api.send(
        *(error(traceKey=key) for key in ("7", "77", long, long + "2")),
        *(error(7, flow="crm"), error(8, type="bad", qty=7), error(type="bad", qty=7)),
    )
    erase(api, "7")
    erase(api, long)
    assert [(found["flow"], found["traceKey"]) for found in api.errors()] == [
        ("crm", "7"),
        ("shop", long),
        ("shop", "77"),
    ]
    assert api.get("/rejects")["total"] == 2
    assert erase(api, "7", allFlows=True)["erased"]["flows"] == ["crm"]
    assert api.request("POST", "/erasures", {"traceKey": "77"}).status_code == 422
    assert api.request("POST", "/erasures", {"traceKey": "77", "flow": "shpo"}).status_code == 404


def test_remnants_of_expired_events_go_too(api):
    api.send(error(KEY, 1), success(KEY, 2))
    api.ctx.clock.advance(100 * 86_400)
    api.work()
    erase(api, KEY)
    assert holding(api.ctx, KEY) == set()


@only_sqlite
def test_command_shows_what_would_go_and_asks(api):
    api.send(error(KEY))
    environment = {"ERRMGR_DATA_DIR": str(api.ctx.config.data_dir), "ERRMGR_DATABASE_URL": None}
    for answer, left in (("n", [KEY]), ("y", [])):
        ran = CliRunner().invoke(main, ["erase", KEY, "--flow", "shop"], input=answer, env=environment)
        assert "Unresolved errors among them: 1" in ran.output
        assert api.open_keys() == left


@only_sqlite
def test_admin_page_shows_what_would_go_and_then_erases(api):
    api.send(error(KEY))
    admin = Visitor(api)
    assert "Erase for good" in admin.post("/admin/privacy", traceKey=KEY, flow="").text
    assert api.open_keys() == [KEY]
    assert admin.post("/admin/privacy/erase", traceKey=KEY, flow="").status_code == 303
    assert holding(api.ctx, KEY) == set()
