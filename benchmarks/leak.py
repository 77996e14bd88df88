"""Plant secrets in one site's text, and look for them as the coordinator and as another site.

python benchmarks/leak.py DATA [--paper] [--epsilon E] [--load N] [--sites N] [--epochs N]
"""

import argparse
from collections import Counter
from dataclasses import replace
from pathlib import Path
from statistics import fmean

import attacks

from kintag.federated import plan
from kintag.federated.simulation import Holding, deal
from kintag.render.progress import Reporter
from kintag.settings import Federation, Reading
from kintag.training.data import gather
from kintag.training.lattice import public_key
from kintag.training.resources import Resources

N_SECRETS, N_DECOYS, N_LETTERS = 20, 1000, 600


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--sites", type=int, default=8)
    parser.add_argument("--epochs", type=int)
    parser.add_argument("--least-count", type=int)
    parser.add_argument("--epsilon", type=float)
    parser.add_argument("--paper", action="store_true")
    parser.add_argument("--load", type=float, help="another least number of n-grams a row")
    args = parser.parse_args()
    plan.LEAST_LOAD = args.load or plan.LEAST_LOAD
    file = args.data / "power_grid/train.txt"
    data = gather([file], None, Reading(), previous=None, reporter=Reporter(quiet=True))
    counts = Counter(c for d in data.train for c in d.text if "\u4e00" <= c <= "\u9fff")
    alphabet = [letter for letter, _ in counts.most_common(N_LETTERS)]
    secrets = {
        "entities": attacks.strings(alphabet, N_SECRETS, seed=1),
        "entities, three times": attacks.strings(alphabet, N_SECRETS, seed=4),
        "plain text": attacks.strings(alphabet, N_SECRETS, seed=2),
    }
    *others, victim = deal(data, args.sites, seed=0)
    train = attacks.planted(
        victim.train, secrets["entities"] + 3 * secrets["entities, three times"], data.labels[1]
    )
    train = attacks.planted(train[::-1], secrets["plain text"], None)
    holdings = {
        f"site-{i + 1}": Holding(share, Resources("utf-8"), [])
        for i, share in enumerate([*others, replace(victim, train=train)])
    }
    settings = Federation(epochs=args.epochs, epsilon=args.epsilon, least_count=args.least_count)
    decoys = attacks.strings(alphabet, N_DECOYS, seed=3)
    for who, view in attacks.views(holdings, settings, exposed=args.paper).items():
        print(f"{who}: {len(view.updates)} rounds, in which {view.moved:.2%} of the rows moved")
        # With a wrong key, one guess's AUC is a draw around 0.5 with a deviation of 0.065.
        is_guessing = who == "coordinator" and not args.paper
        tries = [replace(view, key=public_key(i)) for i in range(5)] if is_guessing else [view]
        for kind, own in secrets.items():
            found = [each.auc(own, decoys) for each in tries]
            rates = ", ".join(f"{name} {fmean(f[name] for f in found):.2f}" for name in found[0])
            print(f"  {kind}: {view.rebuilt(own, alphabet)} rebuilt; AUC by {rates}", flush=True)


if __name__ == "__main__":
    main()
