"""The web server behind the console and the review room."""

import errno
import mimetypes
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import uvicorn
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from segment_marker.errors import TeleopError
from teleop_recorder.web.security import MAX_MESSAGE_BYTES, Access, Guard

STATIC = Path(__file__).with_name("static")
USUAL_PORTS = {"console": 8420, "review": 8440}
_PORTS_TRIED = 20


def make_app(page: str, access: Access) -> FastAPI:
    """Serves static/PAGE/index.html at `/`. Every error is JSON: {"error": why}."""
    app = FastAPI(title=page, openapi_url=None, docs_url=None, redoc_url=None)
    app.add_middleware(Guard, access=access)
    # A system's own table may say otherwise, and then browsers refuse the modules.
    mimetypes.add_type("text/javascript", ".js")
    for folder in ("common", page):
        # `colcon build --symlink-install` makes each file a link.
        app.mount(f"/static/{folder}", StaticFiles(directory=STATIC / folder, follow_symlink=True))

    @app.get("/")
    async def index() -> FileResponse:
        return FileResponse(STATIC / page / "index.html")

    @app.get("/favicon.ico")
    async def icon() -> FileResponse:
        return FileResponse(STATIC / "common" / "icon.svg")

    @app.exception_handler(TeleopError)
    async def bad_input(_: Request, error: TeleopError) -> JSONResponse:
        return JSONResponse({"error": str(error)}, 400)

    @app.exception_handler(HTTPException)
    async def refused(_: Request, error: HTTPException) -> JSONResponse:
        return JSONResponse({"error": error.detail}, error.status_code, error.headers)

    @app.exception_handler(RequestValidationError)
    async def malformed(_: Request, error: RequestValidationError) -> JSONResponse:
        found = (f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors()[:5])
        return JSONResponse({"error": "; ".join(found).encode(errors="replace").decode()}, 422)

    return app


def serve(app: FastAPI, access: Access, ready: Callable[[str], object] | None = None) -> None:
    """Serve until Ctrl-C. `ready` is given the address, which by default is printed."""
    with _listen(app, access) as listener, suppress(KeyboardInterrupt):
        url = access.url(listener.getsockname()[1])
        if ready:
            ready(url)
        else:
            print(f"{app.title.capitalize()}: {url}", flush=True)
        _server(app).run([listener])


@contextmanager
def serving(app: FastAPI, access: Access) -> Iterator[str]:
    """Serve from a thread while the block runs. Gives the address."""
    with _listen(app, access) as listener:
        server, url = _server(app), access.url(listener.getsockname()[1])
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            yield url
        finally:
            server.should_exit = True
            thread.join()


def _server(app: FastAPI) -> uvicorn.Server:
    config = uvicorn.Config(
        app,
        # Addresses hold tokens, and uvicorn logs them at `info`.
        access_log=False,
        log_level="error",
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=2,
        ws_max_size=MAX_MESSAGE_BYTES,
        ws_per_message_deflate=False,
    )
    return uvicorn.Server(config)


def _listen(app: FastAPI, access: Access) -> socket.socket:
    first = USUAL_PORTS[app.title] if access.port is None else access.port
    ports = range(first, first + (_PORTS_TRIED if access.port is None else 1))
    family = socket.AF_INET6 if ":" in access.host else socket.AF_INET
    for port in ports:
        try:
            listener = socket.create_server((access.host, port), family=family)
        except OSError as error:
            if error.errno != errno.EADDRINUSE:
                raise TeleopError(f"cannot listen on {access.host}: {error.strerror}") from None
        else:
            # Connections inherit it. asyncio sets it only on sockets of its own making, and
            # without it a small message can wait 40 ms.
            listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            return listener
    busy = f"port {first} is" if len(ports) == 1 else f"ports {first} to {ports[-1]} are"
    raise TeleopError(f"{busy} in use on {access.host}; choose another port")
