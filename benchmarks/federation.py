"""Each site's score when federated, alone, pooled, and by a dictionary of its own mentions.

python benchmarks/federation.py DATA NAME [--sites N] [--subsets] [--baselines N] [--pooled]
"""

import argparse
import random
import statistics
import time
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import corpora
from accuracy import dictionary

import kintag
from kintag.federated.simulation import Holding, Simulation, deal
from kintag.render.progress import Reporter
from kintag.settings import Federation, Reading, Settings
from kintag.training.data import gather, labels_of
from kintag.training.resources import Resources

DOMAINS = ("ai", "literature", "music", "politics", "science")
QUIET = Reporter(quiet=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("name", choices=["crossner", *corpora.NAMES])
    parser.add_argument("--sites", type=int, default=8)
    parser.add_argument("--subsets", action="store_true", help="a site keeps 2/3 of the labels")
    parser.add_argument("--share", type=float, default=1, help="of the training data to use")
    parser.add_argument("--baselines", type=int, default=0, help="sites to train alone too")
    parser.add_argument("--scored", type=int, help="federated sites to score; default: all")
    parser.add_argument("--pooled", action="store_true")
    parser.add_argument("--no-federation", action="store_true")
    parser.add_argument("--longest-gram", type=int, help="of the baselines")
    parser.add_argument("--paper", action="store_true")
    parser.add_argument("--dev", action="store_true", help="score on dev instead of test")
    for name in ("seed", "epochs", "local-steps", "batch", "least-count"):
        parser.add_argument(f"--{name}", type=int)
    parser.add_argument("--epsilon", type=float)
    args = parser.parse_args()
    settings = Federation(
        **{k: v for k, v in vars(args).items() if k in Federation.model_fields and v is not None}
    )
    with TemporaryDirectory() as folder:
        holdings = sites(args, settings.seed, Path(folder))
        own = Settings(threads=1, longest_gram=args.longest_gram)
        simulation = Simulation(holdings, own, settings, QUIET)
        if not args.no_federation:
            started = time.perf_counter()
            with simulation.run(Path(folder), exposed=args.paper) as (summary, members):
                names = list(members)[: args.scored]
                scores = {name: simulation.finish(name, members[name])[1] for name in names}
            minutes, megabytes = (time.perf_counter() - started) / 60, summary.n_bytes / 1e6
            print(f"{summary.plan.describe()} {megabytes:.1f} MB a round, {minutes:.1f} minutes.")
            show("federated", scores)
    if args.baselines:
        show("alone", simulation.alone(list(holdings)[: args.baselines]))
        show("own dictionary", {name: looked_up(own) for name, own in holdings.items()})
    if args.pooled:
        show("pooled", simulation.pooled())


def sites(args: argparse.Namespace, seed: int, scratch: Path) -> dict[str, Holding]:
    if args.name == "crossner":
        files = {
            domain: [
                args.data / f"crossner/{domain}/{part}.txt" for part in ("train", "dev", "test")
            ]
            for domain in DOMAINS
        }
    else:
        files = {args.name: corpora.splits(args.name, args.data, scratch)}
    holdings = {}
    for name, (train, dev, test) in files.items():
        data = gather([train], dev, Reading(), previous=None, reporter=QUIET)
        data = replace(data, train=data.train[: round(args.share * len(data.train))])
        holdings[name] = Holding(
            data, Resources("utf-8"), data.dev if args.dev else kintag.read(test)
        )
    if len(holdings) > 1:
        return holdings
    (whole,) = holdings.values()
    shares = deal(whole.data, args.sites, seed=seed)
    if args.subsets:
        rng, labels = random.Random(seed), whole.data.labels
        for i, share in enumerate(shares):
            kept = frozenset(rng.sample(labels, round(2 * len(labels) / 3)))
            train = [replace(d, annotated=kept) for d in only(share.train, kept)]
            shares[i] = replace(share, train=train, dev=[], labels=sorted(labels_of(train)))
    return {f"site-{i + 1}": replace(whole, data=share) for i, share in enumerate(shares)}


def only(documents: list[kintag.Document], labels: frozenset[str]) -> list[kintag.Document]:
    return [replace(d, spans=[s for s in d.spans if s.label in labels]) for d in documents]


def looked_up(holding: Holding) -> kintag.Scores:
    return dictionary(holding.data.train, only(holding.gold, frozenset(holding.data.labels)))


def show(title: str, scores: dict[str, kintag.Scores]) -> None:
    rates = [100 * own.overall.f1 for own in scores.values()]
    line = f"{title}: {statistics.mean(rates):.2f} ({' '.join(f'{rate:.1f}' for rate in rates)})"
    low, high = next(iter(scores.values())).interval
    line += f"; the first's interval {100 * low:.1f}-{100 * high:.1f}"
    if unseen := [100 * own.unseen.f1 for own in scores.values() if own.unseen]:
        line += f"; mentions that the site has not seen {statistics.mean(unseen):.1f}"
    print(line, flush=True)


if __name__ == "__main__":
    main()
