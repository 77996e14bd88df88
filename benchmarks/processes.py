"""Training under torchrun against training in one process, with the same threads in each.

python benchmarks/processes.py DATA CORPUS [--processes N...] [--threads N] [OPTION]...

Other options go to kintag train. Pass --epochs, or a small corpus gets more in more processes.
"""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import corpora

import kintag

LOOPBACK = "--rdzv-backend c10d --rdzv-conf store_type=file --local-addr 127.0.0.1"


def timed(n_processes: int, arguments: list[object]) -> tuple[float, float]:
    """Seconds from the first step to the end of the last epoch, and for the whole command."""
    launcher = f"-m torch.distributed.run --nproc-per-node {n_processes} {LOOPBACK}".split()
    command = [sys.executable, *launcher * (n_processes > 1), "-m", "kintag", "train"]
    environment = os.environ | {"TORCH_DISABLE_SHARE_RDZV_TCP_STORE": "1"}
    started = time.perf_counter()
    with subprocess.Popen(
        [*command, *map(str, arguments)], env=environment, stderr=subprocess.PIPE, text=True
    ) as process:
        lines = [(time.perf_counter(), line) for line in process.stderr]
    if process.returncode:
        sys.exit("".join(line for _, line in lines))
    first = next(at for at, line in lines if "for up to" in line)
    last = max(at for at, line in lines if line.startswith("Epoch "))
    return last - first, time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("corpus", choices=corpora.NAMES)
    parser.add_argument("--processes", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--threads", type=int, default=1)
    args, options = parser.parse_known_args()
    with TemporaryDirectory() as scratch:
        train, dev, test = corpora.splits(args.corpus, args.data, Path(scratch))
        options += ["--threads", args.threads, *(["--dev", dev] if dev else [])]
        times = []
        for n in args.processes:
            model = Path(scratch, f"model-{n}")
            epochs, whole = timed(n, [train, "-o", model, *options])
            times.append(epochs)
            f1 = kintag.evaluate(kintag.load(model), test).scores.overall.f1
            print(
                f"{n} x {args.threads} threads: epochs {epochs:6.1f} s ({times[0] / epochs:.2f}x), "
                f"whole command {whole:6.1f} s, test F1 {100 * f1:.2f}",
                flush=True,
            )


if __name__ == "__main__":
    main()
