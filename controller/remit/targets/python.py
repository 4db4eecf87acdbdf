"""Running an installed plugin: its time limit, its failures, and the redaction and shaping of its result."""

import asyncio
import copy
import inspect
import logging
import traceback
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import orjson

from remit.config.snapshot import Action, System
from remit.limits import LIMITS
from remit.targets.credentials import Credentials, Unusable, trusting
from remit.targets.installed import Call, Failed, NotSent, Plugin
from remit.targets.results import as_json, shape, too_large
from remit.targets.target import Answer, Target, cut_off, not_reached

log = logging.getLogger(__name__)

_THREADS = 8


class PythonTarget(Target):
    def __init__(self, system: System, plugin: Plugin, secrets: dict[str, str], credentials: Credentials) -> None:
        self._system = system
        self._plugin = plugin
        self._secrets = secrets
        self._credentials = credentials
        self._tls = trusting(system.ca)
        # Threads of its own, so that a system that hangs holds up no other.
        self._threads = ThreadPoolExecutor(_THREADS, thread_name_prefix=f"plugin-{system.name}")

    async def send(self, action: Action, params: dict[str, Any], prepared: Any) -> Answer:
        seconds, name = action.operation.spec.timeout, self._system.name
        deadline, queued = asyncio.timeout(None), None
        try:
            call = await self._call_for(action, params)
            async with deadline:
                deadline.reschedule(asyncio.get_running_loop().time() + seconds)
                if inspect.iscoroutinefunction(self._plugin.perform):
                    value = await self._plugin.perform(call)
                else:
                    queued = self._threads.submit(self._plugin.perform, call)
                    value = await asyncio.wrap_future(queued)
            body = orjson.dumps(value)
        except (NotSent, Unusable) as error:
            return not_reached(f"Nothing was sent to {name}: {self._scrub(error)}")
        except Failed as error:
            return Answer("failed", f"{name} reported an error: {self._scrub(error)}")
        except (Exception, SystemExit) as error:
            return self._late(action, queued) if deadline.expired() else self._broken(action, error)
        if len(body) > LIMITS.response_bytes:
            return too_large(action, succeeded=True)
        return shape(action, params, *as_json(body, "application/json", self._credentials.redactor), succeeded=True)

    async def _call_for(self, action: Action, params: dict[str, Any]) -> Call:
        system, secrets = self._system, dict(self._secrets)
        if system.plugin.auth.type == "oauth2":
            secrets = {"access_token": (await self._credentials.current()).derived[0]}
        where = system.spec.url or "", system.options
        timeout = action.operation.spec.timeout
        return Call(action.operation.name, copy.deepcopy(params), *where, secrets, timeout, self._tls, bool(system.ca))

    def _late(self, action: Action, queued: "Future[Any] | None") -> Answer:
        seconds = action.operation.spec.timeout
        if queued and queued.cancel():
            return not_reached(
                f"Nothing was sent to {self._system.name}: earlier calls kept it busy for {seconds:g} s."
            )
        return cut_off(action, f"no answer came within {seconds:g} s")

    def _broken(self, action: Action, error: BaseException) -> Answer:
        trace = self._credentials.redactor.scrub_text("".join(traceback.format_tb(error.__traceback__)[-1:]))
        # An exception's own text may hold a secret in a form that redaction does not know.
        log.warning("%s broke off with %s at %s", action.name, type(error).__name__, " ".join(trace.split()))
        return cut_off(action, f"its plugin broke off ({type(error).__name__})")

    def _scrub(self, error: Exception) -> str:
        return self._credentials.redactor.scrub_text(str(error))[:2000]

    async def test_connection(self) -> Answer:
        return Answer("ok", "The plugin is loaded and has its secrets. Only a `probe` in it can reach the system.")

    async def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        await self._credentials.close()
