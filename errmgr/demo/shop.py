"""The demo's source: a web shop's orders, a few of which are as untidy as real ones."""

from datetime import date, timedelta
from random import Random
from typing import Any

Order = dict[str, Any]

ORDER_COUNT = 300
FIRST_ORDER = 1001
PRODUCTS = {
    "SKU-1": ("Desk lamp", 39.0),
    "SKU-2": ("Notebook, A5", 6.5),
    "SKU-3": ("Fountain pen", 24.0),
    "SKU-4": ("Monitor stand", 54.9),
    "SKU-5": ("USB-C cable, 2 m", 12.0),
    "SKU-6": ("Wool desk mat", 32.0),
    "SKU-7": ("Standing desk", 449.0),
    "SKU-8": ("Cable tray", 18.5),
    "SKU-9": ("Bookends, pair", 21.0),
    "SKU-10": ("Wall calendar", 14.0),
    "SKU-11": ("Paper tray", 9.9),
    "SKU-12": ("Gift card", 50.0),
}
_MARKETS = (("US", "USD"), ("US", "USD"), ("DE", "EUR"), ("FR", "EUR"), ("GB", "GBP"))


def export_orders(today: date) -> list[Order]:
    """The same orders at every call, so that a second run meets the first one's records."""
    chance = Random(7)
    orders = [
        _order(FIRST_ORDER + place, today - timedelta(days=3 - place // 100), chance) for place in range(ORDER_COUNT)
    ]
    orders[0]["lines"] = [_line("SKU-7", 1), _line("SKU-5", 2)]
    for order in orders[11::37]:
        order["email"] = None
    for order in orders[23::47]:
        order["currency"] = order["currency"].lower()
    for order in orders[41::89]:
        order["invoice_number"] = f"INV-{order['order_id'] - 1}"
    for order in orders[17::53]:
        order["lines"][-1]["quantity"] = 0
    for order in orders[29::101]:
        price = order["lines"][0]["unit_price"]
        order["lines"][0]["unit_price"] = f"{price:.2f}".replace(".", ",")
    return orders


def _order(number: int, day: date, chance: Random) -> Order:
    country, currency = chance.choice(_MARKETS)
    skus = chance.choices(list(PRODUCTS), weights=(9, 9, 9, 9, 9, 9, 4, 9, 9, 9, 9, 1), k=chance.randint(1, 4))
    return {
        "order_id": number,
        "invoice_number": f"INV-{number}",
        "placed_on": day,
        "email": f"order-{number}@example.com",
        "country": country,
        "currency": currency,
        "lines": [_line(sku, chance.randint(1, 3)) for sku in dict.fromkeys(skus)],
    }


def _line(sku: str, quantity: int) -> dict[str, Any]:
    title, price = PRODUCTS[sku]
    return {"sku": sku, "title": title, "quantity": quantity, "unit_price": price}
