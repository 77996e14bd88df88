"""Timing several contenders on the same texts."""

import time
from collections.abc import Callable, Mapping


def interleaved_rates(
    contenders: Mapping[str, Callable[[list[str]], object]],
    texts: list[str],
    n_tokens: int,
    *,
    n_rounds: int,
) -> dict[str, list[float]]:
    """Each contender's tokens a second in each round, after a short warm-up."""
    rates: dict[str, list[float]] = {name: [] for name in contenders}
    for contender in contenders.values():
        contender(texts[:12])
    for _ in range(n_rounds):
        for name, contender in contenders.items():
            started = time.perf_counter()
            contender(texts)
            rates[name].append(n_tokens / (time.perf_counter() - started))
    return rates
