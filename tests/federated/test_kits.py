import json
import shutil
import subprocess
import sys
from datetime import UTC, datetime, timedelta

import pytest

from kintag import KintagError
from kintag.federate import DAYS
from kintag.federated import kits as kits_module
from kintag.federated.flare import provision
from kintag.federated.flare.provision import renew_kits, write_kits
from kintag.federated.kits import AUTHORITY, CERTIFICATE, COORDINATOR, KEY, MANIFEST, Kit

SETTINGS = {"epochs": 3, "note": "电网"}


def init(folder, sites=("north", "北京"), **options):
    return write_kits(
        folder,
        sites,
        **{"host": "localhost", "port": 8002, "settings": SETTINGS, "days": DAYS} | options,
    )


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("[!.]*") if path.is_file()}


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kits")
    init(folder)
    return folder


@pytest.fixture
def folder(original, tmp_path):
    return shutil.copytree(original, tmp_path / "our 工具 kits")


@pytest.fixture
def days_pass(monkeypatch):
    def days_pass(days):
        class Later(datetime):
            @classmethod
            def now(cls, tz=None):
                return datetime.now(tz) + timedelta(days=days)

        monkeypatch.setattr(kits_module, "datetime", Later)

    return days_pass


def test_each_party_gets_a_kit_that_opens_after_a_move(folder):
    kits = [Kit.open(folder / party) for party in (COORDINATOR, "north", "北京")]
    assert [kit.party for kit in kits] == [COORDINATOR, "north", "北京"]
    assert len({kit.federation for kit in kits}) == 1
    for kit in kits:
        assert (kit.sites, kit.host, kit.port) == (("north", "北京"), "localhost", 8002)
        assert kit.settings == SETTINGS
        assert (kit.expires - datetime.now(UTC)).days == 359


def test_the_only_private_keys_are_one_a_party(original):
    keys = {path: text for path, text in contents(original).items() if b"PRIVATE KEY" in text}
    assert sorted(keys) == sorted(kit / KEY for kit in original.iterdir())
    assert len(set(keys.values())) == 3


def test_kits_are_owner_only_when_written_and_again_when_opened(original, folder):
    assert not any(path.stat().st_mode & 0o077 for path in [original, *original.rglob("*")])
    copied = [folder / "north", *(folder / "north").iterdir()]
    for path in copied:
        path.chmod(0o775)
    Kit.open(folder / "north")
    assert not any(path.stat().st_mode & 0o077 for path in copied)


def test_kits_need_neither_nvflare_nor_torch():
    code = (
        "import sys; sys.modules.update(nvflare=None, torch=None); "
        "from kintag.federated.flare import hub, provision, spoke"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sites": []}, "needs sites"),
        *[({"sites": [name]}, "can't name a site") for name in ("", "a b", "../a", "-a", "a\n")],
        ({"sites": ["Coordinator"]}, "reserved"),
        ({"sites": ["north", "NORTH"]}, "same name"),
        *[
            ({"host": host}, "can't be the coordinator's host")
            for host in ("", "a:80", "https://a", "::1", "0.0.0.0", "1.2.3", "a b")
        ],
        ({"port": 0}, "not a port"),
        ({"port": 65536}, "not a port"),
        ({"days": 0}, "can't last"),
    ],
)
def test_bad_options_are_refused_before_anything_is_written(tmp_path, options, message):
    with pytest.raises(KintagError, match=message):
        init(tmp_path / "kits", **options)
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize("host", ["Hub.example", "192.0.2.7"])
def test_a_host_is_a_name_or_an_address(tmp_path, host):
    assert init(tmp_path, ["a"], host=host)[0].host == host.lower()


def test_an_output_in_use_is_refused(folder):
    before = contents(folder)
    with pytest.raises(KintagError, match="not an empty folder"):
        init(folder)
    assert contents(folder) == before


def test_a_full_disk_leaves_everything_as_it_was(folder, tmp_path, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    before = contents(folder)
    monkeypatch.setattr(provision.os, "fsync", full)
    with pytest.raises(KintagError, match="No space"):
        init(tmp_path / "new" / "kits")
    with pytest.raises(KintagError, match="No space"):
        renew_kits(folder, days=DAYS)
    assert list(tmp_path.iterdir()) == [folder]
    assert contents(folder) == before


def test_what_is_not_a_kit_is_named_as_such(folder, tmp_path):
    with pytest.raises(KintagError, match=r"folder of kits.*coordinator, north"):
        Kit.open(folder)
    for path in (tmp_path / "absent", tmp_path, folder / "north" / MANIFEST):
        with pytest.raises(KintagError, match="not a kit"):
            Kit.open(path)


@pytest.mark.parametrize("name", [MANIFEST, AUTHORITY, CERTIFICATE, KEY])
def test_a_file_cut_short_is_damage(folder, name):
    file = folder / "north" / name
    file.write_bytes(file.read_bytes()[:100])
    with pytest.raises(KintagError, match="damaged"):
        Kit.open(folder / "north")


@pytest.mark.parametrize("name", [MANIFEST, AUTHORITY, CERTIFICATE, KEY])
def test_a_file_of_another_federation_is_damage(folder, tmp_path, name):
    other = init(tmp_path / "other", ["north"])[1]
    shutil.copy(other.path / name, folder / "north")
    with pytest.raises(KintagError, match="different kits"):
        Kit.open(folder / "north")


@pytest.mark.parametrize(
    ("edit", "message"),
    [({"format": 2}, "newer kintag"), ({"port": "x"}, "damaged"), ({"party": "x"}, "damaged")],
)
def test_a_manifest_is_checked(folder, edit, message):
    file = folder / "north" / MANIFEST
    file.write_text(json.dumps(json.loads(file.read_bytes()) | edit))
    with pytest.raises(KintagError, match=message):
        Kit.open(folder / "north")


def test_a_clock_far_behind_is_pointed_out(folder, days_pass):
    days_pass(-2)
    with pytest.raises(KintagError, match="clock"):
        Kit.open(folder / "north")


def test_renewing_revives_expired_kits_and_keeps_the_rest(folder, days_pass):
    old = Kit.open(folder / COORDINATOR)
    old_key = (old.path / KEY).read_bytes()
    (old.path / "run").mkdir()
    (old.path / "run" / "state").write_text("step 7")
    shutil.rmtree(folder / "north")
    days_pass(361)
    with pytest.raises(KintagError, match=r"expired.*kintag federate renew"):
        Kit.open(old.path)
    renewed = renew_kits(folder, days=400)
    assert [Kit.open(kit.path) for kit in renewed] == renewed
    assert renewed[0] == old
    assert (old.path / KEY).read_bytes() != old_key
    assert (old.path / "run" / "state").read_text() == "step 7"


def test_renewing_spares_a_kit_in_use_and_a_stranger(folder, tmp_path):
    with Kit.open(folder / "north").held(), pytest.raises(KintagError, match="Another process"):
        renew_kits(folder, days=DAYS)
    shutil.rmtree(folder / "north")
    init(tmp_path / "other", ["north"])[1].path.rename(folder / "north")
    before = contents(folder)
    with pytest.raises(KintagError, match="not this federation's"):
        renew_kits(folder, days=DAYS)
    with pytest.raises(KintagError, match="holds no kit named"):
        renew_kits(folder / COORDINATOR, days=DAYS)
    assert contents(folder) == before
