"""The HTTP routes and the page. The models are elsewhere, so this needs neither Ray nor PyTorch."""

import asyncio
import logging
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable
from contextlib import aclosing
from importlib.metadata import version
from importlib.resources import files
from typing import Annotated, Any, Protocol

from fastapi import APIRouter, Depends, FastAPI, Query, Response
from fastapi.responses import StreamingResponse
from fastapi.security import HTTPBearer

from amended.errors import AmendedError
from amended.serving import replies, requests
from amended.serving.errors import AbsentError, explain_errors, response_to
from amended.serving.guard import LimitBody, RequireLocalName, RequireToken

logger = logging.getLogger(__name__)

MEDIA_TYPES = {"html": "text/html", "js": "text/javascript", "css": "text/css"}
PAGE_FILES = {
    f"/page/{file.name}": f"serving/page/{file.name}"
    for file in files("amended").joinpath("serving/page").iterdir()
    if file.name.rpartition(".")[2] in MEDIA_TYPES
} | {"/": "serving/page/index.html", "/page/report.css": "runs/report.css"}
PAGE_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}
# Or a reverse proxy would hold the events back until the last.
STREAM_HEADERS = {"Cache-Control": "no-cache", "X-Accel-Buffering": "no"}
PUBLIC_PATHS = {*PAGE_FILES, "/healthz", "/docs", "/openapi.json"}


class Backend(Protocol):
    """A model, wherever it runs. Every method may raise `UnavailableError`."""

    async def answer(self, request: requests.Request) -> Any:
        """The reply to a request, or `InputError`."""

    def stream(self, request: requests.Complete) -> AsyncGenerator[replies.CompletionChunk, None]:
        """The reply in chunks. A bad request raises `InputError` before the first."""

    async def status(self) -> replies.Status:
        """What has been loaded."""

    async def check(self) -> None:
        """Return if the model is alive, however busy it is."""


def create_api(
    space: Backend | None, language_model: Backend | None, token_digest: bytes | None = None
) -> FastAPI:
    """The whole HTTP surface, in front of the models that the server has."""
    api = FastAPI(title="amended", version=version("amended"), redoc_url=None)
    explain_errors(api)
    api.add_middleware(LimitBody)
    if token_digest:
        api.add_middleware(RequireToken, digest=token_digest, public=PUBLIC_PATHS)
    else:
        api.add_middleware(RequireLocalName)
    v1 = APIRouter(
        prefix="/v1",
        responses={"4XX": {"model": replies.Error}, 503: {"model": replies.Error}},
        # The middleware checks the token. This only tells OpenAPI about it.
        dependencies=[Depends(HTTPBearer(auto_error=False))] if token_digest else [],
    )
    ask_space = _asking(space, "concept space", "--model")
    ask_language_model = _asking(language_model, "language model", "--language-model")

    @v1.post("/embeddings")
    async def embeddings(request: requests.Embed) -> replies.Embeddings:
        """Vectors of names, properties, definitions or mentions."""
        return await ask_space(request)

    @v1.post("/tag")
    async def tag(request: requests.TagText) -> replies.Tags:
        """Every occurrence of a glossary's words in a text, with its sense."""
        return await ask_space(request)

    @v1.post("/verify")
    async def verify(request: requests.Verify) -> replies.Verdict:
        """Which definition a word has in a text, if any."""
        return await ask_space(request)

    @v1.post("/search")
    async def search(request: requests.Search) -> replies.Hits:
        """The run's concepts that are nearest to a name, a definition or a mention."""
        return await ask_space(request)

    @v1.get("/concepts")
    async def concepts(request: Annotated[requests.LookUp, Query()]) -> replies.Concept:
        """A concept's best sentences, its neighbours and its likely properties."""
        return await ask_space(request)

    @v1.get("/mentions")
    async def mentions(request: Annotated[requests.ListMentions, Query()]) -> replies.Mentions:
        """A word's mentions in the run, with their senses, least certain first."""
        return await ask_space(requests.Review(**dict(request)))

    @v1.post("/mentions")
    async def review(request: requests.Review) -> replies.Mentions:
        """The same, scored again with corrections that hold for this request alone."""
        return await ask_space(request)

    @v1.post("/groups")
    async def groups(request: requests.ListGroups) -> replies.Groups:
        """The tags of all words by kind of use, those where a decision would change most first."""
        return await ask_space(request)

    @v1.get("/glossary")
    async def glossary(request: Annotated[requests.ListGlossary, Query()]) -> replies.Glossary:
        """The server's glossary, with what the run discovered of each sense."""
        return await ask_space(request)

    @v1.get("/changes")
    async def changes(request: Annotated[requests.ListChanges, Query()]) -> replies.Changes:
        """How each word's senses differ between the corpora that the run compared."""
        return await ask_space(request)

    @v1.post("/cloze")
    async def cloze(request: requests.Cloze) -> replies.Choice:
        """Which of some newly defined words fills a blank."""
        return await ask_language_model(request)

    @v1.post("/completions", response_model=replies.Completions)
    async def completions(request: requests.Complete) -> Any:
        """The text that follows a prompt, which may use newly defined words."""
        if request.stream and language_model:
            chunks = language_model.stream(request)
            events = _events(await anext(chunks), chunks, request.stream_options.include_usage)
            return StreamingResponse(events, media_type="text/event-stream", headers=STREAM_HEADERS)
        return await ask_language_model(request)

    @api.get("/page/status", include_in_schema=False)
    async def statuses() -> dict[str, replies.Status]:
        backends = {"space": space, "language_model": language_model}
        asked = {name: backend.status() for name, backend in backends.items() if backend}
        return dict(zip(asked, await asyncio.gather(*asked.values()), strict=True))

    @v1.get("/models")
    async def models() -> replies.Models:
        """The versions of the models that are being served."""
        return replies.Models(data=[status.model for status in (await statuses()).values()])

    @api.get("/healthz", responses={503: {"model": replies.Error}})
    async def health() -> dict[str, str]:
        """200 while every model is loaded and alive, however busy it is."""
        await asyncio.gather(*(each.check() for each in (space, language_model) if each))
        return {"status": "ok"}

    api.include_router(v1)
    for path, name in PAGE_FILES.items():
        api.get(path, include_in_schema=False)(_page_file(name))
    return api


def _asking(
    backend: Backend | None, what: str, flag: str
) -> Callable[[requests.Request], Awaitable[Any]]:
    async def absent(request: requests.Request) -> None:
        raise AbsentError(f"This server has no {what}. Serve a run that has one, or give {flag}.")

    return backend.answer if backend else absent


async def _events(
    first: replies.CompletionChunk,
    rest: AsyncGenerator[replies.CompletionChunk, None],
    with_usage: bool,
) -> AsyncIterator[str]:
    """OpenAI's server-sent events. The status has been sent, so a failure is an event too."""
    async with aclosing(rest):
        try:
            yield f"data: {first.model_dump_json()}\n\n"
            async for chunk in rest:
                if chunk.choices or with_usage:
                    yield f"data: {chunk.model_dump_json()}\n\n"
            yield "data: [DONE]\n\n"
        except Exception as error:
            if not isinstance(error, AmendedError):
                logger.exception("A stream failed.")
            yield f"data: {bytes(response_to(error).body).decode()}\n\n"


def _page_file(name: str) -> Callable[[], Awaitable[Response]]:
    content = files("amended").joinpath(name).read_bytes()
    media_type = MEDIA_TYPES[name.rpartition(".")[2]]

    async def send() -> Response:
        return Response(content, media_type=media_type, headers=PAGE_HEADERS)

    return send
