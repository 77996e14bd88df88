import json
import os
import pty
import subprocess
import sys

import pytest
import tiny

from kintag.cli.demo import demo
from kintag.cli.tagging import _bursts


def records(result):
    assert result.returncode == 0, result.stderr
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_a_pipe_gets_one_json_line_for_each_input_line(cli, ner_model):
    lines = ["Trip at Elm Yard.", "", "Oak O", "  "]
    tagged = records(cli("tag", ner_model, "--evidence", 1, stdin="\r\n".join(lines)))
    assert [record["text"] for record in tagged] == lines
    assert tagged[1] == {"text": "", "spans": []}
    (span,) = tagged[0]["spans"]
    assert set(span) == {"start", "end", "label", "text", "score", "evidence"}
    assert set(span["evidence"][0]) == {
        "id",
        "text",
        "start",
        "end",
        "label",
        "weight",
        "voted",
        "kind",
    }


def test_a_slow_pipe_is_answered_line_by_line(ner_model):
    command = [sys.executable, "-m", "kintag", "tag", ner_model]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as process:
        for text in ("Trip at Elm Yard.", "Ok."):
            print(text, file=process.stdin, flush=True)
            assert json.loads(process.stdout.readline())["text"] == text


def test_a_quick_pipe_is_read_only_so_far_ahead():
    n_read = 0

    def documents():
        nonlocal n_read
        while n_read < 7000:
            n_read += 1
            yield n_read

    taken = [(i, n_read) for burst in _bursts(documents()) for i in burst]
    assert [i for i, _ in taken] == list(range(1, 7001))
    assert max(ahead - i for i, ahead in taken) <= 2001


def test_a_terminal_gets_highlighted_text(ner_model):
    ours, theirs = pty.openpty()
    arguments = ["tag", ner_model, "--text", "Trip at Elm Yard.", "--evidence", "1"]
    subprocess.run([sys.executable, "-m", "kintag", *arguments], stdout=theirs, check=True)
    os.close(theirs)
    with os.fdopen(ours, "rb", buffering=0) as screen:
        shown = screen.read(4096).decode()
    assert "[Elm Yard" in shown
    assert " SITE #" in shown


def test_tagging_then_scoring_equals_evaluating(cli, ner_model, write):
    gold = write(tiny.entity_columns(30, seed=9) + "T4 B-NEW\nfailed O\n")
    guess = gold.with_name("guess.conll")
    assert cli("tag", ner_model, gold, "--to", "conll", "-o", guess).stdout == ""
    (scored,) = records(cli("score", gold, guess, "--json"))
    (evaluated,) = records(cli("evaluate", ner_model, gold, "--json"))
    assert 0.9 < scored["f1"] == evaluated["f1"] < 1
    assert scored["labels"] == evaluated["labels"]
    assert evaluated["labels"]["NEW"]["recall"] == 0
    report = cli("evaluate", ner_model, gold).stdout
    for part in ("95% interval", "unseen mentions", "T4", "already in the memory", "Scheme BIO"):
        assert part in report


def test_convert_and_inspect(cli, ner_model, write):
    path = write("Elm I-SITE\nYard I-SITE\nfell O\n")
    converted = cli("convert", path, "--to", "conll", "--to-scheme", "bilou")
    assert converted.stdout == "Elm\tB-SITE\nYard\tL-SITE\nfell\tO\n\n"
    assert "task ner, scheme IOB1" in converted.stderr
    (file,) = records(cli("inspect", path, "--json"))
    assert (file["tokens"], file["labels"]) == (3, {"SITE": 1})
    assert "PART; SITE" in cli("inspect", ner_model).stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["train", "absent.txt", "-o", "{folder}/m"], "absent.txt: No such file"),
        (["train", "{ragged}", "-o", "{folder}/m"], "data.txt:3: This row has 1 column"),
        (["tag", "absent", "--text", "a"], "absent is not a kintag model"),
        (["tag", "{model}", "{ragged}", "--from", "text", "-o", "{ragged}"], "is the input"),
        (["tag", "{model}", "--encoding", "klingon"], "not a text encoding"),
    ],
)
def test_bad_input_gets_one_line_and_a_failing_status(cli, ner_model, write, arguments, message):
    ragged = write("Elm B-SITE\nfell O\noops\n")
    places = {"ragged": ragged, "folder": ragged.parent, "model": ner_model}
    result = cli(*(argument.format(**places) for argument in arguments))
    assert (result.returncode, result.stdout) == (1, "")
    (line,) = result.stderr.splitlines()
    assert message in line


def test_a_missing_extra_is_named(entity_file, tmp_path):
    script = "import sys; sys.modules['torch'] = None; from kintag.cli.app import main; main()"
    command = [sys.executable, "-c", script, "train", entity_file, "-o", tmp_path / "model"]
    assert (
        'pip install ".[train]"' in subprocess.run(command, capture_output=True, text=True).stderr
    )


def test_the_demo_shows_evidence(encoder, capsys):
    demo(encoder=encoder)
    shown = capsys.readouterr().out
    assert "model-labelled" in shown
    assert "EQUIPMENT #" in shown
    assert "TOOL correction #" in shown
