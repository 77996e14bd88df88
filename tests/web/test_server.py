"""The command, on a real socket."""

import http.client
import json
import os
import shutil
import signal
import socket
import subprocess
import time

import httpx
import pytest
import soak
import tiny

import kintag

pytestmark = pytest.mark.external
FIX = tiny.partly("[Trip|EVENT] at Elm Yard.")


def post(server, path, body, token=None):
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    return httpx.post(server.url + path, json=body, headers=headers, trust_env=False, timeout=60)


def labels(server, text):
    (record,) = post(server, "/tag", {"texts": [text]}).json()["documents"]
    return [span["label"] for span in record["spans"]]


def half_sent(server, body):
    """A request that the server has begun to read."""
    connection = http.client.HTTPConnection("127.0.0.1", server.port, timeout=60)
    headers = {"Content-Type": "application/json", "Content-Length": str(len(body))}
    connection.request("POST", "/tag", body[:1], headers)
    while "in_flight 1.0" not in httpx.get(f"{server.url}/metrics", trust_env=False).text:
        time.sleep(0.01)
    return connection


def wait_until_closed(server):
    while True:
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", server.port)):
                return
        time.sleep(0.01)


def test_corrections_and_training_by_the_cli_reach_a_running_server(serve, model, cli, write):
    server = serve(model)
    assert labels(server, FIX.text) == ["SITE"]
    added = json.loads(cli("memory", "add", model, "-", stdin=json.dumps(FIX.to_dict())).stdout)
    assert labels(server, FIX.text) == ["EVENT", "SITE"]
    cli("memory", "remove", model, added["id"])
    assert labels(server, FIX.text) == ["SITE"]

    file = write(tiny.entity_columns(300).replace("SITE", "PLACE"))
    cli("train", file, "-o", model, "--encoder", "lattice", "--epochs", 8).check_returncode()
    assert labels(server, "Trip at Elm Yard .") == ["PLACE"]


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT])
def test_shutdown_finishes_a_request_in_flight(serve, ner_model, stop):
    server = serve(ner_model, stderr=subprocess.PIPE)
    body = json.dumps({"texts": [FIX.text] * 2000}).encode()
    connection = half_sent(server, body)
    server.process.send_signal(stop)
    wait_until_closed(server)
    connection.send(body[1:])
    assert len(json.load(connection.getresponse())["documents"]) == 2000
    assert (server.process.wait(60), server.process.stderr.read()) == (0, "")


def test_a_second_interrupt_does_not_wait(serve, ner_model):
    server = serve(ner_model, stderr=subprocess.PIPE)
    connection = half_sent(server, b"{}")
    server.process.send_signal(signal.SIGINT)
    wait_until_closed(server)
    server.process.send_signal(signal.SIGINT)
    assert (server.process.wait(20), server.process.stderr.read()) == (130, "")
    connection.close()


def test_no_text_or_token_is_logged(serve, model, tmp_path, monkeypatch):
    monkeypatch.setenv("KINTAG_TOKEN", tagging := "secret" * 4)
    server = serve(model, "--memory-token-file", tmp_path / "token", stderr=subprocess.STDOUT)
    token = (tmp_path / "token").read_text().strip()
    overlong = {"text": "secret", "spans": [{"start": 0, "end": 3, "label": "SITE", "text": "x"}]}
    statuses = [
        post(server, "/tag?secret", {"texts": ["secret"]}, tagging).status_code,
        post(server, "/tag", {"texts": "secret"}, tagging).status_code,
        post(server, "/secret", {}, "secret").status_code,
        post(server, "/memory", {"documents": [overlong]}, token).status_code,
    ]
    assert statuses == [200, 422, 401, 422]
    with socket.create_connection(("127.0.0.1", server.port)) as garbled:
        garbled.sendall(b"secret secret\r\n\r\n")
        assert garbled.recv(12) == b"HTTP/1.1 400"
    server.process.terminate()
    log = server.process.stdout.read()
    assert (server.token, "secret" in log, token in log) == (None, False, False)


def test_a_client_that_is_still_sending_gets_its_413(serve, ner_model):
    server = serve(ner_model, "--max-bytes", 1000)
    headers = {"Content-Type": "application/json"}
    for body in (b" " * (8 << 20), (b" " * (1 << 16) for _ in range(128))):
        response = httpx.post(f"{server.url}/tag", content=body, headers=headers, trust_env=False)
        assert response.status_code == 413


def test_a_busy_port_is_named(serve, ner_model, cli):
    port = serve(ner_model).port
    result = cli("serve", ner_model, "--port", port)
    assert (result.returncode, result.stdout) == (1, "")
    assert result.stderr.startswith(f"Port {port} is in use.")


def test_an_open_address_is_refused_before_anything_else(cli, monkeypatch, tmp_path):
    monkeypatch.delenv("KINTAG_TOKEN", raising=False)
    result = cli("serve", tmp_path, "--host", "0.0.0.0")  # no model, so it could never listen
    assert (result.returncode, "needs a token" in result.stderr) == (1, True)


def test_a_read_only_model_tags_and_refuses_corrections(serve, model):
    (held,) = kintag.load(model).memory.add([FIX])
    for path in (*model.rglob("*"), model):
        path.chmod(0o500)
    # Permissions bind root only once it has given up its capabilities.
    plain = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] * (os.geteuid() == 0)
    if plain and not shutil.which(plain[0]):
        pytest.skip("Root can write anywhere.")
    server = serve(model, under=plain)
    assert labels(server, FIX.text) == ["EVENT", "SITE"]
    headers = {"Authorization": f"Bearer {server.token}"}
    for response in (
        post(server, "/memory", {"documents": [{"text": "Ok", "spans": []}]}, server.token),
        httpx.delete(f"{server.url}/memory/{held.id}", headers=headers, trust_env=False),
    ):
        assert (response.status_code, "can't be written" in response.text) == (409, True)


@pytest.mark.usefixtures("loopback_only")
@pytest.mark.parametrize("name", ["ner_model", "lattice_model"])
def test_answers_equal_serial_calls_while_corrections_come_and_go(request, name):
    run, wrong = soak.soak(request.getfixturevalue(name), n_requests=1500, n_changes=14)
    assert (len(run.asked), wrong) == (1500, [])
    assert any(b'"source": "correction"' in own.answer for own in run.asked)
    assert run.megabytes[-1] < 1.1 * run.megabytes[4]
