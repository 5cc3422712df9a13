import socket
from types import SimpleNamespace

import psutil

from stream_app.server.address import Address


def test_listening_everywhere_gives_phones_the_address_on_the_local_network(monkeypatch):
    interfaces = {"lo": "127.0.0.1", "docker0": "172.17.0.1", "eth0": "10.0.0.2", "usb0": "169.254.1.1"}
    interfaces["wlan0"] = "192.168.1.20"
    addresses = {name: [SimpleNamespace(family=socket.AF_INET, address=one)] for name, one in interfaces.items()}
    monkeypatch.setattr(psutil, "net_if_addrs", lambda: addresses)
    monkeypatch.setattr(
        psutil, "net_if_stats", lambda: {name: SimpleNamespace(isup=name != "eth0") for name in addresses}
    )
    assert Address("0.0.0.0").url(80) == "http://192.168.1.20:80"
    assert Address("::1").url(80) == "http://[::1]:80"
    assert Address("0.0.0.0", public_url="https://gps.example.org/").url(80) == "https://gps.example.org"
