"""Printing documents, scores and descriptions."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from statistics import fmean
from typing import Any

from rich.text import Text

from kintag.document import Document, Evidence, Source
from kintag.federate import SiteResult
from kintag.formats.records import dumps
from kintag.formats.writing import Writer
from kintag.render import terminal
from kintag.runtime.tagger import Tagger
from kintag.scoring.scores import SCORE_COLUMNS, Scores, metric_of
from kintag.settings import Scheme, Task
from kintag.workflows.auditing import Finding
from kintag.workflows.racing import Showing

_ONE_A_LINE = ("remarks", "conflicts", "mixed_mentions")
_SOURCES: dict[Source | None, str] = {
    "correction": "as corrected",
    "similar": "follows a correction",
    "term": "a forced term",
}


def emit(writer: Writer, documents: Iterable[Document], output: Path | None) -> None:
    writer.save(documents, output)
    writer.remarks.report(writer.source)


def show_documents(documents: Iterable[Document], task: Task) -> None:
    screen = terminal.console()
    for document in documents:
        spans = document.spans or []
        if task == "cws":
            screen.print(terminal.printable(" ".join(span.text for span in spans)))
        else:
            screen.print(terminal.highlight(document.text, spans))
        for span in spans:
            if span.evidence:
                heading = terminal.labelled(span.text, span.label)
                has_voted = any(item.voted for item in span.evidence)
                relation = _SOURCES.get(
                    span.source, "neighbours voted" if has_voted else "similar to"
                )
                screen.print(Text.assemble("  ", heading, f" {span.score:.2f}, {relation}:"))
                screen.print(*map(_cited, span.evidence), sep="\n")


def _cited(item: Evidence) -> Text:
    kind = "" if item.kind == "example" else f"{item.kind} "
    lead = terminal.printable(f"    {item.weight:.2f} {item.label} {kind}#{item.id}  ")
    return Text.assemble(lead, terminal.in_context(item.text, item.start, item.end))


def show_race(showings: Sequence[Showing], last: Tagger, *, as_json: bool) -> None:
    if as_json:
        print(dumps({"teacher": asdict(showings[0]), "student": asdict(showings[1])}))
        return
    header = ["", f"Dev {metric_of(last.task)}", f"{last.unit.capitalize()}s/s", "Speed"]
    rows = (
        [
            role,
            "no dev" if own.score is None else f"{100 * own.score:.2f}",
            f"{own.tokens_per_second:,.0f}",
            f"{own.tokens_per_second / showings[0].tokens_per_second:.1f}x",
        ]
        for role, own in zip(("Teacher", "Student"), showings, strict=True)
    )
    terminal.console().print(terminal.table(header, rows))


def show_findings(findings: Iterable[Finding]) -> None:
    screen = terminal.console()
    for finding in findings:
        place = terminal.in_context(finding.text, finding.start, finding.end)
        screen.print(Text.assemble(f"{finding.score:.1f} #{finding.id}  ", place))
        for title, spans in (("labelled", finding.labelled), ("suggested", finding.suggested)):
            shown = Text(" ").join(terminal.labelled(span.text, span.label) for span in spans)
            screen.print(Text.assemble(f"  {title:10}", shown or "no entity"))
        screen.print(*map(_cited, finding.evidence), sep="\n")


def show_json(record: Mapping[str, Any]) -> None:
    print(dumps(record))


def show_scores(scores: Scores, *, scheme: Scheme | None, strict: bool) -> None:
    screen = terminal.console()
    screen.print(Text(scores.headline(), "bold"))
    if scheme:
        reading = "strictly" if strict else "as conlleval does (not strict)"
        screen.print(f"Scheme {scheme.upper()}, read {reading}.")
    screen.print()
    screen.print(terminal.table(SCORE_COLUMNS, scores.rows()), soft_wrap=False)
    if scores.mistakes:
        errors = [
            (str(m.count), m.kind, m.gold, m.predicted, ", ".join(m.examples[:3]))
            for m in scores.mistakes
        ]
        screen.print()
        header = ("errors", "kind", "gold", "found", "commonest")
        screen.print(terminal.table(header, errors, n_left=5), soft_wrap=False)


def show_sites(results: Sequence[SiteResult]) -> None:
    columns = {
        title: [getattr(result, title) for result in results]
        for title in ("alone", "federated", "pooled")
    }
    rates = {
        title: [None if scores is None else 100 * scores.overall.f1 for scores in own]
        for title, own in columns.items()
        if any(own)
    }
    for own in rates.values():
        own.append(fmean(rate for rate in own if rate is not None))
    leads = [(result.name, f"{result.n_texts:,}") for result in results]
    rows = [
        (*lead, *("-" if own[i] is None else f"{own[i]:.2f}" for own in rates.values()))
        for i, lead in enumerate([*leads, ("mean", "")] if rates else leads)
    ]
    screen = terminal.console()
    scored = next(filter(None, columns["federated"]), None)
    screen.print(f"Dev {metric_of(scored.task)}:" if scored else "There is no dev set to score on.")
    screen.print(terminal.table(("", "texts", *rates), rows), soft_wrap=False)


def show_lines(lines: Iterable[str]) -> None:
    for line in lines:
        print(terminal.printable(line))


def show_description(description: Mapping[str, Any]) -> None:
    for key, value in description.items():
        title = key.replace("_", " ") + ":"
        rows = value if isinstance(value, list) and key in _ONE_A_LINE else [value]
        for row in rows if value is not None and value != {} and value != [] else ():
            print(terminal.printable(f"{title:27}{_plain(row)}".replace("\n", " ")))
            title = ""


def _plain(value: object) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{key} {_plain(item)}" for key, item in value.items())
    if isinstance(value, list):
        return "; ".join(map(_plain, value))
    if isinstance(value, float):
        return f"{value:.4g}"
    return f"{value:,}" if isinstance(value, int) else str(value)
