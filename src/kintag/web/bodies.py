"""Reading a request's JSON, within the limits, with errors that quote none of it."""

import asyncio
from collections.abc import Sequence
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request

from kintag.web.limits import MOST_TEXTS, Limits
from kintag.web.replies import JSON

_Body = TypeVar("_Body", bound=BaseModel)


def described(model: type[BaseModel]) -> dict[str, Any]:
    """What OpenAPI says of a route that calls `read` with this model."""
    content = {JSON: {"schema": model.model_json_schema()}}
    return {"requestBody": {"required": True, "content": content}}


async def read(request: Request, model: type[_Body], limits: Limits) -> _Body:
    # A browser sends this type to another site only after asking, and is never told yes.
    if request.headers.get("content-type", "").partition(";")[0].strip().lower() != JSON:
        raise HTTPException(415, f"Send JSON, with the header Content-Type: {JSON}.")
    body = await _receive(request, limits)
    try:
        return model.model_validate_json(body.removeprefix(b"\xef\xbb\xbf"))
    except ValidationError as error:
        raise _explained(error, model) from None


def check_lengths(lengths: Sequence[int], limits: Limits) -> None:
    if len(lengths) > MOST_TEXTS:
        raise HTTPException(413, f"A request has at most {MOST_TEXTS:,} texts. Send several.")
    if (longest := max(lengths, default=0)) > limits.text_characters:
        raise HTTPException(
            413,
            f"Text {lengths.index(longest) + 1} has {longest:,} characters, and the limit is "
            f"{limits.text_characters:,}. Split it, or raise --max-characters.",
        )


async def _receive(request: Request, limits: Limits) -> bytearray:
    def check(size: int) -> None:
        if size > limits.body_bytes:
            message = f"A body has at most {limits.body_bytes:,} bytes."
            raise HTTPException(413, f"{message} Send several, or raise --max-bytes.")

    check(int(request.headers.get("content-length", 0)))
    body = bytearray()
    try:
        async with asyncio.timeout(limits.body_seconds):
            async for chunk in request.stream():
                body += chunk
                check(len(body))
    except (TimeoutError, ClientDisconnect):
        message = f"The body didn't arrive within {limits.body_seconds:g} seconds."
        raise HTTPException(408, message, {"Connection": "close"}) from None
    return body


def _explained(error: ValidationError, model: type[BaseModel]) -> HTTPException:
    first = error.errors(include_input=False)[0]
    if first["type"] == "json_invalid":
        fault = first["ctx"]["error"]
        if "recursion" in fault:
            return HTTPException(400, "The JSON is nested too deeply.")
        if "surrogate" in fault or "end of hex escape" in fault:
            message = "A string holds half of a surrogate pair. Restore or remove it."
            return HTTPException(400, message)
        return HTTPException(400, f"The body is not valid JSON in UTF-8: {fault}.")
    if first["type"] == "extra_forbidden" or not first["loc"]:
        keys = ", ".join(f'"{key}"' for key in model.model_fields)
        return HTTPException(422, f"The body must be an object with no keys but {keys}.")
    key, *positions = first["loc"]
    return HTTPException(422, f"{key}{''.join(f'[{i}]' for i in positions)}: {first['msg']}.")
