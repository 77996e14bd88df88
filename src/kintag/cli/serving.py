"""The serve command."""

import sys
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import quote

from typer import Option

from kintag import api
from kintag.cli import options as o
from kintag.errors import needs_extra
from kintag.render.progress import Reporter
from kintag.runtime.network import available_cores
from kintag.web.access import TOKEN_VARIABLE, is_loopback, tokens_for
from kintag.web.limits import Limits


def _limit(help: str) -> Any:
    return Option(min=1, help=help, rich_help_panel="Limits")


def serve(
    model: o.Model,
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any free port.")] = 8000,
    host: Annotated[str, Option(help="Any address but loopback needs a token.")] = "127.0.0.1",
    token_file: Annotated[
        Path | None, Option(help=f"Holds the token for tagging. Default: ${TOKEN_VARIABLE}.")
    ] = None,
    memory_token_file: Annotated[
        Path | None, Option(help="Keeps the memory token, for scripts and restarts. Made if new.")
    ] = None,
    memory: o.UseMemory = None,
    threads: o.Threads = None,
    device: o.Device = None,
    max_bytes: Annotated[int, _limit("In a request's body.")] = Limits.body_bytes,
    max_characters: Annotated[int, _limit("In one text.")] = Limits.text_characters,
    max_requests: Annotated[int, _limit("Running or waiting.")] = Limits.requests,
) -> None:
    """Serve a model over HTTP, with a page for reviewing and correcting its answers."""
    with needs_extra("serve"):
        from kintag.web import server
        from kintag.web.app import create_app
    tokens = tokens_for(host, token_file=token_file, memory_token_file=memory_token_file)
    limits = Limits(body_bytes=max_bytes, text_characters=max_characters, requests=max_requests)

    tagger = api.load(model, memory=memory, threads=1, device=device)  # each worker takes a core
    with server.listen(host, port) as listener:
        tagger.tag("ready")  # loads the network, so that a damaged one stops the command
        app = create_app(
            tagger, tokens=tokens, limits=limits, n_workers=threads or available_cores()
        )
        url = server.url_of(*listener.getsockname()[:2])
        if not is_loopback(host):
            Reporter().note("Text and tokens cross the network unencrypted. Put a TLS proxy first.")
        # What isn't a terminal may be a log. It gets the token only if nothing else holds it.
        is_shown = memory_token_file is None or sys.stdout.isatty()
        fragment = f"#token={quote(tokens.memory, safe='')}" if is_shown else ""
        print(f"Tag:    POST {url}/tag\nReview: {url}/{fragment}", flush=True)
        server.run(app, listener)
