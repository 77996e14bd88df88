"""A server in a child process, and a client light enough to share its cores."""

import asyncio
import json
import re
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self


@dataclass(frozen=True)
class Served:
    process: subprocess.Popen[str]
    port: int
    token: str  # for the memory

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}"


@contextmanager
def served(
    model: Path, *options: object, under: Sequence[str] = (), **popen: Any
) -> Iterator[Served]:
    command = [*under, sys.executable, "-m", "kintag", "serve", model, "--port", 0, *options]
    with subprocess.Popen(map(str, command), stdout=subprocess.PIPE, text=True, **popen) as process:
        try:
            printed = process.stdout.readline() + process.stdout.readline()
            link = re.search(r"Review: \S+:(\d+)/(?:#token=(\S+))?", printed)
            if link is None:
                raise RuntimeError("The server didn't start.")
            yield Served(process, int(link[1]), link[2])
        finally:
            process.terminate()


class Client:
    """One connection, kept alive."""

    def __init__(self, server: Served) -> None:
        self._server = server

    async def __aenter__(self) -> Self:
        self._reader, self._writer = await asyncio.open_connection("127.0.0.1", self._server.port)
        return self

    async def __aexit__(self, *_: object) -> None:
        self._writer.close()

    async def call(self, method: str, path: str, body: object = None) -> bytes:
        content = b"" if body is None else json.dumps(body).encode()
        token = "" if path == "/tag" else f"Authorization: Bearer {self._server.token}\r\n"
        self._writer.write(
            f"{method} {path} HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Type: application/json\r\n"
            f"{token}Content-Length: {len(content)}\r\n\r\n".encode()
            + content
        )
        head = await self._reader.readuntil(b"\r\n\r\n")
        size = re.search(rb"content-length: (\d+)", head)
        answer = await self._reader.readexactly(int(size[1]) if size else 0)
        if not head.startswith(b"HTTP/1.1 2"):
            raise RuntimeError(f"{method} {path}: {head[9:12].decode()} {answer.decode()}")
        return answer

    async def metric(self, name: str) -> float:
        listed = (await self.call("GET", "/metrics")).decode()
        return float(re.search(rf"^{name} (\S+)$", listed, re.MULTILINE)[1])
