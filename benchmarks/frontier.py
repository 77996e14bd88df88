"""Accuracy against speed for kintag and its peers, on the same cores: a table and a chart.

python benchmarks/frontier.py DATA [--cores 2] [--corpora NAME...] [--only-existing] [--singly]

Missing models are made under RUNS, which takes hours. Scores and the peers' best batch sizes are
kept in RUNS/frontier.json, so a second run only times. Every pass is in a new process that has
warmed up on other text. It needs Linux.
"""

import os

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # it counts the cores before the processes are pinned

import argparse
from pathlib import Path

from contest import chart, entrants, table
from contest.corpus import TITLES, Corpus
from contest.measuring import Conditions, measure


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("--corpora", nargs="+", choices=TITLES, default=list(TITLES))
    parser.add_argument("--cores", type=int, choices=[1, 2], default=1)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=4, help="for a slow tagger, in a round")
    parser.add_argument("--runs", type=Path, default=Path("runs"))
    parser.add_argument("--only-existing", action="store_true", help="leave missing models out")
    parser.add_argument("--spacy-steps", type=int, default=6000, help="if it has to be trained")
    parser.add_argument("--singly", action="store_true", help="a call a text; draws no chart")
    parser.add_argument("--texts", type=Path, help="time on this file instead; draws no chart")
    parser.add_argument("--evidence", type=int, default=0, help="examples a span; draws no chart")
    parser.add_argument(
        "--chart", type=Path, default=Path(__file__).parents[1] / "docs/frontier.svg"
    )
    args = parser.parse_args()
    if args.cores > len(os.sched_getaffinity(0)):
        parser.error(f"this process can't use {args.cores} cores")
    return args


def main() -> None:
    args = arguments()
    cores, makes = sorted(os.sched_getaffinity(0))[: args.cores], not args.only_existing
    conditions = Conditions(
        cores=cores,
        n_rounds=args.rounds,
        seconds=args.seconds,
        singly=args.singly,
        texts=args.texts,
    )
    fields = {}
    for corpus in (Corpus(name, args.data) for name in args.corpora):
        field = entrants.peers(corpus, args.runs / "peers", n_steps=args.spacy_steps, makes=makes)
        fields[corpus] = field + entrants.models(
            corpus, args.runs, evidence=args.evidence, makes=makes
        )
    source = args.texts.name if args.texts else "Raw test text"
    title = f"{source} on {'one core' if args.cores == 1 else 'two cores'}"
    title += ", a call a text" * args.singly + ", with evidence" * bool(args.evidence)
    print(f"{title}; the median of {args.rounds} interleaved rounds.\n", flush=True)
    is_plain, results = not (args.singly or args.evidence or args.texts), {}
    for corpus, field in fields.items():
        if field:
            rows = results[corpus] = measure(field, corpus, conditions, args.runs / "frontier.json")
            print(*table.table(corpus, rows), "", sep="\n", flush=True)
            if is_plain:
                print(*table.verdicts(corpus, rows), "", sep="\n", flush=True)
    if is_plain and results:
        chart.draw(results, f"{title}. Bars are 95% intervals of F1.", args.chart)


if __name__ == "__main__":
    main()
