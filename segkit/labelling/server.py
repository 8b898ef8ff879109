"""The web server. It answers only this machine's browser, and only the page that it served itself."""

import os
import secrets
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from segkit._support.failures import error_line
from segkit.errors import SegkitError, warn
from segkit.labelling.folder import Conflict
from segkit.labelling.routes import Answer, Routes

_LOOPBACK = "127.0.0.1"
_LONGEST_BODY = 200_000_000
_WRONG_ADDRESS = "Open the address that segkit label printed."
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; "
    "img-src 'self' data:; connect-src 'self'; frame-ancestors 'none'",
    "Referrer-Policy": "same-origin",  # the address holds the token
    "X-Content-Type-Options": "nosniff",
}


class Server(ThreadingHTTPServer):
    allow_reuse_address = os.name != "nt"  # on Windows, it would share a port that is in use
    request_queue_size = 64

    def __init__(self, routes: Routes, port: int) -> None:
        super().__init__((_LOOPBACK, port), _Handler)
        self.routes, self.salt = routes, secrets.token_hex(16)
        self.token = routes.access.token(self.server_port, self.salt)
        self.hosts = {f"{name}:{self.server_port}" for name in (_LOOPBACK, "localhost")}
        self.address = f"http://{_LOOPBACK}:{self.server_port}/{self.token}/"


def _refusal(status: HTTPStatus, reason: str, **headers: str) -> tuple[HTTPStatus, Answer]:
    return status, Answer(reason.encode("utf-8", "backslashreplace"), "text/plain; charset=utf-8", headers)


class _Handler(BaseHTTPRequestHandler):
    server: Server
    timeout = 60

    def _is_from_our_origin(self) -> bool:
        """Another site may point its own name at this machine, or have the browser send requests here."""
        host = self.headers.get("Host", "")
        return host in self.server.hosts and self.headers.get("Origin", f"http://{host}") == f"http://{host}"

    def _answer(self) -> tuple[HTTPStatus, Answer]:
        address = urlsplit(self.path)
        token, slash, what = address.path.removeprefix("/").partition("/")
        if not self._is_from_our_origin():
            return _refusal(HTTPStatus.FORBIDDEN, _WRONG_ADDRESS)
        if not slash or not secrets.compare_digest(token.encode(), self.server.token.encode()):
            return _refusal(HTTPStatus.FORBIDDEN, _WRONG_ADDRESS, Salt=self.server.salt)
        if (route := self.server.routes.table.get((self.command, what))) is None:
            return _refusal(HTTPStatus.NOT_FOUND, "There is no such page.")
        try:
            if not 0 <= (length := int(self.headers.get("Content-Length", 0))) <= _LONGEST_BODY:
                return _refusal(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, "That is too large for a mask.")
            if len(body := self.rfile.read(length)) < length:  # an empty mask would remove the file
                return _refusal(HTTPStatus.BAD_REQUEST, "The request was cut short.")
            return HTTPStatus.OK, route(dict(parse_qsl(address.query, keep_blank_values=True)), body)
        except Conflict as error:
            return _refusal(HTTPStatus.CONFLICT, str(error))
        except FileNotFoundError as error:
            return _refusal(HTTPStatus.NOT_FOUND, error_line(error))
        except (SegkitError, OSError, MemoryError, KeyError, ValueError, TypeError) as error:
            return _refusal(HTTPStatus.BAD_REQUEST, error_line(error))

    def _respond(self) -> None:
        status, (content, kind, headers) = self._answer()
        with suppress(ConnectionError):  # the user has gone on to another image
            self.send_response(status)
            for name, value in {**_HEADERS, **headers, "Content-Type": kind, "Content-Length": len(content)}.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(content)

    do_GET = do_PUT = do_POST = do_DELETE = _respond

    def log_message(self, *_: object) -> None:
        """Each line would hold the token."""


def _listening(routes: Routes, port: int | None) -> Server:
    """A browser keeps unsaved work by port, so a folder gets the one that it had last, if that is free."""
    for each in [*routes.access.ports, routes.access.usual_port] if port is None else ():
        with suppress(OSError):
            return Server(routes, each)
    return Server(routes, port or 0)


@contextmanager
def serving(routes: Routes, port: int | None) -> Iterator[Server]:
    """Inside the block, `serve_forever` answers requests. Tabs that are open at earlier ports are answered too."""
    access = routes.access
    with _listening(routes, port) as server, ExitStack() as cleanup:
        if access.ports and (last := access.ports[0]) != server.server_port:
            warn(f"this folder last had port {last}: if a closed tab had unsaved work, run once with --port {last}")
        access.remember(server.server_port)
        for earlier in access.ports[1:]:
            with suppress(OSError):
                other = cleanup.enter_context(Server(routes, earlier))
                threading.Thread(target=other.serve_forever, daemon=True).start()
                cleanup.callback(other.shutdown)
        routes.learner.start()
        try:
            yield server
        finally:
            routes.close()
