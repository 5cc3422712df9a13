"""How to reach Kafka, and what the topics are called."""

import re
import ssl
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from stream_app.errors import UnderwayError


@dataclass(frozen=True)
class Broker:
    address: str
    topic_prefix: str = "underway"
    tls: bool = False
    tls_ca: Path | None = None
    tls_cert: Path | None = None
    tls_key: Path | None = None
    sasl_mechanism: str = "SCRAM-SHA-512"
    sasl_user: str | None = None
    sasl_password: str | None = field(default=None, repr=False)
    sasl_unencrypted: bool = False
    partitions: int = 8
    replicas: int | None = None

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[A-Za-z0-9._-]{1,200}", self.topic_prefix):
            raise UnderwayError("--topic-prefix may hold only letters, digits, '.', '_' and '-', up to 200 of them")
        if not all(re.fullmatch(r"([\w.-]+|\[[0-9a-fA-F:]+\])(:\d{1,5})?", one) for one in self.address.split(",")):
            raise UnderwayError(f"--broker takes HOST:PORT, or several with commas between, not {self.address!r}")
        if bool(self.sasl_user) != bool(self.sasl_password):
            raise UnderwayError("give both --sasl-user and UNDERWAY_SASL_PASSWORD, or neither")

    def topic(self, name: str) -> str:
        return f"{self.topic_prefix}.{name}"

    def client_options(self) -> dict[str, Any]:
        """Keywords for any aiokafka client. A password travels encrypted unless that is waived."""
        options: dict[str, Any] = {"bootstrap_servers": self.address.split(","), "request_timeout_ms": 15_000}
        encrypted = self.tls or self.tls_ca or self.tls_cert or (self.sasl_user and not self.sasl_unencrypted)
        options["security_protocol"] = ("SASL_" if self.sasl_user else "") + ("SSL" if encrypted else "PLAINTEXT")
        if encrypted:
            options["ssl_context"] = self._tls_context()
        if self.sasl_user:
            options["sasl_mechanism"] = self.sasl_mechanism
            options["sasl_plain_username"], options["sasl_plain_password"] = self.sasl_user, self.sasl_password
        return options

    def _tls_context(self) -> ssl.SSLContext:
        try:
            context = ssl.create_default_context(cafile=self.tls_ca)
            if self.tls_cert:
                context.load_cert_chain(self.tls_cert, self.tls_key)
        except OSError as error:
            raise UnderwayError(f"cannot load the TLS files ({error}): they must be PEM") from error
        return context
