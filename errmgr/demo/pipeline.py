"""The demo's integration, written on the client as a user's would be."""

import sqlite3
from datetime import date

from errmgr.client import Client, Retry, RetryHandler, Step
from errmgr.demo.erp import put_line, put_order
from errmgr.demo.shop import Order, export_orders

FLOW = "demo-shop-to-erp"
EXPORT, ORDERS, LINES = "export-orders", "import-orders", "import-lines"
SETTINGS = {
    "export": {"recordType": "Order", "traceKeyTemplate": "{{record.order_id}}"},
    "steps": {
        EXPORT: {},
        ORDERS: {"retry": {"pull": True}},
        LINES: {"oneToMany": True, "pathToMany": "lines", "traceKeyTemplate": "{{sku}}", "retry": {"pull": True}},
    },
}


def import_orders(client: Client, erp: sqlite3.Connection, run_id: str) -> None:
    with client.run(FLOW, run_id) as run, client.transaction(erp):
        export = run.step(EXPORT)
        headers, lines = (run.step(name, swallow=True, source="erp") for name in (ORDERS, LINES))
        for order in export_orders(date.today()):
            export.exported(order)
            with headers.record(order) as header:
                put_order(erp, order)
            if not header.failed:
                _import_lines(lines, erp, order)


def _import_lines(step: Step, erp: sqlite3.Connection, order: Order) -> None:
    with step.record(order) as attempt:
        for position in range(len(order["lines"])):
            with attempt.child(position):
                put_line(erp, order, position)


def retry_handler(client: Client, erp: sqlite3.Connection) -> RetryHandler:
    lines = client.step(FLOW, LINES, swallow=True, source="erp")

    @client.retry_handler(FLOW)
    def import_again(retry: Retry) -> None:
        order = retry.record
        with client.transaction(erp):
            if retry.step == LINES and retry.child_index is not None:
                put_line(erp, order, retry.child_index)
            elif retry.step == LINES:
                for position in range(len(order["lines"])):
                    put_line(erp, order, position)
            else:
                put_order(erp, order)
                # The lines were held up by their header, so this is their first try.
                _import_lines(lines, erp, order)

    return import_again
