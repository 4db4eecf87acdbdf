"""One connection to a server through the SDK, in whichever protocol era the server speaks."""

import asyncio
import contextlib
import logging
from collections.abc import AsyncIterator, Callable
from functools import partial
from typing import Any

import mcp_types as types
from mcp import Client, MCPError
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import ConnectionClosedError
from mcp_types.version import MODERN_PROTOCOL_VERSIONS
from pydantic import TypeAdapter

from remit import __version__
from remit.config.snapshot import System
from remit.limits import LIMITS
from remit.targets.credentials import Credentials, Unusable
from remit.targets.mcp.attempts import ATTEMPT, Attempt, Trouble
from remit.targets.mcp.leniency import WHOLE, Leniency
from remit.targets.mcp.stdio import Process
from remit.targets.mcp.streamable import WatchedClient

# The SDK logs what servers send, unredacted. Whatever matters reaches Remit as an exception.
for _name in ("mcp", "client"):
    logging.getLogger(_name).setLevel(logging.CRITICAL + 1)

_AS_IT_CAME: Any = TypeAdapter(dict[str, Any])
_RELISTEN_SECONDS = 5


class Refusal(Exception):
    """The server answered a request with an error. The message is not yet redacted."""

    def __init__(self, error: MCPError) -> None:
        super().__init__(error.message)
        self.about_the_call = error.code in (types.INVALID_PARAMS, types.INTERNAL_ERROR)


class Session:
    def __init__(self, client: Client, process: Process | None, leniency: Leniency) -> None:
        self.calls = 0
        self._leniency = leniency
        self._client = client
        self._process = process

    @property
    def ended(self) -> bool:
        return self._process is not None and self._process.ended

    async def list_tools(self) -> list[dict[str, Any]]:
        """A tool that does not fit the protocol has only its `name` and its `fault`."""
        self._leniency.unfit.clear()
        tools = await self._fitting_tools()
        return [{"name": name, "fault": fault} for name, fault in self._leniency.unfit.items()] + tools

    async def _fitting_tools(self) -> list[dict[str, Any]]:
        tools: list[dict[str, Any]] = []
        cursors: list[str | None] = [None]
        while True:
            page = await self._client.list_tools(cursor=cursors[-1])
            tools += [tool.model_dump(by_alias=True, mode="json", exclude_none=True) for tool in page.tools]
            if page.next_cursor is None:
                return tools
            if max(len(tools), len(cursors)) > LIMITS.mcp_tools:
                raise Trouble(f"it lists too many tools; {LIMITS.describe('mcp_tools')}")
            if page.next_cursor == cursors[-1] or (page.next_cursor == "" and not page.tools):
                return tools  # Some servers end a listing this way.
            cursors.append(page.next_cursor)

    async def call(self, tool: str, arguments: dict[str, Any], attempt: Attempt) -> dict[str, Any]:
        """The tool's result. `Trouble` means that no answer could be read.

        This goes below the SDK's `call_tool`, which repeats calls by itself and drops fields that it does not know.
        """
        request = types.CallToolRequest(params=types.CallToolRequestParams(name=tool, arguments=arguments))
        self.calls += 1
        watching = ATTEMPT.set(attempt)
        try:
            return dict((await self._client.session.send_request(request, _AS_IT_CAME))[WHOLE])
        except MCPError as error:
            if _is_unanswered(error, attempt):
                raise Trouble(
                    attempt.trouble or ("its process ended" if self.ended else "no answer could be read")
                ) from None
            raise Refusal(error) from None
        finally:
            attempt.given_up = True
            ATTEMPT.reset(watching)
            self.calls -= 1

    async def listen(self, on_change: Callable[[], None]) -> None:
        """In the newer era, changes come only on request."""
        tools = self._client.server_capabilities.tools
        pause = _RELISTEN_SECONDS
        while self._client.protocol_version in MODERN_PROTOCOL_VERSIONS and tools and tools.list_changed:
            with contextlib.suppress(Exception):
                async with self._client.listen(tools_list_changed=True) as changes:
                    on_change()  # The tools may have changed before it listened.
                    async for _ in changes:
                        pause = _RELISTEN_SECONDS
                        on_change()
            await asyncio.sleep(pause)
            pause = min(pause * 2, LIMITS.mcp_relist_seconds)


def _is_unanswered(error: MCPError, attempt: Attempt) -> bool:
    """The SDK reports a missing or unreadable answer as an error too."""
    if isinstance(error, ConnectionClosedError) or attempt.too_large:
        return True
    made_up = error.code in (types.PARSE_ERROR, types.INVALID_REQUEST) or error.message.startswith("SSE stream")
    return made_up and attempt.http_status < 300


@contextlib.asynccontextmanager
async def connect(
    system: System, env: dict[str, str], credentials: Credentials, on_change: Callable[[], None]
) -> AsyncIterator[Session]:
    """`on_change` hears that the tools may differ now, or that the server is gone. Every failure is a `Trouble`."""

    async def on_message(message: object) -> None:
        if isinstance(message, types.ToolListChangedNotification):
            on_change()

    process, upkeep, leniency = None, Attempt(LIMITS.mcp_start_seconds), Leniency()
    ATTEMPT.set(upkeep)
    remit = types.Implementation(name="remit", version=__version__)
    client_of = partial(Client, client_info=remit, message_handler=on_message, cache=None, middleware=[leniency])
    try:
        async with contextlib.AsyncExitStack() as stack:
            if command := system.spec.command:
                start = partial(Process, system.name, command, env, credentials.redactor, on_change)
                # The handshake comes first, since many programs exit or hang on any other first message.
                try:
                    client = await stack.enter_async_context(client_of((process := start()).streams(), mode="legacy"))
                except Exception as error:
                    if not isinstance(said := _first(error), MCPError) or isinstance(said, ConnectionClosedError):
                        raise
                    client = await stack.enter_async_context(client_of((process := start()).streams()))
            else:
                transport = streamable_http_client(
                    system.destination,
                    http_client=await stack.enter_async_context(
                        await asyncio.to_thread(WatchedClient, system, credentials)
                    ),
                    max_sse_event_size=2 * LIMITS.response_bytes,
                    keep_open_on_network_error=True,
                )
                client = await stack.enter_async_context(client_of(transport))
            yield Session(client, process, leniency)
    except Exception as error:
        cause = credentials.redactor.scrub_text(_explain(_first(error), upkeep, process))[:1000]
        raise Trouble(cause, upkeep.http_status if upkeep.http_status >= 400 else 0) from None


def _first(error: BaseException) -> BaseException:
    return _first(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error


def _explain(error: BaseException, attempt: Attempt, process: Process | None) -> str:
    if isinstance(error, Trouble | Unusable):
        return str(error)
    if attempt.too_large:
        return f"its list of tools is too large; {LIMITS.describe('response_bytes')}"
    if process and isinstance(error, ConnectionClosedError):
        return process.ending or "its process ended"
    if attempt.trouble:
        return attempt.trouble
    if attempt.http_status >= 400:
        return f"it answered {attempt.http_status}"
    if isinstance(error, MCPError) and error.code != types.PARSE_ERROR:
        return error.message
    # A parser's message quotes pieces of the input, and a piece of a secret cannot be redacted.
    return f"it does not answer as an MCP server does ({type(error).__name__})"
