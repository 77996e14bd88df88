"""A correction that has been acknowledged is never lost."""

import os
import shutil
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from tiny import found, marked

import kintag

WRITER = """
import resource, signal, sys, kintag
model, name, n, room = sys.argv[1:]
memory = kintag.load(model, threads=1).memory
if int(room):
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (int(room), int(room)))
for i in range(int(n)):
    span = {"start": 0, "end": 4, "label": "PART"}
    try:
        (added,) = memory.add([{"text": f"Trip {name} {i} at Elm Yard.", "spans": [span]}])
    except kintag.ModelError as error:
        sys.exit(str(error))
    print(added.id, flush=True)
"""


@pytest.fixture
def model(ner_model, tmp_path):
    return shutil.copytree(ner_model, tmp_path / "model")


def writer(model, name, n, room=0):
    command = [sys.executable, "-c", WRITER, model, name, str(n), str(room)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def held(model):
    """The corrections' ids, once each has been seen to be in effect."""
    tagger = kintag.load(model)
    corrections = tagger.memory.list()
    answers = tagger.tag_many([correction.document.text for correction in corrections])
    assert all(found(answer) == [("Trip", "PART")] for answer in answers)
    with closing(sqlite3.connect(model / "memory.sqlite")) as connection:
        assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    return [correction.id for correction in corrections]


def test_it_survives_a_kill(model):
    acknowledged = []
    for n in (1, 4, 9):
        with writer(model, f"w{n}", 1000) as process:
            acknowledged += [int(process.stdout.readline()) for _ in range(n)]
            process.kill()
            acknowledged += map(int, process.stdout)
        assert set(acknowledged) <= set(held(model))


def test_a_full_disk_refuses_the_next_one_and_keeps_the_rest(model):
    room = (model / "memory.sqlite").stat().st_size + 12_000
    printed, message = writer(model, "w", 1000, room).communicate()
    assert "can't be written, and is unchanged" in message
    assert held(model) == list(map(int, printed.split())) != []
    assert writer(model, "later", 1).communicate()[1] == ""


def test_two_writers_lose_nothing_and_a_reader_follows(model):
    reader = kintag.load(model)
    processes = [writer(model, name, 25) for name in "ab"]
    while any(process.poll() is None for process in processes):
        assert found(reader.tag("We replaced the relay.")) == [("relay", "PART")]
    ids = [int(line) for process in processes for line in process.communicate()[0].split()]
    assert held(model) == sorted(ids)
    assert len(ids) == 50
    assert reader.tag("Trip b 24 at Elm Yard.").spans[0].source_id == ids[-1]


def test_threads_may_correct_and_tag_through_one_tagger(model):
    tagger = kintag.load(model)

    def correct(n):
        (added,) = tagger.memory.add([marked(f"[Trip|PART] {n} at Elm Yard.")])
        return added.id, tagger.tag(added.document.text).spans[0].source_id

    with ThreadPoolExecutor(4) as pool:
        assert all(added == cited for added, cited in pool.map(correct, range(24)))


def test_threads_get_the_serial_answers_while_unrelated_corrections_arrive(model):
    tagger = kintag.load(model)
    texts = ["Trip at Elm Yard.", "Ok.", "Crews from Redwater checked the relay today."] * 20
    serial = [tagger.tag(text, evidence=1) for text in texts]
    with ThreadPoolExecutor(8) as pool:
        answers = []
        for n, text in enumerate(texts):
            answers.append(pool.submit(tagger.tag, text, evidence=1))
            if n % 10 == 0:
                pool.submit(tagger.memory.add, [marked(f"We left [Zzyzx{n}|SITE].")])
    assert [answer.result() for answer in answers] == serial
    assert len(tagger.memory.list()) == 6


def test_a_read_only_folder_gives_its_corrections_and_refuses_more(model):
    kintag.load(model).memory.add([marked("[Trip|PART] at Elm Yard.")])
    script = (
        "import sys, kintag; tagger = kintag.load(sys.argv[1]);"
        "print(tagger.tag('Trip at Elm Yard.').spans[0].source);"
        "tagger.memory.add([{'text': 'Ok', 'spans': []}])"
    )
    for path in (*model.rglob("*"), model):
        path.chmod(0o500)
    # Permissions bind root only once it has given up its capabilities.
    plain = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] * (os.geteuid() == 0)
    if plain and not shutil.which(plain[0]):
        pytest.skip("Root can write anywhere.")
    result = subprocess.run(
        [*plain, sys.executable, "-c", script, model], capture_output=True, text=True
    )
    assert result.stdout == "correction\n"
    assert "can't be written" in result.stderr
