"""Options that several commands share. Every one is also an UNDERWAY_* variable."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal, TypeAlias

import typer

from stream_app.engine.settings import RANGES, Settings
from stream_app.kafka.broker import Broker

Command: TypeAlias = Callable[..., None]


def option(name: str, help: str, *short: str, **more: Any) -> Any:
    """The flag `--name` and its variable."""
    return typer.Option(f"--{name}", *short, envvar=f"UNDERWAY_{name.upper().replace('-', '_')}", help=help, **more)


def flag_group(name: str, build: Callable[..., Any], **flags: Any) -> Callable[[Command], Command]:
    """A decorator that puts flags in place of a command's parameter `name`, and builds that from them.

    The flags are annotations, named for the parameters of `build`, whose defaults they take.
    """

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def flagged(**given: Any) -> None:
            group = build(**{flag: given.pop(flag) for flag in flags})
            command(**given, **{name: group})

        own = [parameter for parameter in inspect.signature(command).parameters.values() if parameter.name != name]
        fields = inspect.signature(build).parameters
        added = [fields[flag].replace(annotation=annotation) for flag, annotation in flags.items()]
        parameters = [parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY) for parameter in own + added]
        flagged.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        flagged.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return flagged

    return decorate


def _setting(name: str, help: str) -> Any:
    return option(name.replace("_", "-"), help, min=RANGES[name][0], max=RANGES[name][1])


ModelFolder = Annotated[Path | None, option("model", "A model folder made by `underway train`.", metavar="DIR")]
ReorderS = Annotated[float, _setting("reorder_s", "How late a fix may come, in seconds of its track.")]
MaxAccuracyM = Annotated[float, _setting("max_accuracy_m", "Skip fixes that report a larger error.")]
SilenceS = Annotated[float, _setting("silence_s", "The gap between fixes that ends a segment.")]
HeartbeatS = Annotated[float, _setting("heartbeat_s", "Seconds between a track's live events.")]
KeepDays = Annotated[float, option("keep-days", "How long Redis keeps segments; 0 is for ever.", min=0)]
KeepFixDays = Annotated[float, option("keep-fix-days", "Likewise for fixes.", min=0)]
RedisUrl = Annotated[str, option("redis", "Redis or a Redis Cluster, such as redis://localhost:6379.", metavar="URL")]

ENGINE_FLAGS: dict[str, Any] = {"reorder_s": ReorderS, "max_accuracy_m": MaxAccuracyM, "silence_s": SilenceS}
tunes_engine = flag_group("settings", Settings, **ENGINE_FLAGS)
tunes_live_engine = flag_group("settings", Settings, **ENGINE_FLAGS, heartbeat_s=HeartbeatS)

BROKER_FLAGS: dict[str, Any] = {
    "address": Annotated[str, option("broker", "Kafka's address.", metavar="HOST:PORT")],
    "topic_prefix": Annotated[str, option("topic-prefix", "Begins the names of the topics, group and Redis keys.")],
    "tls": Annotated[bool, option("tls", "Encrypt the connection to Kafka.")],
    "tls_ca": Annotated[Path | None, option("tls-ca", "The certificate authority, if not a public one.")],
    "tls_cert": Annotated[Path | None, option("tls-cert", "The client's certificate.")],
    "tls_key": Annotated[Path | None, option("tls-key", "The client's private key.")],
    "sasl_mechanism": Annotated[
        Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"], option("sasl-mechanism", "How to log in.")
    ],
    "sasl_user": Annotated[str | None, option("sasl-user", "Log in to Kafka as this user, over TLS.")],
    "sasl_password": Annotated[str | None, option("sasl-password", "Best given as the variable.")],
    "sasl_unencrypted": Annotated[bool, option("sasl-unencrypted", "Log in without TLS.")],
    "partitions": Annotated[int, option("partitions", "For topics that have to be created.", min=1)],
    "replicas": Annotated[int | None, option("replicas", "Likewise; one for each broker, up to 3.", min=1)],
}
uses_kafka = flag_group("broker", Broker, **BROKER_FLAGS)
