"""Requests of ever-new words while corrections come and go: errors, memory and answers.

python benchmarks/soak.py MODEL [--requests N] [--changes N] [--clients N]

It works on copies of the model. Each answer must equal that of a serial Python call, made with the
corrections that were in force at some moment while the request was open. It needs Linux.
"""

import argparse
import asyncio
import json
import random
import shutil
import string
import time
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

from clients import Client, Served, served

import kintag

_ALPHABETS = {"word": string.ascii_lowercase, "character": [*map(chr, range(0x4E00, 0x9FA0))]}
_REMOVAL_EVERY = 5  # changes; it removes the correction before it
_N_READINGS = 10


@dataclass(frozen=True)
class Asked:
    text: str
    answer: bytes
    n_done: int  # changes that were acknowledged before it was sent
    n_begun: int  # changes that had been sent when it was answered


@dataclass
class Run:
    asked: list[Asked] = field(default_factory=list)
    changes: list[dict | int] = field(default_factory=list)  # a record to add, or an id to remove
    megabytes: list[float] = field(default_factory=list)  # resident, after each tenth
    n_done: int = 0


class Writer:
    """Makes up texts: a training sentence with a new word in it, or with a corrected one."""

    def __init__(self, tagger: kintag.Tagger, n_changes: int) -> None:
        self._rng = random.Random(0)
        self._alphabet, self._gap = _ALPHABETS[tagger.unit], " " * (tagger.unit == "word")
        self._frames = [example.text for example in tagger.examples()]
        self.corrections = [self._correction(tagger.labels) for _ in range(n_changes + 1)]

    def text(self, n_changes: int) -> str:
        """A tenth hold the correction that has just come, or is about to."""
        text = self._word() + self._gap + self._rng.choice(self._frames)
        if self._rng.random() < 0.1:
            text += "\n" + self.corrections[max(n_changes - self._rng.randrange(3), 0)]["text"]
        return text

    def _word(self) -> str:
        return "".join(self._rng.choices(self._alphabet, k=8 if self._gap else 4))

    def _correction(self, labels: list[str]) -> dict:
        word = self._word()
        span = {"start": 0, "end": len(word), "label": self._rng.choice(labels)}
        text = word + self._gap + self._rng.choice(self._frames)
        return {"text": text, "spans": [span], "partial": True}


async def _load(
    server: Served, writer: Writer, n_requests: int, n_changes: int, n_clients: int
) -> Run:
    run, numbers, due = Run(), iter(range(1, n_requests + 1)), asyncio.Semaphore(0)

    async def keep_asking() -> None:
        async with Client(server) as client:
            for number in numbers:
                n_done, text = run.n_done, writer.text(run.n_done)
                answer = await client.call("POST", "/tag", {"texts": [text]})
                run.asked.append(Asked(text, answer, n_done, len(run.changes)))
                if number % (n_requests // (n_changes + 1)) == 0:
                    due.release()
                if number % (n_requests // _N_READINGS) == 0:
                    run.megabytes.append(await client.metric("process_resident_memory_bytes") / 1e6)

    async def keep_correcting() -> None:
        newest = None
        async with Client(server) as client:
            for number, record in enumerate(writer.corrections[:n_changes], 1):
                await due.acquire()
                if number % _REMOVAL_EVERY:
                    run.changes.append(record)
                    answer = await client.call("POST", "/memory", {"documents": [record]})
                    newest = json.loads(answer)["corrections"][0]["id"]
                else:
                    run.changes.append(newest)
                    await client.call("DELETE", f"/memory/{newest}")
                run.n_done = number

    await asyncio.gather(keep_correcting(), *(keep_asking() for _ in range(n_clients)))
    return run


def _differing(run: Run, tagger: kintag.Tagger) -> list[Asked]:
    """Go through the same changes, one call at a time."""
    left, wrong = run.asked, []
    for n_made, change in enumerate([*run.changes, None]):
        left = [
            own
            for own in left
            if own.n_done > n_made
            or json.loads(own.answer)["documents"] != [tagger.tag(own.text).to_dict()]
        ]
        wrong += [own for own in left if own.n_begun == n_made]
        left = [own for own in left if own.n_begun > n_made]
        if isinstance(change, dict):
            tagger.memory.add([change])
        elif change is not None:
            tagger.memory.remove([change])
    return wrong


def soak(
    model: Path, *, n_requests: int, n_changes: int, n_clients: int = 16
) -> tuple[Run, list[Asked]]:
    """The run, and the answers that differ. Any answer but a success raises."""
    with TemporaryDirectory() as scratch:
        serial = kintag.load(shutil.copytree(model, Path(scratch, "serial")), threads=1)
        with served(shutil.copytree(model, Path(scratch, "served"))) as server:
            writer = Writer(serial, n_changes)
            run = asyncio.run(_load(server, writer, n_requests, n_changes, n_clients))
        return run, _differing(run, serial)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("--requests", type=int, default=100_000)
    parser.add_argument("--changes", type=int, default=200)
    parser.add_argument("--clients", type=int, default=16)
    args = parser.parse_args()
    started = time.perf_counter()
    run, wrong = soak(
        args.model, n_requests=args.requests, n_changes=args.changes, n_clients=args.clients
    )
    n_corrected = sum(b'"source"' in own.answer for own in run.asked)
    n_racing = sum(own.n_done < own.n_begun for own in run.asked)
    print(f"{len(run.asked):,} requests and {len(run.changes):,} changes, with no error")
    print(f"{n_corrected:,} answers cite a correction; {n_racing:,} overlapped a change")
    print(f"{len(wrong):,} differ from serial calls")
    print("Resident MB after each tenth:", *(f"{size:.1f}" for size in run.megabytes))
    print(f"{time.perf_counter() - started:.0f} s in all")


if __name__ == "__main__":
    main()
