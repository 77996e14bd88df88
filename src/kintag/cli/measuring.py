"""The commands that score: evaluate and score."""

from typing import Annotated

from typer import Argument, Option

from kintag import api
from kintag.cli import options as o
from kintag.cli.printing import show_json, show_scores
from kintag.formats.reading import read_corpus
from kintag.render.progress import Reporter
from kintag.workflows import evaluation
from kintag.workflows.comparison import compare


def evaluate(
    model: o.Model,
    gold: Annotated[str, Argument(help="A labelled file.")],
    memory: o.UseMemory = None,
    raw: Annotated[bool, Option("--raw", help="Ignore the file's tokens; split its text.")] = False,
    strict: o.Strict = False,
    json: o.Json = False,
    threads: o.Threads = None,
    format: o.From = None,
    encoding: o.Encoding = "utf-8",
    scheme: o.Scheme = None,
    tag_column: o.TagColumn = None,
) -> None:
    """Score a model on a labelled file."""
    tagger = api.load(model, memory=memory, threads=threads)
    corpus = read_corpus(gold, o.reading(locals() | {"task": tagger.task}), labelled=True)
    Reporter().note(corpus.summary())
    result = evaluation.evaluate(tagger, corpus, raw=raw)
    if json:
        show_json(result.to_dict() | {"strict": strict})
        return
    show_scores(result.scores, scheme=result.scheme, strict=strict)
    print()
    if result.joint:
        print(f"From raw text, words and tags together: F1 {100 * result.joint.overall.f1:.2f}.")
    print(
        f"Memory mode {result.memory}. Of {result.n_texts:,} gold texts, {result.n_in_memory:,} "
        f"({result.n_in_memory / result.n_texts:.1%}) are already in the memory, "
        f"and {result.n_in_dev:,} in the model's dev split."
    )


def score(
    gold: Annotated[str, Argument(help="A labelled file; alone, its last two tag columns.")],
    predicted: Annotated[str | None, Argument(help="The same texts, as tagged.")] = None,
    seen: Annotated[
        str | None, Option(help="The training file, or a list of its words or mentions.")
    ] = None,
    strict: o.Strict = False,
    json: o.Json = False,
    format: o.From = None,
    encoding: o.Encoding = "utf-8",
    task: o.Task = None,
    scheme: o.Scheme = None,
    tag_column: o.TagColumn = None,
) -> None:
    """Score predictions that are already in a file."""
    result = compare(gold, predicted, o.reading(locals()), seen=seen)
    for corpus in (result.gold, result.predicted):
        Reporter().note(corpus.summary())
    if json:
        show_json(result.scores.to_dict() | {"scheme": result.gold.scheme, "strict": strict})
    else:
        show_scores(result.scores, scheme=result.gold.scheme, strict=strict)
