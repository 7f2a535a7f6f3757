"""Spreads yearly budget rows over months, and traces the transactions that fail back to their worksheet cell.

Set ERRMGR_TOKEN to an admin token, and ERRMGR_URL unless the server is at http://127.0.0.1:8750. Then:

    python examples/budget.py          one cell is negative, so its 12 transactions fail
    python examples/budget.py --fixed  the cell is put right, and the 12 errors resolve themselves
"""

import time
from typing import Any

import click
import requests
from sqlalchemy import (
    CheckConstraint,
    Column,
    Connection,
    Integer,
    MetaData,
    Table,
    Text,
    create_engine,
    exc,
    insert,
    literal,
    select,
    true,
    union_all,
)

from errmgr import tracing
from errmgr.client import Client

FLOW = "budget"
COSTS = ("Travel", "Training")

metadata = MetaData()
# An input store needs none of the tracing columns.
worksheet = Table(
    "worksheet",
    metadata,
    Column("PBRowIdentity", Integer, primary_key=True),
    Column("Department", Text),
    *(Column(name, Integer) for name in COSTS),
)


def transactions(name: str, *checks: CheckConstraint) -> Table:
    columns = Column("Department", Text), Column("Cost", Text), Column("Month", Integer), Column("Amount", Integer)
    return Table(name, metadata, *columns, *tracing.columns(), *checks)


monthly = transactions("monthly")
ledger = transactions("ledger", CheckConstraint("Amount >= 0", name="amount_is_not_negative"))


def spread(conn: Connection, stores: list[tracing.Store]) -> None:
    """Each cell becomes 12 rows, and each of those remembers the cell."""
    stamp = tracing.Stamp(
        monthly,
        generator="spread-over-months",
        origin="Worksheet",
        data_set="@Object[Worksheet].DataSet",
        stores=stores,
    )
    months = union_all(*(select(literal(month).label("Month")) for month in range(1, 13))).subquery()
    for cost in COSTS:
        amounts = literal(cost).label("Cost"), months.c.Month, (worksheet.c[cost] // 12).label("Amount")
        rows = select(worksheet.c.PBRowIdentity, worksheet.c.Department, *amounts).join(months, true())
        conn.execute(stamp.insert_from(rows, column=cost))


def post(conn: Connection, client: Client) -> None:
    """The rows have an origin already, so they keep it, and errmgr reads it from their columns."""
    stamp = tracing.Stamp(ledger, generator="post-to-ledger", origin="Monthly")
    run_id = time.strftime("%Y-%m-%dT%H:%M:%S")
    reading, posting = (client.step(FLOW, step, run_id=run_id) for step in ("spread", "post"))
    for row in stamp.rows(conn.execute(select(monthly))):
        reading.exported(row)
        with posting.record(row) as attempt:
            try:
                conn.execute(insert(ledger), row)
            except exc.IntegrityError as error:
                attempt.fail(str(error.orig))


@click.command()
@click.option("--url", envvar="ERRMGR_URL", default="http://127.0.0.1:8750")
@click.option("--token", envvar="ERRMGR_TOKEN", required=True)
@click.option("--fixed", is_flag=True, help="Put the bad cell right first.")
def main(url: str, token: str, fixed: bool) -> None:
    def call(method: str, path: str, **options: Any) -> Any:
        headers = {"Authorization": f"Bearer {token}"}
        reply = requests.request(method, f"{url}/api/v1{path}", headers=headers, timeout=60, **options)
        if not reply.ok:
            raise click.ClickException(reply.text)
        return reply.json()

    call("PUT", "/stores/Worksheet", json={"kind": "input", "dataSet": "Budget 2027", "workflow": "Planning"})
    cells = [(1, "Sales", 48_000, 6_000), (2, "Support", 12_000, 9_600 if fixed else -9_600), (3, "Lab", 2_400, 18_000)]
    with Client(url, token) as client, create_engine("sqlite://").begin() as conn:
        client.put_flow(FLOW, {"export": {"traceKeyTemplate": '{{join "/" Department Cost Month}}'}})
        metadata.create_all(conn)
        conn.execute(insert(worksheet).values(cells))
        spread(conn, tracing.fetch_stores(url, token))
        post(conn, client)
        client.flush()

    # Requests are applied in order, so once this one is, all are.
    call("POST", "/events", params={"wait": "true"}, json={"flow": FLOW, "step": "post", "type": "ignored"})
    origins = call("GET", "/origins", params={"flow": FLOW})["origins"]
    for found in origins:
        cell = f"{found['originId']}, row {found['originRowIdentity']}, column {found['originColumnId']}"
        click.echo(f"{found['errors']} errors in {found['dataSetId']} come from {cell}: {found['message']}")
    click.echo(f"See {url}/origins?flow={FLOW}" if origins else "No errors are open.")


if __name__ == "__main__":
    main()
