"""One request to the console: who is asking, what they sent, and the ways to answer."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Generic, TypeVar
from urllib.parse import urlencode, urlsplit

from aiohttp import web

from remit.console import live, rendering, sessions
from remit.console.services import Services
from remit.errors import Invalid, RemitError, Unauthenticated
from remit.policy.people import Operator
from remit.store.seals import Seal
from remit.store.tokens import Caller

T = TypeVar("T")
PAGE_SIZE = 50
_NOTICE_COOKIE = "remit_notice"
_NOTICE_CHARACTERS = 500


@dataclass(frozen=True)
class Page(Generic[T]):
    """A stretch of a long list. `key` is the query parameter that holds its number."""

    rows: Sequence[T]
    number: int
    size: int
    total: int
    key: str


class Visit:
    def __init__(self, services: Services, request: web.Request) -> None:
        self.services = services
        self.store = services.store
        self.request = request
        self.caller: Caller | None = None
        self.form: dict[str, str] = {}
        self.refusal: RemitError | None = None
        """Why the form that was sent did not go through. Its page is then shown again, with what was typed."""
        # Browsers share cookies between the ports of a host, so each store has its own name.
        self.cookie_name = f"remit_session_{self.store.chain.key_id[:8]}"
        self.secret = request.cookies.get(self.cookie_name, "")

    @cached_property
    def operator(self) -> Operator:
        assert self.caller
        return self.services.identities.as_operator(self.caller)

    async def identify(self) -> bool:
        """Whether the cookie stands for an operator. Until a commit is active, their token is all there is to go by."""
        reconciler = self.services.reconciler
        caller = await self.store.read(lambda db: sessions.holder(db, "session", self.secret))
        if caller and reconciler.current:
            if self.request.method == "POST":  # Another replica may have activated a commit that changes their role.
                await reconciler.require_current()
            try:
                self.operator = self.services.identities.as_operator(caller)
            except Unauthenticated:
                return False
        self.caller = caller
        return caller is not None

    @cached_property
    def _came_by_public_url(self) -> bool:
        proxied = any(name in self.request.headers for name in ("Forwarded", "X-Forwarded-For", "X-Forwarded-Proto"))
        return proxied or self.request.host == urlsplit(self.services.public_url).netloc

    @cached_property
    def root(self) -> str:
        """What a proxy puts before the console's paths."""
        return urlsplit(self.services.public_url).path if self._came_by_public_url else ""

    def query(self, name: str) -> str:
        return self.request.query.get(name, "")

    def field(self, name: str) -> str:
        return self.form.get(name, "")

    def shown(self, name: str) -> str:
        """The field by which a form says what it displayed. Scripts may leave that out; a page may not."""
        if not self.field(name):
            raise Invalid("the form does not say what it showed; load the page again")
        return self.field(name)

    def number(self, name: str, default: int = 0) -> int:
        text = self.field(name) or self.query(name) or str(default)
        if not re.fullmatch(r"[0-9]{1,19}", text) or int(text) >= 2**63:
            raise Invalid(f"{name} must be a whole number, not {text[:40]!r}")
        return int(text)

    def paged(self, rows: Sequence[T], key: str = "page", size: int = PAGE_SIZE) -> Page[T]:
        number = max(1, min(self.number(key, 1), -(-len(rows) // size)))
        return Page(rows[(number - 1) * size : number * size], number, size, len(rows), key)

    def here(self, **changes: object) -> str:
        """This page's address, with these query parameters changed or, if empty, dropped."""
        query = urlencode({name: value for name, value in (dict(self.request.query) | changes).items() if value})
        return self.root + self.request.rel_url.raw_path + (f"?{query}" if query else "")

    async def render(self, template: str, /, **values: Any) -> web.Response:
        viewer = self.operator if self.caller and self.services.reconciler.current else None
        frame = {
            "visit": self,
            "root": self.root,
            "viewer": viewer,
            "section": self.request.path.split("/")[1] or "inbox",
            "form_key": sessions.form_key(self.secret),
            "notice": self._notice(),
            "pulse": values.get("pulse") or (viewer and await self.store.read(lambda db: live.pulse(db, viewer))),
        }
        # On a thread, so that a long page holds up no agent's call.
        text = await asyncio.to_thread(rendering.render, template, frame | values)
        status = self.refusal.http_status if self.refusal else 200
        response = web.Response(text=text, status=status, content_type="text/html")
        if _NOTICE_COOKIE in self.request.cookies:
            response.del_cookie(_NOTICE_COOKIE, path=self.root or "/")
        return response

    def go_to(self, path: str = "", notice: str = "") -> web.Response:
        """Redirect, by default to this same page. The notice is sealed, so nobody else can put words in it."""
        response = web.Response(status=303, headers={"Location": self.root + path if path else self.here()})
        if notice:
            sealed = Seal(self.store.chain, "notice").close_as_text(notice[:_NOTICE_CHARACTERS])
            self.set_cookie(response, _NOTICE_COOKIE, sealed, 60)
        return response

    def _notice(self) -> str:
        return Seal(self.store.chain, "notice").open_text(self.request.cookies.get(_NOTICE_COOKIE, "")) or ""

    def set_cookie(self, response: web.Response, name: str, value: str, seconds: float) -> None:
        outside = self.request.headers.get("Origin") or (self.services.public_url if self._came_by_public_url else "")
        secure = self.request.secure or outside.startswith("https:")
        # Lax, because a link in a chat message must find its reader signed in.
        response.set_cookie(
            name, value, max_age=int(seconds), path=self.root or "/", httponly=True, samesite="Lax", secure=secure
        )


Handler = Callable[..., Awaitable[web.StreamResponse]]
H = TypeVar("H", bound=Handler)


@dataclass(frozen=True)
class Place:
    """A page, and the forms on it. Each form posts to the page's own address and names itself in the field `do`."""

    pattern: re.Pattern[str]
    show: Handler
    public: bool
    forms: dict[str, Handler]

    def form(self, name: str) -> Callable[[H], H]:
        def register(handler: H) -> H:
            self.forms[name] = handler
            return handler

        return register


PLACES: list[Place] = []


def page(path: str, *, public: bool = False) -> Callable[[Handler], Place]:
    """Serve the function. It gets the visit, then one argument for each `*` in the path."""

    def register(show: Handler) -> Place:
        PLACES.append(Place(re.compile(path.replace("*", "([^/]+)") + "/?"), show, public, {}))
        return PLACES[-1]

    return register
