"""Where the server listens, and the URL that people are given for it."""

import ipaddress
import socket
from dataclasses import dataclass
from urllib.parse import urlsplit

import psutil

from stream_app.errors import UnderwayError

PORT = 8470
DEMO_PORT = 8471  # a phone that is set up for the real server never meets a demo
VIRTUAL_INTERFACES = ("br-", "docker", "veth", "virbr", "vmnet")


@dataclass(frozen=True)
class Address:
    host: str = "127.0.0.1"
    port: int = PORT
    public_url: str | None = None

    def listen(self) -> socket.socket:
        family = socket.AF_INET6 if ":" in self.host else socket.AF_INET
        try:
            return socket.create_server((self.host, self.port), family=family, backlog=2048)
        except OSError as error:
            cause = (error.strerror or "").partition(" (")[0]
            raise UnderwayError(
                f"cannot listen on {self.host}:{self.port} ({cause}): change --port or --host"
            ) from error

    def url(self, port: int) -> str:
        if self.public_url:
            return checked_url(self.public_url)
        host = network_address() if self.host in ("0.0.0.0", "::", "") else self.host
        return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def checked_url(url: str) -> str:
    advice = f"--public-url takes the server's address as phones see it, such as https://gps.example.org, not {url!r}"
    try:
        parts = urlsplit(url)
    except ValueError as error:
        raise UnderwayError(advice) from error
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.query or parts.fragment:
        raise UnderwayError(advice)
    return url.rstrip("/")


def is_loopback(url: str) -> bool:
    return urlsplit(url).hostname in ("127.0.0.1", "::1", "localhost")


def network_address() -> str:
    """The address that a phone on the same Wi-Fi is likeliest to reach."""
    up = [name for name, stats in psutil.net_if_stats().items() if stats.isup]
    found = [
        ipaddress.ip_address(entry.address)
        for name, entries in psutil.net_if_addrs().items()
        for entry in entries
        if entry.family == socket.AF_INET and name in up and not name.startswith(VIRTUAL_INTERFACES)
    ]
    ranked = sorted(found, key=lambda address: (address.is_loopback, address.is_link_local, not address.is_private))
    return str(ranked[0]) if ranked else "127.0.0.1"
