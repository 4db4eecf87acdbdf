"""A server's process, as a transport for the SDK's client.

The SDK's own transport lets a child outlive a killed parent, reads lines of any length, and passes stderr on as it is.
"""

import asyncio
import contextlib
import logging
import re
import socket
from collections.abc import AsyncIterator, Callable
from typing import Any

import anyio
import mcp_types as types
from mcp.client.stdio import get_default_environment
from mcp.shared.message import SessionMessage

from remit import warden
from remit.jsontext import without_half_characters
from remit.limits import LIMITS
from remit.secrets.redaction import Redactor
from remit.targets.mcp.attempts import ATTEMPT, Attempt

log = logging.getLogger(__name__)

_CHUNK_BYTES = 2**16
_ID_AT_START = re.compile(rb'\s*\{\s*(?:"jsonrpc"\s*:\s*"2.0"\s*,\s*)?"id"\s*:\s*(\d+)')
_ID_AT_END = re.compile(rb'"id"\s*:\s*(\d+)\s*(?:,\s*"jsonrpc"\s*:\s*"2.0"\s*)?\}\s*$')
_ENDS_BYTES = 100
_STOP_SECONDS = 5


class Process:
    """One run of a command. It is the write stream that the SDK sends to."""

    def __init__(
        self, name: str, command: list[str], env: dict[str, str], redactor: Redactor, on_end: Callable[[], None]
    ) -> None:
        self.ending = ""
        """Once it has ended: why, and the last that it wrote to stderr."""
        self._name = name
        self._order = warden.order(command, get_default_environment() | env)
        self._line_starts = [
            value[: found.end()].encode() for value in env.values() for found in re.finditer("\n", value)
        ]
        self._redactor = redactor
        self._on_end = on_end
        self._last_words = ""
        self._ended = False
        self._waiting: dict[Any, Attempt] = {}

    @contextlib.asynccontextmanager
    async def streams(self) -> AsyncIterator[tuple[Any, Any]]:
        ours, theirs = socket.socketpair()
        with ours, theirs:
            pipe = asyncio.subprocess.PIPE
            self._warden = await asyncio.create_subprocess_exec(
                *warden.COMMAND,
                str(theirs.fileno()),
                **dict.fromkeys(("stdin", "stdout", "stderr"), pipe),  # type: ignore[arg-type]
                env={},
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )
            theirs.close()
            reasons, lifeline = await asyncio.open_unix_connection(sock=ours.dup())
        lifeline.write(self._order)
        self._incoming, received = anyio.create_memory_object_stream[SessionMessage | Exception]()
        reading, logging_stderr = asyncio.create_task(self._read()), asyncio.create_task(self._log_stderr())
        try:
            yield received, self
        finally:
            self._ended = True
            received.close()
            assert self._warden.stdin
            self._warden.stdin.transport.abort()
            with contextlib.closing(lifeline), anyio.move_on_after(_STOP_SECONDS, shield=True):
                with contextlib.suppress(OSError, RuntimeError):
                    lifeline.write_eof()
                    self.ending = self._redactor.scrub_text(warden.read_ending(await reasons.read())[1])
                await asyncio.wait([reading, logging_stderr, asyncio.create_task(self._warden.wait())])
            reading.cancel()
            logging_stderr.cancel()
            self.ending += f"; it last wrote: {self._last_words}" if self._last_words else ""

    @property
    def ended(self) -> bool:
        return self._ended

    async def send(self, item: SessionMessage, /) -> None:
        stdin, message = self._warden.stdin, item.message
        if self._ended or stdin is None or stdin.is_closing():
            raise anyio.BrokenResourceError
        line = message.model_dump_json(by_alias=True, exclude_unset=True).encode() + b"\n"
        if isinstance(message, types.JSONRPCRequest) and (attempt := ATTEMPT.get()):
            self._waiting = {key: other for key, other in self._waiting.items() if not other.given_up}
            self._waiting[message.id], attempt.sent = attempt, True
        try:
            stdin.write(line)
            if isinstance(message, types.JSONRPCRequest):
                await stdin.drain()
        except (OSError, RuntimeError):
            raise anyio.BrokenResourceError from None

    async def aclose(self) -> None:
        """The pipes close with `streams`."""

    async def __aenter__(self) -> "Process":
        return self

    async def __aexit__(self, *_: object) -> None:
        pass

    async def _read(self) -> None:
        assert self._warden.stdout
        line, too_long = bytearray(), False
        with self._incoming:
            while chunk := await self._warden.stdout.read(_CHUNK_BYTES):
                for piece in re.findall(rb"[^\n]*\n|[^\n]+", chunk):
                    line += piece
                    if len(line) > LIMITS.response_bytes:
                        too_long, line = True, line[:_ENDS_BYTES] + line[-_ENDS_BYTES:]
                    if piece.endswith(b"\n"):
                        if message := self._parse(line, too_long):
                            with contextlib.suppress(anyio.BrokenResourceError):
                                await self._incoming.send(SessionMessage(message))
                        line, too_long = bytearray(), False
            self._ended = True
        self._on_end()

    def _parse(self, line: bytearray, too_long: bool) -> types.JSONRPCMessage | None:
        """The message. For an answer that cannot be read, an error that ends its request. None for stray output."""
        if b"{" not in line:
            return None
        if not too_long:
            with contextlib.suppress(ValueError):
                text = without_half_characters(bytes(line)).decode(errors="replace")
                message = types.jsonrpc_message_adapter.validate_json(text, by_name=False)
                if isinstance(message, types.JSONRPCResponse | types.JSONRPCError):
                    self._waiting.pop(message.id, None)
                return message
        found = _ID_AT_START.match(line) or _ID_AT_END.search(line[-_ENDS_BYTES:])
        if not found or len(found[1]) > 18 or (attempt := self._waiting.get(int(found[1]))) is None:
            return None
        if not too_long and b'"jsonrpc"' not in line:
            return None
        attempt.too_large = too_long
        error = types.ErrorData(code=types.PARSE_ERROR, message="the answer cannot be read")
        return types.JSONRPCError(jsonrpc="2.0", id=int(found[1]), error=error)

    async def _log_stderr(self) -> None:
        """Log whole lines, and hold them back while they end in the start of a secret that has several."""
        assert self._warden.stderr
        text, skipping = b"", False
        while chunk := await self._warden.stderr.read(_CHUNK_BYTES):
            if skipping:
                _, line_end, chunk = chunk.partition(b"\n")
                skipping = not line_end
            lines, line_end, rest = (text := text + chunk).rpartition(b"\n")
            if line_end and not (lines + line_end).endswith(tuple(self._line_starts)):
                self._log(lines)
                text = rest
            if len(text) > 4 * _CHUNK_BYTES:
                text, skipping = b"[a very long line is left out]\n", True
            await asyncio.sleep(0.01)  # A chatty server must not take the event loop over.
        self._log(text)

    def _log(self, text: bytes) -> None:
        lines = list(filter(str.strip, self._redactor.scrub_bytes(text).decode(errors="replace").splitlines()))
        if len(lines) > 40:
            lines[20:-20] = [f"[{len(lines) - 40:,} lines are left out]"]
        for line in lines:
            log.info("%s: %s", self._name, line[:1000])
            self._last_words = line[:300]
