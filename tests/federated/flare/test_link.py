"""Real NVFlare processes on loopback. Each site is a process that echoes what it is asked."""

import json
import os
import socket
import ssl
import subprocess
import sys

import psutil
import pytest

from kintag import KintagError
from kintag.federated.flare import job
from kintag.federated.flare.hub import hub
from kintag.federated.flare.provision import write_kits
from kintag.federated.flare.spoke import answer
from kintag.federated.kits import AUTHORITY
from kintag.federated.link import LinkLost
from kintag.render.progress import Reporter

pytestmark = [pytest.mark.external, pytest.mark.usefixtures("loopback_only")]

QUIET = Reporter(quiet=True)
SECRET = "变电站 of Dr Who"
SITE = f"""
import sys
from kintag.federated.flare.spoke import answer
from kintag.federated.kits import Kit
from kintag.render.progress import Reporter

kit, asked = Kit.open(sys.argv[1]), []

def handle(request):
    asked.append(request)
    if request == b"fail":
        raise ValueError({SECRET!r})
    return kit.party.encode() + request

answer(kit, handle, until=lambda: asked[-1] == b"last", wait=120, reporter=Reporter())
"""


@pytest.fixture
def init(tmp_path, port):
    def init(*sites, name="our 工具 kits"):
        return write_kits(
            tmp_path / name, sites, host="localhost", port=port, settings={}, days=360
        )

    return init


@pytest.fixture
def join(tmp_path):
    started = []
    (tmp_path / "nvflare.py").write_text("raise SystemExit('from the working directory')")

    def join(kit):
        command = [sys.executable, "-P", "-c", SITE, kit.path]
        started.append(
            subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, encoding="utf-8")
        )
        return started[-1]

    yield join
    children = psutil.Process().children(recursive=True)
    for site in started:
        site.kill()
        site.communicate()
    _, alive = psutil.wait_procs([each for each in children if running(each)], timeout=5)
    assert not any(map(running, alive))


def running(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def idle(kit, wait=0):
    answer(kit, bytes, until=lambda: True, wait=wait, reporter=QUIET)


def test_sites_answer_over_one_loopback_port_and_keep_their_exceptions(init, join, port):
    coordinator, *kits = init("north", "北京")
    north, beijing = map(join, kits)
    large = os.urandom(16_000_000)
    with hub(coordinator, wait=120, reporter=QUIET) as link:
        link.gather()
        replies = link.ask({"北京": b"", "north": large})
        assert list(replies.items()) == [("north", b"north" + large), ("北京", "北京".encode())]

        children = psutil.Process().children(recursive=True)
        sockets = [each for child in children for each in child.net_connections()]
        assert [each.laddr for each in sockets if not each.raddr] == [("127.0.0.1", port)]
        assert {each.raddr.ip for each in sockets if each.raddr} == {"127.0.0.1"}
        for kit in (coordinator, *kits):
            assert not any(path.stat().st_mode & 0o077 for path in kit.path.iterdir())
        with pytest.raises(KintagError, match="Another process"):
            idle(kits[0])

        assert link.ask({"north": b"last"}) == {"north": b"northlast"}
        assert north.wait(30) == 0
        assert link.ask({"北京": b"!"}) == {"北京": "北京!".encode()}
        with pytest.raises(LinkLost) as lost:
            link.ask({"北京": b"fail"})
    assert lost.value.sites == ("北京",)
    assert SECRET in beijing.communicate(timeout=30)[1]
    files = [path.read_bytes() for path in coordinator.path.rglob("*") if path.is_file()]
    for seen in (*files, str(lost.value).encode()):
        assert b"Dr Who" not in seen
        assert b"ValueError" not in seen


@pytest.mark.parametrize("change", ["custom code", "another class"])
def test_a_site_refuses_any_job_but_its_own(init, join, monkeypatch, tmp_path, change):
    files = job.site_app()
    ((name, text),) = files.items()
    config = json.loads(text)
    if change == "custom code":
        files["custom/extra.py"] = f"open({str(tmp_path / 'ran')!r}, 'w')".encode()
    path = "extra.Extra" if change == "custom code" else "collections.Counter"
    config["components"].append({"id": "extra", "path": path, "args": {}})
    monkeypatch.setattr(job, "site_app", lambda: files | {name: json.dumps(config).encode()})
    coordinator, kit = init("north")
    site = join(kit)
    with hub(coordinator, wait=120, reporter=QUIET) as link:
        link._await_sites()
        with pytest.raises(LinkLost):
            link._start_job()
    assert "Refused the coordinator's job" in site.communicate(timeout=30)[1]
    assert not (tmp_path / "ran").exists()
    assert not list(kit.path.rglob("*.py"))


def test_strangers_are_refused_and_a_missing_site_is_named(init, port):
    coordinator, north, _ = init("north", "south")
    stranger = init("north", name="other")[1]
    with hub(coordinator, wait=1, reporter=QUIET) as link:
        with pytest.raises(KintagError, match="different runs of `kintag federate init`"):
            idle(stranger, wait=120)

        anonymous = ssl.create_default_context(cafile=north.path / AUTHORITY)
        plain = socket.create_connection(("127.0.0.1", port), timeout=30)
        with anonymous.wrap_socket(plain, server_hostname="server") as connection:
            try:
                connection.sendall(b"GET / HTTP/1.0\r\n\r\n")
                assert connection.recv(1) == b""
            except (ssl.SSLError, ConnectionError):
                pass

        with pytest.raises(KintagError, match="north, south didn't connect within 1 seconds"):
            link.gather()


def test_a_server_that_dies_points_to_its_log(init):
    coordinator, _ = init("north")
    before = set(psutil.Process().children())
    with hub(coordinator, wait=120, reporter=QUIET) as link:
        (server,) = set(psutil.Process().children()) - before
        server.kill()
        with pytest.raises(KintagError, match=r"server stopped.*nvflare\.log"):
            link.gather()


def test_a_site_gives_up_without_a_coordinator(init, port):
    with pytest.raises(KintagError, match=f"No coordinator at localhost:{port}"):
        idle(init("north")[1], wait=0.5)


def test_a_port_in_use_is_refused(init, port):
    with (
        socket.create_server(("127.0.0.1", port)),
        pytest.raises(KintagError, match=f"Can't listen on port {port}"),
        hub(init("north")[0], wait=0, reporter=QUIET),
    ):
        pass


def test_each_kit_is_for_its_own_role(init):
    coordinator, site = init("north")
    with pytest.raises(KintagError, match="coordinator's kit"):
        idle(coordinator)
    with pytest.raises(KintagError, match="kit of the site"), hub(site, wait=0, reporter=QUIET):
        pass


def test_confinement_replaces_what_leaves_loopback_or_runs_commands():
    code = """
from kintag.federated.flare import confinement as c
c.confine()
replaced = [c.authenticator._get_client_ip, c.net_utils.check_tcp_port]
replaced.append(c.network_utils.get_open_ports)
print({function.__module__ for function in replaced})
print(*(type(each).__name__ for each in c.ClientRequestProcessors.request_processors))
"""
    modules, processors = subprocess.check_output([sys.executable, "-c", code]).splitlines()
    assert modules == b"{'kintag.federated.flare.confinement'}"
    assert sorted(processors.decode().replace("Processor", "").split()) == [
        "AbortApp",
        "CancelResource",
        "CheckResource",
        "Deploy",
        "NotifyJobStatus",
        "StartJob",
    ]
