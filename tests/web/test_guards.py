"""The checks in front of every route, on a real server."""

import socket
import stat
from urllib.parse import urlsplit

import httpx
import pytest
from fastapi import Request, WebSocket, WebSocketDisconnect
from websockets.exceptions import ConnectionClosedError, InvalidStatus
from websockets.sync.client import connect

from segment_marker.errors import TeleopError
from teleop_recorder.web import server
from teleop_recorder.web.console import sockets
from teleop_recorder.web.console.hub import Hub
from teleop_recorder.web.console.kept_token import with_kept_token
from teleop_recorder.web.security import MAX_BODY_BYTES, MAX_MESSAGE_BYTES, Access

TOKEN = "correct-horse-battery"


@pytest.fixture(autouse=True)
def no_token_of_the_user(monkeypatch):
    monkeypatch.delenv("TELEOP_TOKEN", raising=False)


def echoing(access):
    app = server.make_app("console", access)

    @app.post("/size")
    async def size(request: Request):
        return len(await request.body())

    @app.get("/bad")
    def bad():
        raise TeleopError("<b>no</b>")

    @app.websocket("/echo")
    async def echo(socket: WebSocket):
        await socket.accept()
        try:
            while True:
                await socket.send_text(await socket.receive_text())
        except WebSocketDisconnect:
            pass

    @app.websocket("/frames")
    async def frames(socket: WebSocket):
        await sockets.send_frames(socket, Hub(), 1)

    return server.serving(app, access)


def client_of(url):
    return httpx.Client(base_url=url.partition("?")[0], trust_env=False, timeout=30)


def echo(client, text="hello", host=None, **options):
    """Always over a connection to the test's own server, whatever `host` it claims."""
    port = client.base_url.port
    with (
        socket.create_connection(("127.0.0.1", port)) as line,
        connect(f"ws://{host or '127.0.0.1'}:{port}/echo", sock=line, **options) as websocket,
    ):
        websocket.send(text)
        return websocket.recv(30)


@pytest.fixture(scope="module")
def client():
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("TELEOP_TOKEN", raising=False)
        access = Access(port=0)
    with echoing(access) as url, client_of(url) as client:
        yield client


def test_the_page_and_its_modules_come_with_a_strict_policy(client):
    page, module = client.get("/"), client.get("/static/common/dom.js")
    assert page.status_code == 200
    assert module.headers["content-type"].startswith("text/javascript")
    policy = page.headers["content-security-policy"]
    assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy
    assert "unsafe" not in policy
    assert client.get("/bad").json() == {"error": "<b>no</b>"}


@pytest.mark.parametrize(
    "path",
    ["/docs", "/redoc", "/openapi.json", "/static/common/%2e%2e/%2e%2e/server.py", "/static/"],
)
def test_nothing_else_is_served(client, path):
    assert client.get(path).status_code == 404


def test_linked_static_files_are_served(tmp_path, monkeypatch):
    for file in (*server.STATIC.glob("common/*"), *server.STATIC.glob("console/*")):
        link = tmp_path / file.relative_to(server.STATIC)
        link.parent.mkdir(exist_ok=True)
        link.symlink_to(file)
    monkeypatch.setattr(server, "STATIC", tmp_path)
    with echoing(Access(port=0)) as url, client_of(url) as client:
        assert "export function h" in client.get("/static/common/dom.js").text


@pytest.mark.parametrize("host", ["other.example", "localhost.other.example", "localhost@x", ""])
def test_another_host_is_refused(client, host):
    assert client.get("/", headers={"Host": host}).status_code == 403


def test_a_tunnel_is_answered_and_a_rebound_socket_is_not(client):
    assert client.get("/", headers={"Host": "localhost:9000"}).status_code == 200
    with pytest.raises(InvalidStatus):
        echo(client, host="other.example")


@pytest.mark.parametrize("origin", ["http://other.example", "http://127.0.0.1:1", "null"])
def test_another_origin_is_refused(client, origin):
    assert client.post("/size", headers={"Origin": origin}).status_code == 403
    with pytest.raises(InvalidStatus):
        echo(client, origin=origin)


def test_the_own_origin_and_a_link_from_elsewhere_are_answered(client):
    own = str(client.base_url).rstrip("/")
    assert client.post("/size", content=b"abc", headers={"Origin": own}).json() == 3
    assert echo(client, origin=own) == "hello"
    link = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}
    assert client.get("/", headers=link).status_code == 200
    assert client.get("/bad", headers=link).status_code == 403
    assert client.get("/", headers=link | {"Sec-Fetch-Dest": "iframe"}).status_code == 403


@pytest.mark.parametrize(
    ("header", "status"),
    [(f"Content-Length: {MAX_BODY_BYTES + 1}", b"413"), ("Transfer-Encoding: chunked", b"411")],
)
def test_a_large_body_is_refused_before_it_is_sent(client, header, status):
    with socket.create_connection(("127.0.0.1", client.base_url.port), timeout=30) as line:
        line.sendall(f"POST /size HTTP/1.1\r\nHost: localhost\r\n{header}\r\n\r\n".encode())
        assert line.recv(100).split()[1] == status


def test_a_large_message_closes_the_socket(client):
    assert len(echo(client, "x" * MAX_MESSAGE_BYTES)) == MAX_MESSAGE_BYTES
    with pytest.raises(ConnectionClosedError):
        echo(client, "x" * (MAX_MESSAGE_BYTES + 1))


def test_a_flood_of_messages_closes_the_socket(client, monkeypatch):
    monkeypatch.setattr(sockets, "MAX_MESSAGES_A_SECOND", 5)
    port = client.base_url.port
    with (
        socket.create_connection(("127.0.0.1", port)) as line,
        connect(f"ws://127.0.0.1:{port}/frames", sock=line) as websocket,
        pytest.raises(ConnectionClosedError, match="1008"),
    ):
        for _ in range(12):
            websocket.send("here")
        websocket.recv(30)


def test_the_token_moves_from_the_address_to_a_cookie(capfd):
    with echoing(Access(port=0, token=TOKEN)) as url, client_of(url) as client:
        for path in ("/", "/static/common/dom.js", "/?token=wrong", "/?token=é"):
            assert client.get(path).status_code == 401
        with pytest.raises(InvalidStatus):
            echo(client)
        answer = client.get(url)
        assert (answer.status_code, answer.headers["location"]) == (303, "/")
        assert "httponly" in answer.headers["set-cookie"].lower()
        assert client.get("/").status_code == 200
        cookie = {"Cookie": answer.headers["set-cookie"].partition(";")[0]}
        assert echo(client, additional_headers=cookie) == "hello"
        assert client.post("/size", headers={"Origin": "http://127.0.0.1:1"}).status_code == 403
    assert TOKEN not in "".join(capfd.readouterr())


def test_only_loopback_goes_without_a_token(monkeypatch):
    assert Access().host == "127.0.0.1"
    assert [Access(host).token for host in ("127.0.0.1", "::1", "localhost")] == [None] * 3
    first, second = Access("0.0.0.0"), Access("0.0.0.0")
    assert first.token != second.token
    assert first.url(80).endswith(f"/?token={first.token}")
    assert first.token not in repr(first)
    assert first.answers_to("192.0.2.7:8420") and first.answers_to(f"{socket.gethostname()}.local")
    assert not first.answers_to("other.example:8420")
    monkeypatch.setenv("TELEOP_TOKEN", "short")
    with pytest.raises(TeleopError, match="16 to 256"):
        Access("0.0.0.0")


def test_the_consoles_token_is_kept_while_it_stays_private(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    assert with_kept_token(Access()).token is None
    token = with_kept_token(Access("0.0.0.0")).token
    (file,) = tmp_path.glob("*/*")
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    assert with_kept_token(Access("0.0.0.0")).token == token
    file.chmod(0o644)
    assert with_kept_token(Access("0.0.0.0")).token != token


def test_a_busy_port_is_named_and_the_usual_one_is_passed_over(client, monkeypatch):
    busy = client.base_url.port
    with pytest.raises(TeleopError, match=f"port {busy} is in use"), echoing(Access(port=busy)):
        pass
    monkeypatch.setitem(server.USUAL_PORTS, "console", busy)
    with echoing(Access()) as url:
        assert urlsplit(url).port > busy
