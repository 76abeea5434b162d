"""One small HTTP server for the preview, the metrics and the label page."""

import hmac
import ipaddress
import socket
import socketserver
import threading
from collections.abc import Callable
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler
from importlib.resources import files
from typing import Any
from urllib.parse import parse_qsl, urlsplit

import orjson

from edge_smmr.errors import InputError, RunError

_MOST_CONNECTIONS = 32
_MAX_BODY = 4 * 2**20
_SHORTEST_TOKEN = 12
_TYPES = {"html": "text/html", "js": "text/javascript", "css": "text/css"}
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


@dataclass(frozen=True)
class Request:
    query: dict[str, str]
    body: Any  # the JSON that was posted


@dataclass(frozen=True)
class Reply:
    body: bytes
    content_type: str = "text/plain; charset=utf-8"
    code: int = 200


Routes = dict[str, Callable[[Request], Reply]]  # by "GET /path" or "POST /path"


def json_reply(value: object, code: int = 200) -> Reply:
    return Reply(orjson.dumps(value), "application/json", code)


def page(name: str) -> Reply:
    content = (files("edge_smmr.web") / "static" / name).read_bytes()
    return Reply(content, f"{_TYPES[name.rpartition('.')[2]]}; charset=utf-8")


def _is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


class Server(socketserver.ThreadingTCPServer):
    """Serves from threads until `close`. Port 0 picks a free one."""

    allow_reuse_address = daemon_threads = True
    request_queue_size = _MOST_CONNECTIONS

    def __init__(self, routes: Routes, host: str, port: int, token: str = "") -> None:
        if (token or not _is_loopback(host)) and len(token) < _SHORTEST_TOKEN:
            raise InputError(
                f"To listen on {host}, set a token of at least {_SHORTEST_TOKEN} characters, in "
                "EDGE_SMMR_TOKEN or as web.token in camera.toml."
            )
        self.routes, self.token = routes, token
        self.assets = {item.name for item in (files("edge_smmr.web") / "static").iterdir()}
        self._slots = threading.BoundedSemaphore(_MOST_CONNECTIONS)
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

    def verify_request(self, request: Any, client_address: Any) -> bool:
        return self._slots.acquire(blocking=False)  # slow viewers must not pile threads up

    def finish_request(self, request: Any, client_address: Any) -> None:
        try:
            super().finish_request(request, client_address)
        except OSError:
            pass  # the viewer left
        finally:
            self._slots.release()


class _Handler(BaseHTTPRequestHandler):
    server: Server
    timeout = 10

    def do_GET(self) -> None:
        try:
            reply = self._answer()
        except ValueError as error:  # InputError is one, and so is bad JSON
            reply = Reply(str(error).encode(), code=400)
        self.send_response(reply.code)
        content = {"Content-Type": reply.content_type, "Content-Length": str(len(reply.body))}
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
        offered = query.get("token") or self.headers.get("Authorization", "").removeprefix(
            "Bearer "
        )
        if self.server.token and not hmac.compare_digest(
            offered.encode(), self.server.token.encode()
        ):
            return Reply(b"Add ?token=... to the address, or send it as a bearer token.", code=401)
        route = self.server.routes.get(f"{self.command} {url.path}")
        if route is None:
            return Reply(b"Not found.", code=404)
        length = int(self.headers.get("Content-Length", 0))
        if not 0 <= length <= _MAX_BODY:
            return Reply(b"The request is over 4 MB.", code=413)
        return route(Request(query, orjson.loads(self.rfile.read(length)) if length else None))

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
