"""Who may reach a page, and what a page may do."""

import ipaddress
import os
import re
import secrets
import socket
from dataclasses import dataclass, field
from urllib.parse import urlencode

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from segment_marker.errors import TeleopError

TOKEN_VARIABLE = "TELEOP_TOKEN"
MAX_BODY_BYTES = 256 * 1024
MAX_MESSAGE_BYTES = 64 * 1024

_TOKEN = re.compile(r"[A-Za-z0-9_-]{16,256}")
_HOST = re.compile(r"(?:\[(?P<v6>[0-9a-f:.]+)\]|(?P<name>[a-z0-9._-]+))(?::\d{1,5})?")
_COOKIE_S = 30 * 24 * 3600
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob: data:; "
    "media-src 'self' blob:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; connect-src 'self'"
)
_HEADERS = {
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


def is_loopback(host: str) -> bool:
    address = _address(host)
    return address.is_loopback if address else host.lower() == "localhost"


@dataclass(frozen=True)
class Access:
    """Where to listen. Beyond loopback there is always a token."""

    host: str = "127.0.0.1"
    port: int | None = None
    """None is the page's usual port or the next free one; 0 is any free one."""
    token: str | None = field(default=None, repr=False)
    """By default from $TELEOP_TOKEN, since other users can read a command line."""

    def __post_init__(self) -> None:
        if not (_address(self.host) or re.fullmatch(r"[A-Za-z0-9._-]{1,253}", self.host)):
            raise TeleopError(f"{self.host[:80]!r} is not an address or a host name")
        if self.port is not None and not 0 <= self.port <= 65535:
            raise TeleopError(f"port {self.port} should be from 0 to 65535")
        token = self.token or os.environ.get(TOKEN_VARIABLE) or None
        if token and not _TOKEN.fullmatch(token):
            raise TeleopError(
                f"the token (${TOKEN_VARIABLE}) should be 16 to 256 letters, digits, '-' and '_'"
            )
        if not token and not is_loopback(self.host):
            token = secrets.token_urlsafe(24)
        object.__setattr__(self, "token", token)

    def url(self, port: int) -> str:
        address = _address(self.host)
        if address and address.is_unspecified:
            host = socket.gethostname()
        else:
            host = f"[{self.host}]" if ":" in self.host else self.host
        return f"http://{host}:{port}/" + (f"?token={self.token}" if self.token else "")

    def answers_to(self, host_header: str) -> bool:
        """Another name means that a foreign page has pointed its DNS here.

        The port is free, so that an SSH tunnel works.
        """
        if not (match := _HOST.fullmatch(host_header.lower())):
            return False
        name = match["v6"] or match["name"]
        if is_loopback(name) or is_loopback(self.host):
            return is_loopback(name)
        machine = socket.gethostname().lower().partition(".")[0]
        return bool(_address(name)) or self.host.lower() == name or name.split(".")[0] == machine

    def accepts(self, token: str) -> bool:
        return secrets.compare_digest(token.encode(errors="replace"), (self.token or "").encode())


class Guard:
    """ASGI middleware that every request and WebSocket passes before any route sees it."""

    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app, self._access = app, access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        request = HTTPConnection(scope)
        host = request.headers.get("host", "")
        known = self._access.answers_to(host)
        answer = self._intercept(request, host) if known else _refuse(403, "unknown Host")
        if answer and scope["type"] == "websocket":
            return await send({"type": "websocket.close", "code": 1008})

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(_HEADERS)
                # Older Safari does not count ws: as 'self'.
                headers["Content-Security-Policy"] = _POLICY + (f" ws://{host}" if known else "")
                headers.setdefault("Cache-Control", "no-cache")
            await send(message)

        await (answer or self._app)(scope, receive, send_with_headers)

    def _intercept(self, request: HTTPConnection, host: str) -> Response | None:
        headers = request.headers
        opens_page = request.scope.get("method") == "GET" and request.scope["path"] == "/"
        # Browsers name the origin of every POST and WebSocket. Another port is another origin.
        own = (f"http://{host}", f"https://{host}")
        if headers.get("origin", own[0]) not in own:
            return _refuse(403, "requests from other pages are refused")
        foreign = headers.get("sec-fetch-site") in ("cross-site", "same-site")
        if foreign and not (opens_page and headers.get("sec-fetch-dest") == "document"):
            return _refuse(403, "requests from other pages are refused")
        if self._access.token and (answer := self._ask_for_token(request, opens_page)):
            return answer
        if "transfer-encoding" in headers:
            return _refuse(411, "a request must state its Content-Length")
        length = headers.get("content-length", "0")
        if not re.fullmatch(r"[0-9]{1,12}", length) or int(length) > MAX_BODY_BYTES:
            return _refuse(413, f"a request may hold {MAX_BODY_BYTES // 1024} KiB at most")
        return None

    def _ask_for_token(self, request: HTTPConnection, opens_page: bool) -> Response | None:
        # Cookies ignore ports, so the console's and the review room's need different names.
        cookie = f"teleop_{(request.scope.get('server') or ('', 0))[1]}"
        query = request.query_params
        if opens_page and self._access.accepts(query.get("token", "")):
            rest = urlencode([pair for pair in query.multi_items() if pair[0] != "token"])
            answer = RedirectResponse("/" + (rest and f"?{rest}"), 303)
            answer.set_cookie(cookie, query["token"], _COOKIE_S, httponly=True, samesite="lax")
            answer.headers["Cache-Control"] = "no-store"
            return answer
        bearer = request.headers.get("authorization", "").removeprefix("Bearer ")
        if self._access.accepts(request.cookies.get(cookie, "")) or self._access.accepts(bearer):
            return None
        return _refuse(401, "open the whole address that was printed at the start, with its token")


def _refuse(status: int, why: str) -> Response:
    return JSONResponse({"error": why}, status, headers={"Connection": "close"})
