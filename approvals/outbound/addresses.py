"""Which addresses may be called: public ones, and the private networks that a setting names."""

import socket
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import TYPE_CHECKING

from django.conf import settings
from django.core.exceptions import ValidationError

from approvals.outbound.failures import Forbidden, NotSent

if TYPE_CHECKING:
    from httpx2 import URL

Address = IPv4Address | IPv6Address
NAT64 = ip_network("64:ff9b::/96")


def parse(text: str) -> "URL":
    from httpx2 import URL, InvalidURL

    try:
        url = URL(text)
        usable = url.scheme in ("http", "https") and url.host and 0 < (url.port or 80) < 2**16
    except (InvalidURL, UnicodeError):
        usable = False
    if not usable:
        raise Forbidden("invalid_url", "The address must be a URL that starts with https://.")
    if url.userinfo:
        raise Forbidden("invalid_url", "The address must not hold a user name or a password.")
    return url


def check_host(host: str, *, encrypted: bool = True) -> list[Address]:
    """Every address of the host, if all may be called. Connect to these, not to the name again."""
    try:
        found = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        raise NotSent("unknown_host", "The host's name was not found.") from None
    addresses = list(dict.fromkeys(ip_address(place[0]) for *_, place in found))
    for address in map(_destination, addresses):
        if any(address in network for network in settings.PRIVATE_NETWORKS):
            continue
        if not _is_public(address):
            raise Forbidden(
                "private_address",
                f"{address} is not a public address. "
                "To allow it, add it to COUNTERSIGN_PRIVATE_NETWORKS.",
            )
        if not encrypted:
            raise Forbidden("not_encrypted", "A public address must start with https://.")
    return addresses


def addresses_of(url: "URL") -> list[Address]:
    return check_host(url.raw_host.decode(), encrypted=url.scheme == "https")


def validate_url(text: str) -> None:
    """For forms. It looks the name up, as each request will again."""
    try:
        addresses_of(parse(text))
    except NotSent as error:
        raise ValidationError(str(error), code=error.code) from None


def _destination(address: Address) -> Address:
    """Some IPv6 addresses are an IPv4 address in disguise."""
    if isinstance(address, IPv4Address):
        return address
    if address in NAT64:
        return IPv4Address(address.packed[-4:])
    return address.ipv4_mapped or address.sixtofour or address


def _is_public(address: Address) -> bool:
    site_local = isinstance(address, IPv6Address) and address.is_site_local
    return address.is_global and not (address.is_multicast or address.is_reserved or site_local)
