"""What is refused before a body is parsed: a missing token, a foreign name, too many bytes."""

import hashlib
import hmac
import ipaddress
import os
import re
from collections.abc import Collection

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from amended.serving.errors import error_response
from amended.serving.requests import MAX_BODY_BYTES

TOKEN_VARIABLE = "AMENDED_API_TOKEN"


def token_digest() -> bytes | None:
    """A hash of the environment's token, if it has one. The token itself never enters Ray."""
    token = os.environ.get(TOKEN_VARIABLE, "").strip()
    return hashlib.sha256(token.encode()).digest() if token else None


def is_loopback(host: str) -> bool:
    """Whether only this machine can reach the address."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


class RequireLocalName:
    """Any website can point its own name at 127.0.0.1, and then read a server that has no token."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        answer = self.app
        if scope["type"] == "http" and is_loopback((scope.get("server") or [""])[0]):
            host = re.sub(r":\d*$", "", Headers(scope=scope).get("host", "localhost"))
            if not (is_loopback(host.strip("[]").lower()) or host == "0.0.0.0"):
                message = f"Call this server as localhost, or start it with {TOKEN_VARIABLE} set."
                answer = error_response(403, message)
        await answer(scope, receive, send)


class RequireToken:
    """Answers 401 on every path that is not listed as public."""

    def __init__(self, app: ASGIApp, digest: bytes, public: Collection[str]) -> None:
        self.app, self.digest, self.public = app, digest, public

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        answer = self.app
        if scope["type"] == "http" and not self._admits(scope):
            message = "Send this server's token in the header Authorization: Bearer TOKEN."
            answer = error_response(401, message, headers={"WWW-Authenticate": "Bearer"})
        await answer(scope, receive, send)

    def _admits(self, scope: Scope) -> bool:
        if scope["path"].removeprefix(scope.get("root_path", "")) in self.public:
            return True
        scheme, _, token = Headers(scope=scope).get("authorization", "").partition(" ")
        # Stripped as bytes: read as Latin-1, the last byte of a UTF-8 letter can look like a space.
        given = hashlib.sha256(token.encode("latin-1").strip()).digest()
        return scheme.lower() == "bearer" and hmac.compare_digest(given, self.digest)


class LimitBody:
    """Counts bytes as they arrive, since a chunked body announces no length.

    Starlette's own limit answers in plain text, which clients of OpenAI's API cannot read.
    """

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        received = 0

        async def receive_within_limit() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > MAX_BODY_BYTES:
                raise HTTPException(413, f"The body is larger than {MAX_BODY_BYTES:,} bytes.")
            return message

        await self.app(scope, receive_within_limit, send)
