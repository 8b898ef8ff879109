"""The web server. It answers only this machine's browser, and only the page that it served itself."""

import os
import secrets
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

from segkit._support.failures import error_line
from segkit.errors import SegkitError
from segkit.labelling.folder import Conflict
from segkit.labelling.routes import Answer, Routes

_LOOPBACK = "127.0.0.1"
_PRIVATE_PORTS = range(49_152, 65_536)
_LONGEST_BODY = 200_000_000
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
        self.routes, self.token = routes, secrets.token_urlsafe(24)
        self.hosts = {f"{name}:{self.server_port}" for name in (_LOOPBACK, "localhost")}
        self.address = f"http://{_LOOPBACK}:{self.server_port}/{self.token}/"


def _refusal(status: HTTPStatus, reason: str) -> tuple[HTTPStatus, Answer]:
    return status, Answer(reason.encode("utf-8", "backslashreplace"), "text/plain; charset=utf-8")


class _Handler(BaseHTTPRequestHandler):
    server: Server
    timeout = 60

    def _is_from_our_page(self, token: str) -> bool:
        """Another site may point its own name at this machine, or have the browser send requests here."""
        host = self.headers.get("Host", "")
        is_ours = host in self.server.hosts and self.headers.get("Origin", f"http://{host}") == f"http://{host}"
        return is_ours and secrets.compare_digest(token.encode(), self.server.token.encode())

    def _answer(self) -> tuple[HTTPStatus, Answer]:
        address = urlsplit(self.path)
        token, slash, what = address.path.removeprefix("/").partition("/")
        if not slash or not self._is_from_our_page(token):
            return _refusal(HTTPStatus.FORBIDDEN, "Open the address that segkit label printed.")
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
        except (SegkitError, OSError, MemoryError, KeyError, ValueError) as error:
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


def _listening(routes: Routes, folder: Path, port: int | None) -> Server:
    """A browser keeps unsaved work by port, so a folder gets the same one each time, if that is free."""
    if port is not None:
        return Server(routes, port)
    try:
        return Server(routes, _PRIVATE_PORTS[zlib.crc32(bytes(folder.resolve())) % len(_PRIVATE_PORTS)])
    except OSError:
        return Server(routes, 0)


@contextmanager
def serving(routes: Routes, folder: Path, port: int | None) -> Iterator[Server]:
    """Inside the block, `serve_forever` answers requests."""
    with _listening(routes, folder, port) as server:
        routes.learner.start()
        try:
            yield server
        finally:
            routes.learner.close()
            routes.learner.join()
