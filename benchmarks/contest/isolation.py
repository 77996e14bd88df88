"""Running jobs in forks of a process that has imported every library, but never tagged.

So each job starts with empty caches, and leaves no threads or memory behind for the next.
"""

import gc
import multiprocessing
import sys
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout
from multiprocessing.connection import Connection, wait
from typing import Any

FORK = multiprocessing.get_context("fork")


def together(jobs: Sequence[Callable[[], Any]]) -> list[Any]:
    """The jobs' results, in order. If one fails, the rest are stopped."""

    def run(job: Callable[[], Any], pipe: Connection) -> None:
        gc.freeze()  # or it would pay for collecting among the other contenders' libraries
        with redirect_stdout(sys.stderr):
            pipe.send(job())

    processes = {}
    for job in jobs:
        ours, theirs = FORK.Pipe(duplex=False)
        processes[ours] = FORK.Process(target=run, args=(job, theirs))
        processes[ours].start()
        theirs.close()
    results = {}
    try:
        while waiting := [pipe for pipe in processes if pipe not in results]:
            results |= {pipe: pipe.recv() for pipe in wait(waiting)}
    except EOFError:
        sys.exit("A contender failed.")
    finally:
        for pipe, process in processes.items():
            if pipe not in results:
                process.kill()
            process.join()
    return [results[pipe] for pipe in processes]


def apart(job: Callable[[], Any]) -> Any:
    return together([job])[0]
