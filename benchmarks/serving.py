"""Single sentences over HTTP from many clients, beside the Python API's batches.

python benchmarks/serving.py MODEL FILE [--sentences N] [--rounds N] [--clients N]

The two take turns on the same sentences. CPU time is read from /proc, so it needs Linux.
"""

import argparse
import asyncio
import json
import random
import statistics
import time
from pathlib import Path

import numpy as np
from clients import Client, Served, served

import kintag


async def send(server: Served, texts: list[str], n_clients: int) -> tuple[list[bytes], list[float]]:
    """Each text's answer, and the seconds that it took."""
    answers, seconds, rest = [b""] * len(texts), [], iter(enumerate(texts))

    async def keep_asking() -> None:
        async with Client(server) as client:
            for i, text in rest:
                started = time.perf_counter()
                answers[i] = await client.call("POST", "/tag", {"texts": [text]})
                seconds.append(time.perf_counter() - started)

    await asyncio.gather(*(keep_asking() for _ in range(n_clients)))
    return answers, seconds


async def metric(server: Served, name: str) -> float:
    async with Client(server) as client:
        return await client.metric(name)


async def compare(server: Served, tagger: kintag.Tagger, texts: list[str], args) -> None:
    rates: dict[str, list[float]] = {"Python API": [], "HTTP": []}
    cpu = dict.fromkeys(rates, 0.0)
    latencies: list[float] = []
    list(tagger.tag_many(texts[:50]))
    await send(server, texts[:50], args.clients)
    for _ in range(args.rounds):
        started, used = time.perf_counter(), time.process_time()
        expected = list(tagger.tag_many(texts))
        rates["Python API"].append(len(texts) / (time.perf_counter() - started))
        cpu["Python API"] += time.process_time() - used

        used, started = await metric(server, "process_cpu_seconds_total"), time.perf_counter()
        answers, seconds = await send(server, texts, args.clients)
        rates["HTTP"].append(len(texts) / (time.perf_counter() - started))
        cpu["HTTP"] += await metric(server, "process_cpu_seconds_total") - used
        latencies += seconds
        if [json.loads(a)["documents"][0] for a in answers] != [d.to_dict() for d in expected]:
            raise SystemExit("The server's answers differ from the Python API's.")

    for name, own in rates.items():
        spread = f"({min(own):,.0f} to {max(own):,.0f})"
        each = 1000 * cpu[name] / (args.rounds * len(texts))
        print(f"{name:12}{statistics.median(own):9,.1f} sentences/s {spread:20}{each:7.2f} ms CPU")
    share = statistics.median(np.divide(rates["HTTP"], rates["Python API"]))
    batch = [await metric(server, f"kintag_batch_texts_{part}") for part in ("sum", "count")]
    print(f"HTTP reaches {share:.0%}, with {batch[0] / batch[1]:.1f} sentences a batch")
    _, alone = await send(server, texts[:100], 1)
    for title, own in ((f"{args.clients} clients", latencies), ("1 client", alone)):
        p50, p99 = 1000 * np.percentile(own, [50, 99])
        print(f"{title:12}p50 {p50:,.1f} ms, p99 {p99:,.1f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("file", type=Path)
    parser.add_argument("--sentences", type=int, default=1000)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--clients", type=int, default=16)
    args = parser.parse_args()
    texts = [document.text for document in kintag.read(args.file)]
    texts = random.Random(0).sample(texts, min(args.sentences, len(texts)))
    print(f"{len(texts):,} sentences, {sum(map(len, texts)):,} characters")
    with served(args.model) as server:
        asyncio.run(compare(server, kintag.load(args.model), texts, args))


if __name__ == "__main__":
    main()
