"""CPU time and peak memory for one long document, on one line and with no punctuation.

python benchmarks/long_document.py MODEL [--kinds english chinese] [--megabytes 1 2.5 10]
"""

import argparse
import os
import random
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

ENGLISH = "the crew from Elm Yard checked a relay at Oak Hill and found that it had failed again"
CHINESE = "张三 先生 曾任 青石 电力 公司 总经理 高级 工程师 主变 再次 跳闸 的 和 已 复电 了"
# What each kind of text is drawn from.
KINDS = {
    "english": [f"{word} " for word in ENGLISH.split()],
    "chinese": CHINESE.split(),
    "word": list("abcdefgh"),
    "letters": ["a ", "b "],
    "digits": list("0123456789"),
    "spaces": [" "],
    "flags": ["🇫🇷", "🇯🇵"],
    "joiners": ["👩\u200d"],
    "marks": ["\u0301", "\u0316"],
}
PYTHON = """
import sys, kintag
model, path, evidence, *memory = sys.argv[1:]
tagger = kintag.load(model, memory=memory[0] if memory else None, threads=1)
text = open(path, encoding="utf-8").read()
print(len(tagger.tag(text, evidence=int(evidence)).spans))
"""


def write(path: Path, kind: str, n_bytes: int) -> None:
    """A block at a time, since a child's peak memory starts from its parent's."""
    rng = random.Random(0)
    with path.open("wb") as file:
        file.write(b"" if kind == "spaces" else b"a")
        while file.tell() < n_bytes:
            file.write("".join(rng.choices(KINDS[kind], k=1000)).encode())


def measure(arguments: list[object], *, prints: bool) -> tuple[float, float, str]:
    """CPU seconds, peak megabytes, and what the process printed."""
    out = subprocess.PIPE if prints else subprocess.DEVNULL
    process = subprocess.Popen([sys.executable, *map(str, arguments)], stdout=out, text=True)
    printed = process.stdout.read().strip() if prints else ""
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit("Tagging failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, printed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=list(KINDS))
    parser.add_argument("--megabytes", nargs="+", type=float, default=[1, 2.5, 10])
    parser.add_argument("--through", nargs="+", choices=["python", "command"], default=["command"])
    parser.add_argument("--memory", choices=["none", "knn", "graph"])
    parser.add_argument("--evidence", type=int, default=0)
    args = parser.parse_args()
    memory = [args.memory] if args.memory else []
    with TemporaryDirectory() as scratch:
        path = Path(scratch, "document.txt")
        flags = ["--from=text", "--threads=1", f"--evidence={args.evidence}"]
        flags += [f"--memory={mode}" for mode in memory]
        ways = {
            "python": ["-c", PYTHON, args.model, path, args.evidence, *memory],
            "command": ["-m", "kintag", "tag", args.model, path, *flags],
        }
        for kind in args.kinds:
            for size in args.megabytes:
                write(path, kind, int(size * 1e6))
                for way in args.through:
                    seconds, peak, n_spans = measure(ways[way], prints=way == "python")
                    print(
                        f"{kind:8} {size:4g} MB  {way:8}{seconds:7.1f} s {seconds / size:6.1f} s/MB"
                        f" {peak:5.0f} MB peak" + (f" {int(n_spans):10,} spans" if n_spans else ""),
                        flush=True,
                    )


if __name__ == "__main__":
    main()
