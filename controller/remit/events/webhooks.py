"""Signed deliveries. One is acknowledged only once its wake-ups are stored, and an unsigned one writes nothing."""

import asyncio
import contextlib
import json
import time
from collections.abc import Callable
from typing import Any
from urllib.parse import parse_qsl

import orjson

from remit.config.fields import OWN_SYSTEM
from remit.config.plugins import Webhook
from remit.config.snapshot import Config, System
from remit.errors import NotFound, RemitError, Unauthenticated, Unavailable
from remit.events import deliveries, intake, matching, signatures
from remit.events.running import Current, Running
from remit.events.signatures import Headers
from remit.jsontext import check_depth, fits_64_bits, without_half_characters
from remit.secrets.redaction import Redactor
from remit.store.store import Store
from remit.store.transaction import EVENT, Transaction
from remit.targets.connecting import Targets
from remit.targets.credentials import Unusable
from remit.text import format_time

# These senders sign each retry afresh, and may change other fields of the body.
_ID_FIELDS = {"slack": "event_id", "stripe": "id"}
_PROBLEMS_KEPT = 20


class Webhooks:
    def __init__(self, store: Store, current: Current, poke: Callable[[], None]) -> None:
        self.last_refusals: dict[str, dict[str, str]] = {}
        """By system, the `time` and `reason` of this process's last refusal: a hint while setting up."""
        self._store = store
        self._current = current
        self._poke = poke
        self._keys: dict[str, tuple[Targets, str]] = {}
        self._decrypting = asyncio.Lock()

    async def receive(self, name: str, headers: Headers, data: bytes) -> dict[str, Any]:
        """The answer to the sender."""
        running = self._current()
        system, webhook = _hook_of(running.config, name, headers)
        try:
            key = await self._key(running, name)
            signed_id = signatures.verify(webhook, key, headers, data, time.time())
            if not system.spec.enabled:
                raise Unavailable(f"the system {name} is disabled; set `enabled: true` in systems/{name}.yaml")
        except RemitError as error:
            self.last_refusals[name] = {"time": format_time(time.time()), "reason": str(error)}
            raise
        self.last_refusals.pop(name, None)
        if name == OWN_SYSTEM:
            self._poke()
            return await self._store.write(lambda tx: _keep(tx, running, name, "", [], []))

        def interpret() -> tuple[Any, str, intake.Addressed, list[str]]:
            redactor = running.targets.redactor
            body = redactor.scrub_value(_parse(data, headers.get("content-type", "")))
            own_id = body.get(_ID_FIELDS.get(webhook.signature)) if isinstance(body, dict) else None
            content = matching.digest(ascii(signed_id or own_id) if signed_id or own_id else data)
            if webhook.signature == "slack" and isinstance(body, dict) and body.get("type") == "url_verification":
                return body.get("challenge"), content, [], []
            return None, content, *_address(running.config, system, body, _shown(headers, redactor), content)

        challenge, content, addressed, problems = await asyncio.to_thread(interpret)
        answer = await self._store.write(lambda tx: _keep(tx, running, name, content, addressed, problems))
        return answer if challenge is None else {"challenge": challenge}

    async def _key(self, running: Running, name: str) -> str:
        targets = running.targets
        if name in self._keys and self._keys[name][0] is targets:
            return self._keys[name][1]
        remedy = f"deposit one with `remit secret set {name} webhook`"
        if f"{name}/webhook" not in running.config.secrets:
            raise Unauthenticated(f"{name} has no webhook key, so it takes no deliveries; {remedy}")
        async with self._decrypting:  # Anybody can get this far, and decrypting may start a program.
            try:
                key = await asyncio.to_thread(targets.vault.secret, name, "webhook", ())
            except Unusable:
                raise Unavailable(f"the webhook key of {name} cannot be decrypted; {remedy}") from None
        if not key.strip():
            raise Unauthenticated(f"the webhook key of {name} is empty; {remedy}")
        self._keys[name] = targets, key
        return key


def _hook_of(config: Config, name: str, headers: Headers) -> tuple[System, Webhook]:
    system = config.systems.get(name)
    if system and name == OWN_SYSTEM:
        if "x-gitea-signature" in headers:
            return system, Webhook(signature="gitea")
        return system, Webhook(signature="gitlab" if {"x-gitlab-token", "webhook-id"} & {*headers} else "github")
    if system is None or system.plugin.webhook is None:
        raise NotFound(f"no system {name[:64]!r} takes webhooks; `remit connect SYSTEM` prints the address")
    return system, system.plugin.webhook


def _parse(data: bytes, content_type: str) -> Any:
    """JSON, a form, JSON in a form's `payload` (GitHub's default), or else text."""
    text = data.decode("utf-8-sig", "replace")
    if content_type.startswith("application/x-www-form-urlencoded") and not text.lstrip().startswith(("{", "[")):
        form = dict(parse_qsl(text, keep_blank_values=True))
        if "payload" not in form:
            return form
        text = form["payload"]
    body: Any = text
    with contextlib.suppress(ValueError, RecursionError):
        # Python's own encoder writes NaN, and templates put line breaks into strings. Neither may lose the event.
        lenient = json.loads(without_half_characters(text.encode()), strict=False, parse_int=_number)
        check_depth(lenient)
        body = orjson.loads(orjson.dumps(lenient))
    return body


def _number(digits: str) -> int | float:
    return whole if fits_64_bits(whole := int(digits)) else float(digits)


def _shown(headers: Headers, redactor: Redactor) -> dict[str, str]:
    return {
        name: redactor.scrub_text(value.encode(errors="replace").decode())
        for name, value in headers.items()
        if name not in ("authorization", "proxy-authorization", "cookie")
    }


def _address(
    config: Config, system: System, body: Any, headers: Headers, content: str
) -> tuple[intake.Addressed, list[str]]:
    problems: list[str] = []
    addressed = [
        (event, matching.woken_by(event, matching.listeners(config, event.name), problems))
        for name, entry in system.plugin.events.items()
        if entry.poll is None and (event := matching.recognise(system, name, body, headers, content, problems))
    ]
    return addressed, problems[:_PROBLEMS_KEPT]


def _keep(
    tx: Transaction, running: Running, system: str, content: str, addressed: intake.Addressed, problems: list[str]
) -> dict[str, Any]:
    # Headers are not signed, so content that has woken somebody is spent, whatever headers come with it next.
    source, woke = f"webhook:{system}", []
    wanted = any(agents for _, agents in addressed)
    if wanted and intake.unseen(tx.db, source, [content]):
        intake.mark_seen(tx, source, [content])
        woke = intake.wake(tx, running.commit, addressed)
    status = "accepted" if woke or system == OWN_SYSTEM else "duplicate" if wanted else "ignored"
    events = [event.name for event, _ in addressed]
    detail: dict[str, Any] = {"events": events, "woke": sorted(set(woke)), "problems": problems}
    deliveries.note(tx, running.config, system, detail)
    tx.record(EVENT, OWN_SYSTEM, "webhook", status, system=system, **detail)
    return {"status": status, "events": events, "wakeups": len(woke)}
