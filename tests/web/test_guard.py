import asyncio
import subprocess
import sys

import pytest

from kintag.errors import KintagError
from kintag.web.access import TOKEN_VARIABLE, tokens_for
from kintag.web.server import url_of

TAG = ("POST", "/tag", {"texts": ["Trip at Elm Yard."]})
TOKEN = "t" * 20
JSON = {"Content-Type": "application/json"}
MEMORY_ROUTES = [
    ("POST", "/tag", {"texts": ["Trip at Elm Yard."], "evidence": 1}),
    ("GET", "/memory"),
    ("GET", "/memory/corrections.jsonl"),
    ("POST", "/memory", {"documents": []}),
    ("DELETE", "/memory/1"),
    ("POST", "/suggest", {"texts": []}),
    ("POST", "/audit", {}),
]


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


@pytest.fixture(scope="module")
def closed(application, ner):
    return application(ner, tagging=TOKEN)


@pytest.mark.parametrize("route", MEMORY_ROUTES, ids=lambda route: " ".join(route[:2]))
def test_the_memory_needs_its_own_token(call, closed, route):
    for headers in ({}, bearer(""), bearer("m" * 19), {b"Authorization": b"Bearer \xff"}):
        assert call(*route, headers=headers).status_code == 401
    assert closed(*route, headers=bearer(TOKEN)).status_code == 401


def test_a_token_closes_all_but_health_and_the_page(closed):
    for route in (TAG, ("GET", "/model"), ("GET", "/metrics")):
        assert closed(*route).status_code == 401
        assert closed(*route, headers=bearer(TOKEN)).status_code == 200
        assert closed.reviewing(*route).status_code == 200
    assert closed("GET", "/health").status_code == closed("GET", "/").status_code == 200


@pytest.mark.parametrize(
    ("host", "status"),
    [
        ("LOCALHOST:9000", 200),
        ("127.0.0.1", 200),
        ("[::1]:8000", 200),
        ("rebound.example:8000", 403),
        ("127.0.0.1.rebound.example", 403),
        ("localhost:80@rebound.example", 403),
        ("", 403),
    ],
)
def test_without_a_token_only_loopback_names_are_answered(call, closed, host, status):
    assert call(*TAG, headers={"Host": host}).status_code == status
    assert closed(*TAG, headers={"Host": host} | bearer(TOKEN)).status_code == 200


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Origin": "http://localhost"}, 200),
        ({"Origin": "https://proxy.example", "Sec-Fetch-Site": "same-origin"}, 200),
        ({"Origin": "http://localhost:3000"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "same-site"}, 403),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
    ],
)
def test_another_website_is_refused_even_with_the_token(call, headers, status):
    for route in (TAG, ("GET", "/memory")):
        assert call(*route, headers=headers | call.memory).status_code == status
    assert call("GET", "/", headers=headers).status_code == 200  # a link may be followed


@pytest.mark.parametrize("kind", ["text/plain", "text/plain; application/json", ""])
def test_what_a_form_can_send_is_refused(call, kind):
    response = call("POST", "/tag", content='{"texts": []}', headers={"Content-Type": kind})
    assert response.status_code == 415


def test_a_body_over_the_limit_is_refused_unread(application, ner):
    call, sent = application(ner, body_bytes=100), []

    async def chunks():
        for _ in range(50):
            sent.append(60)
            yield b" " * 60

    declared = JSON | {"Content-Length": "3000"}
    assert (call("POST", "/tag", content=chunks(), headers=declared).status_code, sent) == (413, [])
    assert (call("POST", "/tag", content=chunks(), headers=JSON).status_code, len(sent)) == (413, 2)


def test_long_and_many_texts_are_refused(application, ner):
    call = application(ner, text_characters=10)
    assert call("POST", "/tag", {"texts": ["🙂" * 10] * 2}).status_code == 200
    for path, body in [
        ("/tag", {"texts": ["x" * 11]}),
        ("/tag", {"tokens": [["x"] * 11]}),
        ("/tag", {"texts": [""] * 10_001}),
        ("/tag", {"texts": ["x" * 10] * 2, "evidence": 1}),
        ("/memory", {"documents": [{"text": "x" * 11, "spans": []}]}),
    ]:
        assert call.reviewing("POST", path, body).status_code == 413


def test_a_full_server_refuses_work_and_stays_healthy(application, ner):
    call = application(ner, requests=1)

    async def scenario():
        is_reading, may_end = asyncio.Event(), asyncio.Event()

        async def slowly():
            is_reading.set()
            await may_end.wait()
            yield b'{"texts": []}'

        first = asyncio.create_task(call.send("POST", "/tag", content=slowly(), headers=JSON))
        await is_reading.wait()
        refused, health = await call.send(*TAG), await call.send("GET", "/health")
        may_end.set()
        return refused, health, await first, await call.send(*TAG)

    responses = asyncio.run(scenario())
    assert [response.status_code for response in responses] == [429, 200, 200, 200]
    assert responses[0].headers["Retry-After"] == "1"


def test_a_stalled_body_gives_up_its_place(application, ner):
    async def never():
        yield b"{"
        await asyncio.Event().wait()

    call = application(ner, requests=1, body_seconds=0.01)
    assert call("POST", "/tag", content=never(), headers=JSON).status_code == 408
    assert call("GET", "/model").status_code == 200


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "0", "192.0.2.1", "localhost.example"])
def test_other_addresses_need_a_token(host, monkeypatch):
    monkeypatch.delenv(TOKEN_VARIABLE, raising=False)
    with pytest.raises(KintagError, match=TOKEN_VARIABLE):
        tokens_for(host, token_file=None, memory_token_file=None)
    monkeypatch.setenv(TOKEN_VARIABLE, TOKEN)
    assert tokens_for(host, token_file=None, memory_token_file=None).tagging == TOKEN


@pytest.mark.parametrize("token", ["", "secret", "secret with spaces in it", "密" * 20])
def test_a_weak_token_is_refused_and_not_shown(token, write):
    with pytest.raises(KintagError, match="16 to 512") as raised:
        tokens_for("::1", token_file=write(token), memory_token_file=None)
    assert "secret " not in str(raised.value)


def test_the_memory_token_is_new_each_time_unless_a_file_keeps_it(tmp_path, write):
    def made(file, token_file=None):
        return tokens_for("localhost", token_file=token_file, memory_token_file=file).memory

    file = tmp_path / "memory-token"
    assert made(None) != made(None)
    assert made(file) == made(file) == file.read_text().strip()
    assert file.stat().st_mode & 0o777 == 0o600
    with pytest.raises(KintagError, match="must differ"):
        made(file, token_file=file)


def test_the_link_of_a_wildcard_address_is_one_that_opens():
    assert [url_of(address, 80) for address in ("0.0.0.0", "::", "192.0.2.1")] == [
        "http://127.0.0.1:80",
        "http://[::1]:80",
        "http://192.0.2.1:80",
    ]


def test_commands_start_without_the_extra_and_serve_names_it():
    script = (
        "import sys; sys.modules.update(dict.fromkeys("
        "['fastapi', 'starlette', 'uvicorn', 'prometheus_client']));"
        "from kintag.cli.app import main; main()"
    )
    result = subprocess.run(
        [sys.executable, "-c", script, "serve", "model"], capture_output=True, text=True
    )
    (line,) = result.stderr.splitlines()
    assert "[serve]" in line
