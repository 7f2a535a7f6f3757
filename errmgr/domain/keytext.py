"""How a JSON scalar prints in a trace key."""

import math
from decimal import Decimal

# What JavaScript trims. Unlike Python's set, it has the byte order mark that starts many exported files.
SPACE = " \t\n\v\f\r\xa0\u1680\u2028\u2029\u202f\u205f\u3000\ufeff" + "".join(map(chr, range(0x2000, 0x200B)))


def key_text(value: object) -> str | None:
    """The key that a scalar stands for, so that 144, 144.0 and " 144" agree. None for anything that names nothing."""
    text = value if isinstance(value, str) else scalar_text(value)
    return (text.strip(SPACE) or None) if text else None


def scalar_text(value: object) -> str | None:
    """A scalar as JavaScript prints it, but with integers exact. None for null, NaN, infinities, objects and arrays."""
    if isinstance(value, str):
        return value
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, int):
        try:
            return str(value)
        except ValueError:  # Python limits the digits of an int that it prints, but not those of a Decimal.
            return str(Decimal(value))
    if isinstance(value, float):
        return _float_text(value) if math.isfinite(value) else None
    if isinstance(value, Decimal) and value.is_finite():
        return str(value) if value.as_tuple().exponent == 0 else scalar_text(float(value))
    return None


def _float_text(value: float) -> str:
    # Both languages choose the shortest digits that read back. They differ in when and how they write an exponent.
    if value == 0:
        return "0"
    text = repr(value)
    if "e" not in text:
        return text.removesuffix(".0")
    digits, _, exponent = text.partition("e")
    if -7 < int(exponent) < 21:
        return format(Decimal(text), "f")
    return f"{digits}e{int(exponent):+d}"
