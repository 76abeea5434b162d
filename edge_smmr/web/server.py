"""One small HTTP server for the preview, the metrics and the label page."""

import hmac
import ipaddress
import os
import re
import socket
import socketserver
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from http.server import BaseHTTPRequestHandler
from importlib.resources import files
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, unquote, unquote_plus, urlsplit

import orjson

from edge_smmr.errors import InputError, RunError

_MOST_CONNECTIONS = 32
_OWN_PORTS, _PORTS_TRIED = range(20000, 30000), 20  # below those that systems hand out
_MAX_BODY = 4 * 2**20
_SHORTEST_TOKEN = 12
_CLOSE_SECONDS = 3
_TYPES = {"html": "text/html", "js": "text/javascript", "css": "text/css"}
_SELF_CONTAINED = (
    "default-src 'none'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'self'"
)
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'self'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


@dataclass(frozen=True)
class Request:
    query: dict[str, str]
    body: Any  # the JSON that was posted
    range: str = ""  # the header


@dataclass(frozen=True)
class Reply:
    body: bytes
    content_type: str = "text/plain; charset=utf-8"
    code: int = 200
    has_own_styles: bool = False  # a self-contained page, which then may run no script
    content_range: str = ""


Routes = dict[str, Callable[[Request], Reply]]  # by "GET /path" or "POST /path"


def json_reply(value: object, code: int = 200) -> Reply:
    return Reply(orjson.dumps(value), "application/json", code)


def page(name: str) -> Reply:
    content = (files("edge_smmr.web") / "static" / name).read_bytes()
    return Reply(content, f"{_TYPES[name.rpartition('.')[2]]}; charset=utf-8")


def file_reply(path: Path, content_type: str, request: Request) -> Reply:
    """A video is asked for a range at a time, which lets its player seek."""
    if not path.is_file():
        return Reply(b"Not found.", code=404)
    with path.open("rb") as file:
        if not (asked := re.fullmatch(r"bytes=(\d+)-(\d*)", request.range)):
            return Reply(file.read(), content_type, has_own_styles=True)
        size, first = file.seek(0, os.SEEK_END), int(asked[1])
        last = min(int(asked[2] or size), size - 1, first + _MAX_BODY)
        if last < first:
            return Reply(b"", code=416, content_range=f"bytes */{size}")
        file.seek(first)
        body = file.read(last - first + 1)
    return Reply(body, content_type, 206, content_range=f"bytes {first}-{last}/{size}")


def _is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


class Server(socketserver.ThreadingTCPServer):
    """Serves from threads until `close`. Port 0 picks a free one."""

    allow_reuse_address = daemon_threads = True
    request_queue_size = 4 * _MOST_CONNECTIONS

    def __init__(self, routes: Routes, host: str, port: int, token: str = "") -> None:
        if (token or not _is_loopback(host)) and len(token) < _SHORTEST_TOKEN:
            raise InputError(
                f"To listen on {host}, set a token of at least {_SHORTEST_TOKEN} characters, in "
                "EDGE_SMMR_TOKEN or as web.token in camera.toml."
            )
        self.routes, self.token = routes, token
        self.assets = {item.name for item in (files("edge_smmr.web") / "static").iterdir()}
        self._connections: list[socket.socket] = []  # the oldest first
        self._counting = threading.Condition()
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        try:
            super().__init__((host, port), _Handler)
        except OSError as error:
            raise RunError(
                f"Cannot listen on {host} port {port}: {error.strerror}. "
                "Choose another with --port."
            ) from error
        self.url = f"http://{f'[{host}]' if ':' in host else host}:{self.server_address[1]}"
        threading.Thread(target=self.serve_forever, name="web", daemon=True).start()

    def close(self) -> None:
        self.shutdown()
        self.server_close()
        # A thread that is inside OpenCV when Python exits aborts the process.
        with self._counting:
            for connection in self._connections:
                with suppress(OSError):
                    connection.shutdown(socket.SHUT_RD)
            self._counting.wait_for(lambda: not self._connections, _CLOSE_SECONDS)

    def open_in_browser(self) -> None:
        import webbrowser  # a device has no use for it

        threading.Thread(target=webbrowser.open, args=[self.url], daemon=True).start()

    def verify_request(self, request: Any, client_address: Any) -> bool:
        """Idle or slow viewers must neither pile threads up nor keep others out, so the oldest
        connection makes room."""
        with self._counting, suppress(OSError):
            self._connections.append(request)
            if len(self._connections) > _MOST_CONNECTIONS:
                self._connections.pop(0).shutdown(socket.SHUT_RDWR)
        return True

    def finish_request(self, request: Any, client_address: Any) -> None:
        try:
            with suppress(OSError):  # the viewer left
                super().finish_request(request, client_address)
        finally:
            with self._counting, suppress(ValueError):
                self._connections.remove(request)
                self._counting.notify()


def local_server(routes: Routes, port: int | None, identity: int) -> Server:
    """With no `port`, one that follows from `identity`, so that an open tab finds a restart."""
    if port is None:
        for offset in range(_PORTS_TRIED):
            with suppress(RunError):
                return Server(
                    routes, "127.0.0.1", _OWN_PORTS[(identity + offset) % len(_OWN_PORTS)]
                )
    return Server(routes, "127.0.0.1", port or 0)


class _Handler(BaseHTTPRequestHandler):
    server: Server
    timeout = 10

    def do_GET(self) -> None:
        try:
            reply = self._answer()
        except ValueError as error:  # InputError is one, and so is bad JSON
            reply = Reply(str(error).encode(errors="replace"), code=400)
        self.send_response(reply.code)
        content = {"Content-Type": reply.content_type, "Content-Length": str(len(reply.body))}
        if reply.has_own_styles:
            content["Content-Security-Policy"] = _SELF_CONTAINED
        if reply.content_range:
            content["Content-Range"] = reply.content_range
        for name, value in (_HEADERS | content).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(reply.body)

    do_POST = do_GET

    def _answer(self) -> Reply:
        url = urlsplit(self.path)
        query = dict(parse_qsl(url.query))
        if not self._is_from_our_own_page():
            return Reply(b"Requests from other sites are refused.", code=403)
        if url.path[1:] in self.server.assets and not url.path.endswith(".html"):
            return page(url.path[1:])
        if self.server.token and not self._has_token(url.query):
            if "text/html" in self.headers.get("Accept", ""):
                return replace(page("token.html"), code=401)
            return Reply(b"Add ?token=... to the address, or send it as a bearer token.", code=401)
        route = self.server.routes.get(f"{self.command} {url.path}")
        if route is None:
            return Reply(b"Not found.", code=404)
        length = int(self.headers.get("Content-Length", 0))
        if not 0 <= length <= _MAX_BODY:
            return Reply(b"The request is over 4 MB.", code=413)
        body = orjson.loads(self.rfile.read(length)) if length else None
        return route(Request(query, body, self.headers.get("Range", "")))

    def _has_token(self, query: str) -> bool:
        """A pasted token may be escaped or not, so a + in it is a + or a space."""
        pasted = (re.search(r"(?:^|&)token=([^&]*)", query) or ["", ""])[1]
        bearer = self.headers.get("Authorization", "").removeprefix("Bearer ")
        offered = (bearer, pasted, unquote(pasted), unquote_plus(pasted))
        return any(hmac.compare_digest(x.encode(), self.server.token.encode()) for x in offered)

    def _is_from_our_own_page(self) -> bool:
        host = self.headers.get("Host", "")
        # Another site can point its own name at this machine, but cannot know the token.
        if not self.server.token and not _is_loopback(urlsplit(f"//{host}").hostname):
            return False
        if urlsplit(self.headers.get("Origin", f"//{host}")).netloc != host:
            return False
        if self.command == "POST":  # a form cannot send this type
            return self.headers.get_content_type() == "application/json"
        is_link = self.headers.get("Sec-Fetch-Dest") == "document"
        return is_link or self.headers.get("Sec-Fetch-Site", "none") in ("none", "same-origin")

    def log_message(self, format: str, *args: Any) -> None:
        pass  # an address can hold the token
