"""From a failure to an HTTP status and an error of OpenAI's shape."""

from collections.abc import Mapping
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from amended.errors import AmendedError, InputError, ReplacedError
from amended.serving.replies import Cause, Error

MAX_MESSAGE_CHARACTERS = 500
_ITEMS = {
    "input": "inputs",
    "prompt": "prompts",
    "stop": "stop sequences",
    "glossary": "glossary rows",
}
_KINDS = {
    "string_type": "text",
    "string_unicode": "valid unicode",
    "int_type": "a whole number",
    "int_parsing": "a whole number",
    "int_from_float": "a whole number",
    "float_type": "a number",
    "float_parsing": "a number",
    "bool_type": "true or false",
    "bool_parsing": "true or false",
    "list_type": "a list",
    "dict_type": "a JSON object",
    "model_type": "a JSON object",
    "model_attributes_type": "a JSON object",
}


class AbsentError(InputError):
    """The server was started without the model or table that a route needs."""


class UnavailableError(AmendedError):
    """A model is overloaded or restarting, so the same request may succeed later."""


def error_response(
    status: int, message: str, param: str | None = None, headers: Mapping[str, str] | None = None
) -> Response:
    """An error as the `openai` client expects it."""
    cause = Cause(
        message=_quotable(message),
        type="invalid_request_error" if status < 500 else "server_error",
        param=param and _quotable(param),
    )
    return Response(Error(error=cause).model_dump_json(), status, headers, "application/json")


def explain_errors(api: FastAPI) -> None:
    """Give every failure of the API that one shape."""
    for kind in (RequestValidationError, HTTPException, AmendedError, Exception):
        api.add_exception_handler(kind, _explain)


async def _explain(request: Request, error: Exception) -> Response:
    return response_to(error)


def response_to(error: Exception) -> Response:
    """The status and the body that a failure deserves."""
    match error:
        case RequestValidationError():
            return error_response(400, *_invalid(error.errors()[0]))
        case HTTPException():
            return error_response(error.status_code, error.detail, headers=error.headers)
        case AbsentError():
            return error_response(404, str(error))
        case InputError():
            return error_response(400, str(error))
        case ReplacedError():
            message = (
                "The run's tables were replaced while it was being served. Restart the server."
            )
            return error_response(503, message)
        case UnavailableError():
            return error_response(503, str(error), headers={"Retry-After": "1"})
    # The message may name the server's files, so it goes to the log alone.
    return error_response(500, "The server failed to answer. Its log has the cause.")


def _invalid(problem: Mapping[str, Any]) -> tuple[str, str | None]:
    """The message for one of pydantic's complaints, and the field that it is about."""
    if problem["type"] == "json_invalid":
        return f"The body is not valid JSON: {problem['ctx']['error']}.", None
    # The first step is "body" or "query"; steps in brackets name a union's member.
    field = ".".join(step for step in map(str, problem["loc"][1:]) if not step.startswith("["))
    if problem["type"] == "extra_forbidden":
        return f"{field} is not supported.", field
    if not field and not isinstance(problem["input"], dict | str):
        return "The body must be a JSON object, sent with Content-Type: application/json.", None
    return _in_plain_words(problem, field or "The request"), field or None


def _in_plain_words(problem: Mapping[str, Any], field: str) -> str:
    limits, given = problem.get("ctx", {}), problem["input"]
    match problem["type"]:
        case "missing":
            return f"{field} is missing."
        case "too_short" | "string_too_short":
            return f"{field} is empty."
        case "too_long":
            items = _ITEMS.get(field, field)
            return f"Give at most {limits['max_length']:,} {items}; there are {len(given):,}."
        case "string_too_long":
            items, _, number = field.rpartition(".")
            field = f"Item {int(number) + 1} of {items}" if number.isdecimal() else field
            return f"{field} has {len(given):,} characters; the limit is {limits['max_length']:,}."
        case "greater_than_equal":
            return f"{field} must be at least {limits['ge']:g}."
        case "less_than_equal":
            return f"{field} must be at most {limits['le']:g}."
        case kind if kind in _KINDS:
            return f"{field} must be {_KINDS[kind]}."
    if (wanted := problem["msg"].removeprefix("Input should be ")) != problem["msg"]:
        return f"{field} must be {wanted}."
    return f"{field}: {problem['msg'].removeprefix('Value error, ')}."


def _quotable(text: str) -> str:
    """Messages quote the request, which may be long or hold a lone surrogate."""
    return text[:MAX_MESSAGE_CHARACTERS].encode(errors="replace").decode()
