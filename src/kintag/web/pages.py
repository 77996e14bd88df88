"""The routes that serve the review page."""

from pathlib import Path

from fastapi import FastAPI, Response
from starlette.exceptions import HTTPException

# Not from `mimetypes`, which on Windows may call a script plain text.
_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}


def add_routes(app: FastAPI) -> None:
    files = {
        path.name: (path.read_bytes(), _TYPES[path.suffix])
        for path in Path(__file__).with_name("page").iterdir()
        if path.suffix in _TYPES
    }

    @app.get("/page/{name}", include_in_schema=False)
    async def part(name: str) -> Response:
        if name not in files:
            raise HTTPException(404)
        content, media_type = files[name]
        return Response(content, media_type=media_type)

    @app.get("/", include_in_schema=False)
    async def page() -> Response:
        return await part("index.html")
