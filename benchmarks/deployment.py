"""Time three real sites on loopback beside `federate simulate`, from the commands to the models.

python benchmarks/deployment.py DATA [--epochs N]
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

SITES = ["site-1", "site-2", "site-3"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--epochs", type=int)
    args = parser.parse_args()
    documents, settings = kintag.read(args.data / "power_grid/train.txt"), {"epochs": args.epochs}
    with TemporaryDirectory() as name:
        folder = Path(name)
        files = [corpora.save(documents[i::3], folder / f"{i}.jsonl") for i in range(3)]
        hub, *kits = kintag.federate.init(SITES, output=folder / "kits", **settings)
        # The parties share one machine, so each gets one thread.
        real = timed(
            [
                ["serve", hub],
                *(
                    ["join", kit, file, "-o", folder / kit.name, "--threads", "1"]
                    for kit, file in zip(kits, files, strict=True)
                ),
            ],
            {"OMP_NUM_THREADS": "1"},
        )
        options = ["--no-baselines", *(["--epochs", str(args.epochs)] if args.epochs else [])]
        simulated = timed([["simulate", *files, "-o", folder / "simulated", *options]], {})
    print(f"real {real:.0f} s, simulated {simulated:.0f} s: {real / simulated:.2f} times")


def timed(commands: list[list], environment: dict[str, str]) -> float:
    started, program = time.perf_counter(), [sys.executable, "-m", "kintag", "federate"]
    running = [subprocess.Popen([*program, *own], env=os.environ | environment) for own in commands]
    if any([process.wait() for process in running]):  # noqa: C419 (every one is waited for)
        sys.exit("A command failed.")
    return time.perf_counter() - started


if __name__ == "__main__":
    main()
