"""Characters a second through each way of tagging, on one core and on two, in interleaved rounds.

python benchmarks/interfaces.py MODEL FILE      FILE has a text a line

The small input is the file's first lines. The large one repeats the file until it is some seconds'
work. Each timing has a new process, held to its cores. The command's time includes starting,
reading and writing; the API's starts with the model open and the texts in a list.
"""

import argparse
import os
import statistics
import subprocess
import sys
import time
from collections import deque
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

_SMALL = 500  # texts
_BASELINE = "API, one core"
_WAYS = {  # each with its number of cores
    _BASELINE: ("many", 1),
    "API, two cores": ("many", 2),
    "kintag tag, one core": ("command", 1),
    "kintag tag, two cores": ("command", 2),
    "A call a text, one core": ("singly", 1),
}


def lines_of(file: Path) -> list[str]:
    return file.read_text(encoding="utf-8").removesuffix("\n").split("\n")


def api_seconds(way: str, model: Path, file: Path) -> float:
    """A small input is tagged several times, and its median counts."""
    import kintag  # only now, since libraries count the cores as they load

    tagger, texts, times = kintag.load(model), lines_of(file), []
    deque(tagger.tag_many(texts[:_SMALL]), maxlen=0)
    while not times or (sum(times) < 1 and len(texts) <= _SMALL):
        started = time.perf_counter()
        deque(tagger.tag_many(texts) if way == "many" else map(tagger.tag, texts), maxlen=0)
        times.append(time.perf_counter() - started)
    return statistics.median(times)


def seconds(way: str, n_cores: int, model: Path, file: Path) -> float:
    cores = sorted(os.sched_getaffinity(0))[:n_cores]
    command = [__file__, model, file, "--time", way]
    if way == "command":
        command = ["-m", "kintag", "tag", model, file, "--from", "text"]
    started = time.perf_counter()
    result = subprocess.run(
        [sys.executable, *command],
        stdout=subprocess.DEVNULL if way == "command" else subprocess.PIPE,
        preexec_fn=lambda: os.sched_setaffinity(0, cores),
        check=True,
    )
    return time.perf_counter() - started if way == "command" else float(result.stdout)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("file", type=Path)
    parser.add_argument("--seconds", type=float, default=20, help="of work in the large input")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--time", choices=["many", "singly"], help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.time:
        print(api_seconds(args.time, args.model, args.file))
        return
    if len(os.sched_getaffinity(0)) < 2:
        parser.error("This needs two cores.")
    lines = lines_of(args.file)
    with TemporaryDirectory() as scratch:
        file, small = Path(scratch, "texts.txt"), lines[:_SMALL]
        file.write_text("\n".join(small) + "\n", encoding="utf-8")
        n_large = round(len(small) * args.seconds / seconds("many", 1, args.model, file))
        for title, texts in (("Small", small), ("Large", list(islice(cycle(lines), n_large)))):
            file.write_text("\n".join(texts) + "\n", encoding="utf-8")
            size = sum(map(len, texts))
            rates = {
                name: [] for name, (way, _) in _WAYS.items() if texts is small or way != "singly"
            }
            for _ in range(args.rounds):
                for name, own in rates.items():
                    own.append(size / seconds(*_WAYS[name], args.model, file))
            print(f"{title}: {len(texts):,} texts, {size:,} characters")
            for name, own in rates.items():
                rate, baseline = statistics.median(own), statistics.median(rates[_BASELINE])
                print(f"  {name:26}{rate:11,.0f} characters/s {rate / baseline:6.2f}x", flush=True)


if __name__ == "__main__":
    main()
