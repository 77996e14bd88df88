import asyncio
import shutil
from contextlib import ExitStack

import httpx
import pytest
from clients import served

import kintag
from kintag.web.access import Tokens
from kintag.web.app import create_app
from kintag.web.limits import Limits


class InProcess:
    """The application, called without a socket."""

    def __init__(self, tagger, *, tagging=None, **limits):
        tokens = Tokens(memory="m" * 20, tagging=tagging)
        self.app = create_app(tagger, tokens=tokens, limits=Limits(**limits), n_workers=1)
        self.memory = {"Authorization": f"Bearer {tokens.memory}"}

    async def send(self, method, path, json=None, **options):
        transport = httpx.ASGITransport(self.app)
        async with httpx.AsyncClient(transport=transport, base_url="http://localhost") as client:
            return await client.request(method, path, json=json, **options)

    def __call__(self, *request, **options):
        return asyncio.run(self.send(*request, **options))

    def reviewing(self, *request):
        return self(*request, headers=self.memory)


@pytest.fixture(scope="session")
def application():
    return InProcess


@pytest.fixture(scope="session")
def call(ner):
    """For requests that change nothing."""
    return InProcess(ner)


@pytest.fixture
def model(ner_model, tmp_path):
    return shutil.copytree(ner_model, tmp_path / "model")


@pytest.fixture
def tagger(model):
    return kintag.load(model)


@pytest.fixture
def serve(loopback_only):
    """Starts `kintag serve` on a free port of loopback."""
    with ExitStack() as stack:
        yield lambda *arguments, **options: stack.enter_context(served(*arguments, **options))
