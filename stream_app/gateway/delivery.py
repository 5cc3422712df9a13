"""One request's items as messages for the topics. This is where a token is held to its own user."""

import json
import time
from collections import defaultdict
from collections.abc import Iterator

import msgspec

from stream_app.gateway.clocks import repaired, seconds
from stream_app.gateway.protocol import Item, Post, Refusal
from stream_app.store.tokens import Principal
from stream_app.wire import MAX_MESSAGE_BYTES, MAX_NAME_CHARACTERS, End, Fix, Message, Rejected, encode
from stream_app.worker.decoding import rejection_message


class Delivery:
    """`messages` to publish, how many items were `accepted`, and the `refusals` by their item's position."""

    def __init__(self, sender: Principal, token: str, post: Post, items: list[Item], *, from_app: bool) -> None:
        self._sender, self._token, self._post, self._from_app = sender, token, post, from_app
        self._owner = sender.name if sender.role == "phone" else post.query.get("user")
        self.refusals: dict[int, Refusal] = {}
        users: dict[str, list[Fix | End]] = defaultdict(list)
        names: dict[tuple[str | None, str | None], tuple[str, str] | Refusal] = {}
        arrival_s = time.time()
        for index, item in enumerate(items):
            if isinstance(item, Refusal):
                self.refusals[index] = item
                continue
            track = names.get(claim := (item.user, item.device)) or names.setdefault(claim, self._track(*claim))
            if isinstance(track, Refusal):
                self.refusals[index] = Refusal(track.reason, track.detail, item, item.user)
                continue
            user, item.device = track
            item.user = user
            users[user].append(repaired(item, arrival_s) if from_app and isinstance(item, Fix) else item)
        self.accepted = len(items) - len(self.refusals)
        self.messages = [message for user, own in users.items() for message in _packed(user, _by_time(own))]
        if self.refusals:
            self.messages += dict.fromkeys(map(self._rejection, self.refusals.values()))

    def _track(self, claimed: str | None, device: str | None) -> tuple[str, str] | Refusal:
        """An app's idea of the user is whatever was typed into it, so there the token decides in silence."""
        user = self._owner or claimed
        device = self._post.query.get("device") or (device != self._token and device) or self._sender.device
        if claimed not in (None, user) and not self._from_app:
            return Refusal("wrong_user", "this request may carry only its own user's fixes")
        if not user:
            return Refusal("invalid_field", "no user: with a service's token, give `user` in the fix or in the query")
        if not (_is_name(user) and _is_name(device)):
            return Refusal("invalid_field", f"a name must be valid text of at most {MAX_NAME_CHARACTERS} characters")
        return user, device

    def _rejection(self, refusal: Refusal) -> Message:
        user = self._owner or refusal.user
        return rejection_message(
            Rejected(
                reason=refusal.reason,
                detail=refusal.detail[:300].encode(errors="replace").decode().replace(self._token, "TOKEN"),
                partition=None,
                offset=None,
                key=user if user and _is_name(user) else None,
                payload=self._payload(refusal),
            )
        )

    def _payload(self, refusal: Refusal) -> str | None:
        """Messages that are not fixes are not quoted: OwnTracks sends its settings, secrets and all."""
        if refusal.reason in ("not_a_fix", "too_large"):
            return None
        if refusal.content is None:
            text = self._post.body.decode(errors="backslashreplace")
        else:
            text = json.dumps(refusal.content, default=msgspec.to_builtins)
        return text.replace(self._token, "TOKEN")


def _is_name(text: str) -> bool:
    return len(text) <= MAX_NAME_CHARACTERS and text.encode(errors="replace").decode() == text


def _by_time(items: list[Fix | End]) -> list[Fix | End]:
    """A batch can be out of order by more than the engine's window. The sort is stable."""
    return sorted(items, key=seconds) if len(items) > 1 else items


def _packed(user: str, items: list[Fix | End]) -> Iterator[Message]:
    value = encode(items if len(items) > 1 else items[0])
    if len(value) <= MAX_MESSAGE_BYTES:
        yield Message("fixes", user.encode(), value)
    else:
        size = -(-len(items) // (len(value) // MAX_MESSAGE_BYTES + 1))
        for start in range(0, len(items), size):
            yield from _packed(user, items[start : start + size])
