"""Feed each parser damaged files. Anything but a sound result or a clear error is a fault."""

import argparse
import io
import json
import random
import re
import signal
import tempfile
import time
import traceback
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

import kintag
from kintag.formats.reading import read_corpus, stream
from kintag.formats.word2vec import read_vectors
from kintag.formats.wordlist import read_word_list
from kintag.formats.writing import Writer
from kintag.settings import Reading
from kintag.workflows.inspection import describe_corpus

HANG = 20  # seconds of CPU time, for a file of at most LARGEST bytes
LARGEST = 200_000
RECORDS = [
    {"text": "🔥 Oak Hill fell.\r\nCall #4, now", "spans": [[2, 10, "SITE"], [23, 25, "UNIT"]]},
    {"text": "青石站2号主变跳闸", "spans": [[0, 3, "SITE"], [3, 7, "UNIT"], [0, 2, "LOC"]]},
    {"text": "All clear", "spans": []},
]
WRITTEN = ["jsonl", "doccano", "label-studio", "cluener", "hf", "conll", "conllu", "brat"]
BINARY = ["parquet", "docbin"]
TYPED = {
    "jsonl": [
        '{"text": "a b c", "spans": [], "partial": true, "outside": [[2, 3]], "tokens": [[0, 1]], '
        '"discontinuous": [{"label": "X", "fragments": [[0, 1], [4, 5]]}]}'
    ],
    "doccano": [
        '{\n"data": "a b", "entities": [{"start_offset": 0, "end_offset": 1, "label": "X"}]}'
    ],
    "label-studio": [
        '[{"id": 1, "annotation_id": 2, "text": "a b", '
        '"label": [{"start": 0, "end": 1, "labels": ["X"]}]}]'
    ],
    "hf": [
        '{"id": 1, "tokens": ["a", "b", ""], "ner_tags": [1, -1, 0], "pos_tags": ["N", "V", "X"]}'
    ],
    "conll": [
        "-DOCSTART- -X- O\n\n# id = 1\nOak NNP I-SITE\nfell VBD O\n\n# SYM O\n",
        "Log\nsent_id\tword\ttag\n1\t青\tB\n\t石\tE\n2\t站\tS\n",
    ],
    "conllu": [
        "1-2\tdu" + "\t_" * 8 + "\n1\tde\t_\tADP" + "\t_" * 6 + "\n2\tle\t_\tDET" + "\t_" * 6
    ],
    "segmented": ["主变  已  跳闸  。\n\n线路\u3000复电\u3000了 OK\n"],
    "csv": [
        'Sentence #,Word,POS,Tag\n1,Oak,NNP,B-SITE\n,",",",",O\n2,fell,VBD,O\n',
        'Log\ntext;label\n"Oak\nfell";"[[0, 3, ""SITE""]]"\nAll clear;[]\n',
        "tokens\ttags\n['a' 'b']\t['B-X', 'O']\n",
        "text,start,end,label\nOak fell,0,3,SITE\n,4,8,ACT\n",
        "Oak fell\tB-SITE O\n青石站\tB-X I-X O\n",
    ],
}
PARSERS = [*WRITTEN, *BINARY, "segmented", "csv", "parallel", "wordlist", "word2vec"]
PIECES = [
    *"\t\n\r ,;|\"'#[]{}:-_/\\=0O\x02\x85\u2028\u3000\u200b\u200d\ufeff\u0301²٣🔥站",
    *("\r\n", "\n\n", "B-", "I-X", "-1", "1e999", "9" * 30, "null", "NaN", "\\ud83d", "\\u0000"),
    *("text", "label", "tokens", "tag", "sentence_id", "start", "end", "-DOCSTART-", "T1", "data"),
]
VALUES = [
    None,
    True,
    -1,
    0,
    3,
    2.5,
    1e308,
    10**30,
    "",
    " ",
    "O",
    "B-X",
    [],
    {},
    [[]],
    [{}],
    ["a"],
    [0, 1],
]
OPTIONS = {
    "task": ["ner", "pos", "cws"],
    "scheme": ["iob1", "bmes"],
    "tag_column": [0, 1, 2, -1, -2, 9, "tag", "label", "text"],
    "text_column": [0, 1, 2, -1, -9, "text", "word", "label"],
    "label_names": [("O", "B-X", "I-X")],
    "offsets": ["utf-16", "code-points"],
    "crlf": ["one", "two"],
    "encoding": ["gbk", "utf-16"],
    **{name: [True] for name in ("true_negatives", "predictions", "strict")},
}
Files = dict[str, bytes]  # the first is the one to open


def samples(parser: str, scratch: Path) -> list[Files]:
    if parser == "parallel":
        return [{"words.txt": "Oak fell\n青 石 站\n".encode(), "tags.txt": b"B-X O\nB-X I-X O\n"}]
    if parser == "wordlist":
        lists = ["主变 120 n\n套管\tSITE\n", 'term,type\n"Oak, Hill",SITE,forced\nRoute 66,SITE\n']
        return [{"data": own.encode()} for own in lists]
    if parser == "word2vec":
        return [{"data": "2 3\n站 0.1 -2 3e-1\nOak Hill 1 2 3\n".encode()}]
    found = [{"data": own.encode()} for own in TYPED.get(parser, [])]
    if parser in (*WRITTEN, *BINARY):
        documents = [
            kintag.Document(
                own["text"],
                [
                    kintag.Span(a, b, label, own["text"][a:b])
                    for a, b, label in sorted(own["spans"])
                ],
            )
            for own in RECORDS
        ]
        Writer(to=parser, source="sample", task="ner").save(documents, path := scratch / "sample")
        if parser != "brat":
            return [*found, {"data": path.read_bytes()}]
        pair = {name: (path / name).read_bytes() for name in ("1.ann", "1.txt")}
        found = [pair, pair | {"1.ann": b"T1\tX 2 5;11 15\tOak fell\nR1\tIn Arg1:T1 Arg2:T1\n"}]
    return found


def damaged(content: bytes, chance: random.Random) -> bytes:
    if content.startswith(b"x\x9c") and chance.random() < 0.9:  # or only the checksum is tested
        return zlib.compress(damaged(zlib.decompress(content), chance))
    for _ in range(chance.choice([1, 1, 2, 3, 8])):
        start = chance.randrange(len(content) + 1)
        stop = start + chance.choice([0, 0, 1, 1, 2, 10, 100])
        kind, piece = chance.random(), chance.choice(PIECES).encode()
        if kind < 0.35 and content[:1] in (b"{", b"["):
            content = _with_other_value(content, chance)
        elif kind < 0.55:
            parts = re.split(rb"([\s,;]+)", content)
            parts[chance.randrange(len(parts))] = chance.choice([piece, b"", chance.choice(parts)])
            content = b"".join(parts)
        elif kind < 0.65:
            lines = content.splitlines(keepends=True) or [b""]
            content = b"".join(chance.choices(lines, k=chance.randrange(2 * len(lines) + 1)))
        elif kind < 0.72:
            content = content[:start] + chance.randbytes(1) + content[start + 1 :]
        elif kind < 0.725:
            content = content[:start] + (content[start:stop] or piece) * 20_000 + content[stop:]
        else:
            content = content[:start] + piece * chance.randrange(3) + content[stop:]
        content = content[:LARGEST]
    return content


def _with_other_value(content: bytes, chance: random.Random) -> bytes:
    lines = [content] if content[:1] == b"[" else content.splitlines()
    i = chance.randrange(len(lines))
    try:
        node = root = [json.loads(lines[i])]
    except (ValueError, RecursionError):
        return content
    while True:
        key = chance.choice(list(node) if isinstance(node, dict) else range(len(node)))
        if node is not root and chance.random() < 0.1:
            del node[key]
            break
        if not (isinstance(node[key], dict | list) and node[key]) or chance.random() < 0.15:
            node[key] = chance.choice(VALUES)
            break
        node = node[key]
    lines[i] = json.dumps(root[0]).encode()
    return b"\n".join(lines)


def use(parser: str, path: Path, chance: random.Random) -> None:
    """Read a file, and do with it what the commands would."""
    if parser == "wordlist":
        assert all(entry.term.strip() for entry in read_word_list(path, "utf-8", ["SITE"]))
        return
    if parser == "word2vec":
        assert len({len(vector) for _, vector in read_vectors(path, "utf-8")}) == 1
        return
    options = {k: chance.choice(own) for k, own in OPTIONS.items() if chance.random() < 0.06}
    reading = Reading(format=chance.choice([None, parser]), **options)
    if chance.random() < 0.15:
        assert all(isinstance(own.text, str) for own in stream(path, reading).documents)
        return
    corpus = read_corpus(path, reading, labelled=chance.random() < 0.5)
    for document in corpus.documents:
        for span in document.spans or ():
            assert span.label
            assert span.text == document.text[span.start : span.end] != ""
        assert all(token.text for token in document.tokens)
    json.dumps(describe_corpus(corpus))
    writer = Writer(to=chance.choice([*WRITTEN[:-1], "html"]), source="", task=corpus.task)
    io.BytesIO().writelines(part.encode() for part in writer.serialise(corpus.documents))


def runs(parser: str, seed: int, go_on: Callable[[], bool]) -> Iterator[tuple[str, Files]]:
    """Each run's outcome, which is read, refused or a traceback, with its files."""
    chance = random.Random(seed)
    with tempfile.TemporaryDirectory() as scratch:
        seeds = samples(parser, Path(scratch))
        (folder := Path(scratch, "run")).mkdir()
        while go_on():
            files = dict(chance.choice(seeds))
            name = chance.choice(list(files))
            files[name] = damaged(files[name], chance)
            for name, content in files.items():
                (folder / name).write_bytes(content)
            try:
                use(parser, folder / next(iter(files)), chance)
                outcome = "read"
            except kintag.KintagError:
                outcome = "refused"
            except Exception:
                outcome = traceback.format_exc(limit=-3)
            yield outcome, files


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("parsers", nargs="*", default=PARSERS)
    options.add_argument("--seconds", type=float, default=600, help="of CPU time for each")
    options.add_argument("--seed", type=int, default=0)
    arguments = options.parse_args()

    def hang(*_: object) -> None:
        raise RuntimeError("hang")

    signal.signal(signal.SIGVTALRM, hang)
    for parser in arguments.parsers:
        end, counts = time.process_time() + arguments.seconds, Counter()

        def go_on(end: float = end) -> bool:
            signal.setitimer(signal.ITIMER_VIRTUAL, HANG)
            return time.process_time() < end

        for outcome, files in runs(parser, arguments.seed, go_on):
            place = "".join(re.findall(r'\w+\.pyx?", line \d+', outcome)[-1:]) or outcome
            counts[place] += 1
            if place != outcome and counts[place] == 1:
                print(outcome, {name: own[:400] for name, own in files.items()}, flush=True)
        print(f"{parser}: {dict(counts)}", flush=True)


if __name__ == "__main__":
    main()
