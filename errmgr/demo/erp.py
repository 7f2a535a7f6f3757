"""The demo's target: a scratch SQLite database, whose constraints make the demo's errors."""

import sqlite3
from pathlib import Path

from errmgr.demo.shop import PRODUCTS, Order

NEW_PRODUCT = "SKU-7"
_NEVER_LISTED = "SKU-12"

_SCHEMA = """
PRAGMA foreign_keys = ON;
CREATE TABLE IF NOT EXISTS products (sku TEXT PRIMARY KEY, title TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS orders (
    order_id INTEGER PRIMARY KEY,
    invoice_number TEXT NOT NULL UNIQUE,
    placed_on TEXT NOT NULL,
    email TEXT NOT NULL,
    country TEXT NOT NULL,
    currency TEXT NOT NULL CHECK (currency IN ('USD', 'EUR', 'GBP'))
);
CREATE TABLE IF NOT EXISTS order_lines (
    order_id INTEGER NOT NULL REFERENCES orders,
    position INTEGER NOT NULL,
    sku TEXT NOT NULL REFERENCES products,
    quantity INTEGER NOT NULL CHECK (quantity > 0) CHECK (typeof(quantity) = 'integer'),
    unit_price REAL NOT NULL CHECK (typeof(unit_price) = 'real'),
    PRIMARY KEY (order_id, position)
);
"""
_PUT_ORDER = """
INSERT INTO orders VALUES (?, ?, ?, ?, ?, ?)
ON CONFLICT (order_id) DO UPDATE SET
    (invoice_number, placed_on, email, country, currency) =
    (excluded.invoice_number, excluded.placed_on, excluded.email, excluded.country, excluded.currency)
"""
_ORDER_FIELDS = ("order_id", "invoice_number", "placed_on", "email", "country", "currency")


def open_erp(path: Path) -> sqlite3.Connection:
    erp = sqlite3.connect(path)
    erp.executescript(_SCHEMA)
    with erp:
        for sku in PRODUCTS.keys() - {NEW_PRODUCT, _NEVER_LISTED}:
            add_product(erp, sku)
    return erp


def add_product(erp: sqlite3.Connection, sku: str) -> None:
    erp.execute("INSERT OR IGNORE INTO products VALUES (?, ?)", (sku, PRODUCTS[sku][0]))


def put_order(erp: sqlite3.Connection, order: Order) -> None:
    """Writes the order's header. Like `put_line`, it is safe to repeat."""
    erp.execute(_PUT_ORDER, [None if order[name] is None else str(order[name]) for name in _ORDER_FIELDS])


def put_line(erp: sqlite3.Connection, order: Order, position: int) -> None:
    line = order["lines"][position]
    values = order["order_id"], position, line["sku"], line["quantity"], line["unit_price"]
    erp.execute("INSERT OR REPLACE INTO order_lines VALUES (?, ?, ?, ?, ?)", values)
