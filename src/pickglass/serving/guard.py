"""Who may call the service. It stands before every route, BentoML's own included."""

import os
import re
from base64 import b64decode
from hmac import compare_digest
from pathlib import Path

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from pickglass.errors import PickglassError
from pickglass.privacy import is_loopback

SHORTEST_TOKEN = 16
HEALTH_PATHS = ("/livez", "/healthz", "/readyz")
IMAGE_PATHS = re.compile(r"/inspect|/overlay|/rolls/[^/]+/frames")
MAX_JSON_BYTES = 64 << 10
PAGE_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data: blob:; style-src 'self' 'unsafe-inline'; "
    "frame-ancestors 'none'; base-uri 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
}


def configured_token() -> str | None:
    file = os.environ.get("PICKGLASS_TOKEN_FILE")
    token = (Path(file).read_text(encoding="utf-8") if file else os.environ.get("PICKGLASS_TOKEN", "")).strip()
    if (file or token) and len(token) < SHORTEST_TOKEN:
        raise PickglassError(f"the token in {file or 'PICKGLASS_TOKEN'} needs {SHORTEST_TOKEN} characters or more")
    return token or None


def _offered(headers: Headers) -> bytes:
    """A bearer token, or the password that a browser asked for."""
    scheme, _, value = headers.get("authorization", "").partition(" ")
    try:
        return b64decode(value).partition(b":")[2] if scheme.lower() == "basic" else value.encode("latin-1")
    except ValueError:
        return b""


def _from_another_site(headers: Headers) -> bool:
    if site := headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    return "origin" in headers and headers["origin"].partition("://")[2] != headers.get("host")


class Guard:
    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self.app, self._token = app, token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(PAGE_HEADERS)
            await send(message)

        refusal = self._refusal(scope) if scope["type"] == "http" and scope["path"] not in HEALTH_PATHS else None
        await (refusal or self.app)(scope, receive, send_with_headers)

    def _refusal(self, scope: Scope) -> Response | None:
        headers = Headers(scope=scope)
        if self._token is None:
            # The address that it was bound to is not known here, so each connection is judged by its two ends.
            ends = [(scope.get(end) or [""])[0] for end in ("server", "client")]
            # A web page can point its own name at 127.0.0.1, so the name counts too.
            name = re.sub(r":\d+$", "", headers.get("host", ""))
            if not all(map(is_loopback, [*ends, name])):
                return _refused(403, "with no token the service answers only on loopback; set PICKGLASS_TOKEN")
        elif not compare_digest(_offered(headers), self._token.encode()):
            challenge = {"WWW-Authenticate": 'Basic realm="Pickglass", charset="UTF-8"'}
            return _refused(401, "give the token, as a bearer token or as the password", challenge)
        if scope["method"] in ("GET", "HEAD"):
            return None
        if _from_another_site(headers):
            return _refused(403, "a page of another site may not change anything here")
        too_long = "transfer-encoding" in headers or int(headers.get("content-length", 0)) > MAX_JSON_BYTES
        if too_long and not IMAGE_PATHS.fullmatch(scope["path"]):
            return _refused(413, f"the body must state its length, of {MAX_JSON_BYTES >> 10} kB at most")
        return None


def _refused(status: int, detail: str, headers: dict[str, str] | None = None) -> Response:
    return JSONResponse({"detail": detail}, status, headers)
