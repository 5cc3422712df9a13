"""`underway users`: tokens for phones, people and backends."""

import sys
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from stream_app.cli.options import option
from stream_app.cli.running import run
from stream_app.cli.server import PublicUrl, Transport, may_use_kafka, stores
from stream_app.errors import UnderwayError
from stream_app.kafka.broker import Broker
from stream_app.server.address import PORT, Address, is_loopback

if TYPE_CHECKING:
    from stream_app.gateway.protocol import Instructions
    from stream_app.server.enrolment import Enrolment
    from stream_app.store.tokens import Tokens

users = typer.Typer(help="Add, list, revoke and erase users.", no_args_is_help=True, rich_markup_mode=None)
Name = Annotated[str, typer.Argument(metavar="NAME", show_default=False)]
TopicPrefix = Annotated[str, option("topic-prefix", "As the server has it.")]
App = Literal["owntracks", "overland", "traccar", "osmand", "gpslogger"]


@users.command()
@stores
def add(
    name: Name,
    storage: Path | str,
    role: Annotated[
        Literal["phone", "viewer", "operator", "service"], option("role", "A phone's owner is made a viewer too.")
    ] = "phone",
    device: Annotated[str | None, option("device", "A name for the phone.")] = None,
    app: Annotated[App | None, option("app", "Show only this app's set-up.")] = None,
    public_url: PublicUrl = None,
    as_json: Annotated[bool, option("json", "Print JSON.")] = False,
    topic_prefix: TopicPrefix = Broker.topic_prefix,
) -> None:
    """Make a token, and show how to use it. Run it again for each further phone.

    Example: underway users add kim --app owntracks
    """
    from stream_app.server.enrolment import enrol
    from stream_app.wire import encode

    async def act(tokens: "Tokens") -> None:
        url = Address(public_url=public_url or await tokens.url()).url(PORT)
        enrolment = await enrol(tokens, url, name, role, device)
        if as_json:
            print(encode(enrolment).decode())
        else:
            _explain(enrolment, url, app)

    _with_tokens(storage, topic_prefix, act)


@users.command("list")
@stores
def list_users(storage: Path | str, topic_prefix: TopicPrefix = Broker.topic_prefix) -> None:
    """Show each name that holds tokens, with its roles and devices."""

    async def act(tokens: "Tokens") -> None:
        names = [""]
        while names := await tokens.names(names[-1]):
            for name in names:
                _, roles, devices = await tokens.summary(name)
                print(name, ", ".join(roles), ", ".join(devices), sep="\t")

    _with_tokens(storage, topic_prefix, act)


@users.command()
@stores
def revoke(
    name: Name,
    storage: Path | str,
    device: Annotated[str | None, option("device", "Only what was issued for this phone.")] = None,
    topic_prefix: TopicPrefix = Broker.topic_prefix,
) -> None:
    """Revoke a name's tokens and sign its browsers out. The history stays."""

    async def act(tokens: "Tokens") -> None:
        if not (count := await tokens.revoke(name, device=device)):
            raise UnderwayError(f"{name!r} has no such tokens: `underway users list` shows who has")
        print(f"Revoked {count} token{'s' * (count > 1)}")

    _with_tokens(storage, topic_prefix, act)


@users.command()
@may_use_kafka
@stores
def erase(
    name: Name,
    storage: Path | str,
    transport: Transport,
    yes: Annotated[bool, option("yes", "Do not ask first, as it does on a terminal.", "-y")] = False,
    wait_s: Annotated[float, option("wait-s", "How long to wait for it to finish.", min=0)] = 120,
) -> None:
    """Erase a user's tokens, state, fixes and history, for good. With Kafka, give the server's --broker too.

    Example: underway users erase kim
    """
    from stream_app.server.erasure_command import erase_and_explain
    from stream_app.wire import MAX_NAME_CHARACTERS

    if not 0 < len(name) <= MAX_NAME_CHARACTERS or name.encode(errors="replace").decode() != name:
        raise UnderwayError(f"a name is valid text of 1 to {MAX_NAME_CHARACTERS} characters: check the spelling")
    if not yes and sys.stdin.isatty():
        typer.confirm(f"Erase all that is held of {name!r}? This cannot be undone", abort=True)
    run(erase_and_explain(storage, *transport, name, wait_s))


def _with_tokens(storage: Path | str, prefix: str, act: Callable[["Tokens"], Awaitable[None]]) -> None:
    from stream_app.store.private import reach
    from stream_app.store.tokens import Tokens

    async def main() -> None:
        async with reach(storage) as (redis, _):
            await act(Tokens(redis, prefix))

    run(main())


def _explain(enrolment: "Enrolment", url: str, app: str | None) -> None:
    for route, instructions in (enrolment.apps or {}).items():
        if app in (None, route):
            _instruct(instructions)
    print(f"Added {enrolment.name} ({enrolment.device or enrolment.role}). These secrets are not shown again.\n")
    print(f"  Token      {enrolment.token}")
    if enrolment.role in ("phone", "service"):
        print(f"  Own app    POST {url}/ingest/json with `Authorization: Bearer TOKEN`")
    if enrolment.sign_in_link:
        print(f"  Dashboard  {enrolment.sign_in_link}")
    if enrolment.apps and is_loopback(url):
        advice = "start `underway up --host 0.0.0.0` and add the user again, or give --public-url"
        print(f"\nA phone cannot reach {url}: {advice}.", file=sys.stderr)


def _instruct(instructions: "Instructions") -> None:
    import segno

    print(instructions.app)
    for setting, value in {"URL": instructions.url, **instructions.settings}.items():
        print(f"  {setting:26} {value}")
    if instructions.link:
        print(f"  {instructions.link_help}")
        # White on black, whatever the terminal's colours: not every scanner reads an inverted code.
        print("\033[97;40m" * sys.stdout.isatty(), end="")
        segno.make_qr(instructions.link, error="L").terminal(compact=True, border=2)
        print("\033[0m" * sys.stdout.isatty(), end="")
    print()
