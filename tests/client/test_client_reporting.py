import subprocess
import sys
from dataclasses import dataclass
from datetime import UTC, date, datetime
from decimal import Decimal
from uuid import UUID

import pytest

from errmgr.client import ApiError, Client

LINES = {"steps": {"import": {"oneToMany": True, "pathToMany": "lines", "traceKeyTemplate": "{{sku}}"}}}
ORDER = {"id": 1001, "lines": [{"sku": "A"}, {"sku": "B"}]}


def load_lines(flow, *bad, swallow=True):
    with flow.step.record(ORDER, swallow=swallow) as attempt:
        for index, line in enumerate(ORDER["lines"]):
            with attempt.child(index):
                if line["sku"] in bad:
                    raise ValueError(f"No item {line['sku']}")
    return attempt


def test_exception_is_reported_and_raised_again(flow):
    with pytest.raises(ValueError, match="No such customer"), flow.step.record({"id": 7}, source="erp"):
        raise ValueError("No such customer")
    [error] = flow.errors()
    assert [error[name] for name in ("traceKey", "message", "code", "source")] == [
        "7", "No such customer", "ValueError", "erp",
    ]  # fmt: skip


def test_swallowed_exception_is_reported_and_a_later_success_resolves_it(flow):
    step = flow.client.step(flow.name, "import", swallow=True)
    with step.record({"id": 7}) as attempt:
        raise KeyError("sku")
    assert attempt.failed and isinstance(attempt.error, KeyError)
    assert [error["message"] for error in flow.errors()] == ["KeyError: 'sku'"]
    with step.record({"id": 7}):
        pass
    assert flow.keys(status="resolved", resolvedReason="succeeded") == ["7"]


@pytest.mark.parametrize("interrupt", [KeyboardInterrupt, SystemExit])
def test_interrupt_is_neither_an_error_nor_a_success_nor_swallowed(flow, interrupt):
    flow.step.error({"id": 7}, "Old")
    with pytest.raises(interrupt), flow.step.record({"id": 7}, swallow=True) as attempt, attempt.child(0):
        raise interrupt
    assert [(error["message"], error["status"]) for error in flow.errors(status="all")] == [("Old", "open")]


def test_record_is_reported_as_it_was_before_the_block_changed_it(flow):
    record = {"id": 7, "lines": [1, 2]}
    with flow.step.record(record, swallow=True):
        record["lines"].clear()
        raise ValueError
    assert flow.whole(flow.errors()[0])["record"] == {"id": 7, "lines": [1, 2]}


def test_record_with_a_failed_child_reports_no_success(flow):
    flow.client.put_flow(flow.name, LINES)
    flow.step.error(ORDER, "The whole order failed")
    assert load_lines(flow, "A", "B").failed
    assert flow.keys() == ["1001", "1001 - A", "1001 - B"]
    load_lines(flow, "B")
    assert flow.keys() == ["1001", "1001 - B"]
    assert not load_lines(flow).failed
    assert flow.keys() == []


def test_child_exception_that_leaves_the_record_is_reported_once(flow):
    flow.client.put_flow(flow.name, LINES)
    with pytest.raises(ValueError, match="No item A"):
        load_lines(flow, "A", swallow=False)
    assert flow.keys(status="all") == ["1001 - A"]


def test_ignored_child_keeps_its_error(flow):
    flow.client.put_flow(flow.name, LINES)
    load_lines(flow, "A")
    with flow.step.record(ORDER) as attempt, attempt.child(child=ORDER["lines"][0]) as child:
        child.ignore("On hold")
    assert flow.keys() == ["1001 - A"]


def test_errors_of_one_attempt_do_not_supersede_each_other(flow):
    for _ in range(2):
        with flow.step.record({"id": 7}) as attempt:
            attempt.fail("No email", code="E1")
            attempt.fail("No country", code="E2")
    assert [error["code"] for error in flow.errors()] == ["E1", "E2"]
    assert len(flow.errors(status="resolved")) == 2


def test_exported_and_ignored_events_are_accepted_and_resolve_nothing(flow):
    flow.step.error({"id": 7}, "Old")
    flow.step.exported({"id": 7}, batch_id="b1")
    flow.step.ignored({"id": 7}, "A test order")
    assert flow.keys() == ["7"]
    assert flow.server.api("GET", "/rejects", flow=flow.name)["total"] == 0


def test_record_may_hold_dates_decimals_uuids_and_dataclasses(flow):
    @dataclass
    class Order:
        id: UUID
        total: Decimal
        day: date
        at: datetime
        big: int

    flow.step.error(Order(UUID(int=5), Decimal("1.10"), date(2027, 1, 4), datetime(2027, 1, 4, tzinfo=UTC), 2**70), "")
    assert flow.whole(flow.errors()[0])["record"] == {
        "id": str(UUID(int=5)), "total": "1.10", "day": "2027-01-04", "at": "2027-01-04T00:00:00Z", "big": 2**70,
    }  # fmt: skip


def test_awkward_records_are_still_reported(flow):
    ring = {"id": 1}
    ring["self"] = ring
    for record in (ring, {"id": 2, "text": "\ud800\0"}, {"id": 3, (1, 2): object()}, "a plain text"):
        flow.step.error(record, "It failed \udc00")
    assert [error["traceKey"] for error in flow.errors()] == ["1", "2", "3", None]


def test_settings_round_trip_and_a_refusal_names_the_field(flow):
    name = f"{flow.name}/a b?"
    assert flow.client.get_flow(name) is None
    flow.client.put_flow(name, LINES)
    assert flow.client.get_flow(name)["steps"]["import"]["pathToMany"] == "lines"
    with pytest.raises(ApiError, match="traceKeyTemplate") as refusal:
        flow.client.put_flow(name, {"export": {"traceKeyTemplate": "{{oops"}})
    assert refusal.value.status == 422


def test_url_without_a_scheme_is_refused_at_once():
    with pytest.raises(ValueError, match="must look like http://"):
        Client("localhost:8750")


def test_import_loads_no_server_library_and_no_other_layer():
    source = "import sys, errmgr.client; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", source], capture_output=True, text=True, check=True).stdout.split()
    assert not {name.split(".")[0] for name in loaded} & {"flask", "sqlalchemy", "celery", "kombu", "errmgr_web"}
    assert {name.split(".")[1] for name in loaded if name.startswith("errmgr.")} == {"client"}
