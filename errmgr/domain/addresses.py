"""Which hosts errmgr may call. Loopback and private networks are allowed, because that is where pipelines run."""

import socket
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from urllib.parse import urlsplit

from errmgr.domain.problems import InvalidInput

_NAT64 = ip_network("64:ff9b::/96")
# Clouds hand out credentials on link-local addresses, and two of them on these.
_METADATA = (ip_address("fd00:ec2::254"), ip_address("100.100.100.200"))


def check_host(field: str, host: str) -> None:
    """Refuses a link-local address, however it is spelt. A name passes: check each address that it resolves to."""
    address = _address(host.strip("[]").partition("%")[0].rstrip("."))
    if address and (address.is_link_local or address in _METADATA):
        raise InvalidInput(field, f"{address} is a link-local or metadata address, which errmgr never calls")


def _address(host: str) -> IPv4Address | IPv6Address | None:
    with suppress(OSError, ValueError):
        return IPv4Address(socket.inet_aton(host))  # It reads decimal, octal and hexadecimal forms too.
    with suppress(ValueError):
        address = IPv6Address(host)
        return IPv4Address(int(address) & 0xFFFF_FFFF) if address.ipv4_mapped or address in _NAT64 else address
    return None


def check_url(field: str, url: str, schemes: tuple[str, ...]) -> None:
    try:
        parts = urlsplit(url)
        valid = parts.scheme in schemes and parts.port != 0 and url.isprintable() and " " not in url
    except ValueError:
        valid = False
    if not (valid and parts.hostname):
        raise InvalidInput(field, f"must be a URL that starts with {' or '.join(f'{s}://' for s in schemes)}")
    check_host(field, parts.hostname)
