"""The commands that score: evaluate and score."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from kintag import api
from kintag.cli import options as o
from kintag.cli.printing import show_json, show_scores
from kintag.render.progress import Reporter
from kintag.settings import Reading
from kintag.workflows.comparison import compare


@o.reads(*o.LABELS, "strict")
def evaluate(
    model: o.Model,
    gold: Annotated[str, Argument(help="A labelled file.")],
    memory: o.UseMemory = None,
    raw: Annotated[bool, Option("--raw", help="Ignore the file's tokens; split its text.")] = False,
    json: o.Json = False,
    report: Annotated[
        Path | None, Option(help="Also write a page of scores, confusions and errors.")
    ] = None,
    threads: o.Threads = None,
    device: o.Device = None,
    **reading: Any,
) -> None:
    """Score a model on a labelled file."""
    tagger = api.load(model, memory=memory, threads=threads, device=device)
    result = api.evaluate(tagger, gold, raw=raw, report=report, quiet=False, **reading)
    strict = reading["strict"]
    if json:
        show_json(result.to_dict() | {"strict": strict})
        return
    show_scores(result.scores, scheme=result.scheme, strict=strict)
    print()
    print(result.circumstances())


@o.reads(*o.LABELS, "task", "strict")
def score(
    gold: Annotated[str, Argument(help="A labelled file; alone, its last two tag columns.")],
    predicted: Annotated[str | None, Argument(help="The same texts, as tagged.")] = None,
    seen: Annotated[
        str | None, Option(help="The training file, or a list of its words or mentions.")
    ] = None,
    json: o.Json = False,
    **reading: Any,
) -> None:
    """Score predictions that are already in a file."""
    strict = reading["strict"]
    result = compare(gold, predicted, Reading.checked(**reading), seen=seen)
    for corpus in (result.gold, result.predicted):
        Reporter().note(corpus.summary())
    if json:
        show_json(result.scores.to_dict() | {"scheme": result.gold.scheme, "strict": strict})
    else:
        show_scores(result.scores, scheme=result.gold.scheme, strict=strict)
