"""Notes and progress bars on standard error."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from kintag.render.terminal import console, printable

_LOG_EVERY = 30.0  # seconds between progress lines where there is no terminal to redraw


class Reporter:
    def __init__(self, *, quiet: bool = False) -> None:
        self._console = console(stderr=True)
        self._console.quiet = quiet

    def note(self, message: str) -> None:
        self._console.print(printable(message))

    @contextmanager
    def progress(self, title: str, total: int, done: int = 0) -> Iterator[Callable[[int], None]]:
        """Show how far a job is and the time left. Yields a function that advances it."""
        if self._console.quiet or not (self._console.is_terminal or self._console.is_jupyter):
            yield self._logged(title, total, done)
            return
        from rich.progress import Progress  # kept off the start-up path of tagging

        with Progress(console=self._console, transient=True, speed_estimate_period=300) as bar:
            task = bar.add_task(title, total=total, completed=done)
            yield lambda amount: bar.advance(task, amount)

    def _logged(self, title: str, total: int, done: int) -> Callable[[int], None]:
        started = logged = time.monotonic()
        at_start = done

        def advance(amount: int) -> None:
            nonlocal done, logged
            done += amount
            now = time.monotonic()
            if now - logged >= _LOG_EVERY and at_start < done < total:
                logged = now
                left = timedelta(
                    seconds=round((now - started) * (total - done) / (done - at_start))
                )
                self.note(f"{title}: {done / total:.0%}, {left} left")

        return advance
