"""Which address a host name may be reached at."""

import asyncio
import socket
from collections.abc import Sequence
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address

from gateway.domain.problem import Problem

_GLOBAL_UNICAST = IPv6Network("2000::/3")
_NAT64 = IPv6Network("64:ff9b::/96")
_SPECIAL_V4 = (IPv4Network("192.0.0.0/24"), IPv4Network("168.63.129.16/32"))
"""Not public, though Python may say so: protocol assignments, and Azure's host services."""


async def public_addresses(host: str) -> Sequence[str]:
    """The host's addresses, if all are public. The caller must connect to these, and not resolve the name again."""
    try:
        addresses = await resolve(host)
    except (OSError, UnicodeError):
        raise Problem(f"The name {host} was not found.") from None
    if not all(is_public(ip_address(address)) for address in addresses):
        raise Problem(f"{host} is not on the public internet, so it is not fetched.")
    return addresses


async def resolve(host: str) -> Sequence[str]:
    """Numeric hosts come through here too, so that no spelling of an address escapes the check."""
    found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
    return list(dict.fromkeys(str(address[0]) for *_, address in found))


def is_public(address: IPv4Address | IPv6Address) -> bool:
    if isinstance(address, IPv4Address):
        special = any(address in network for network in _SPECIAL_V4)
        return address.is_global and not address.is_multicast and not special
    if address in _NAT64:
        return is_public(IPv4Address(address.packed[-4:]))
    return address in _GLOBAL_UNICAST and address.is_global and not (address.sixtofour or address.teredo)
