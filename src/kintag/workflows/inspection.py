"""What is in a corpus or a model folder, as plain data."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from kintag.document import Document, Span, labels_in
from kintag.formats import remarks
from kintag.formats.corpus import Corpus
from kintag.formats.models import STORE
from kintag.render.marks import stretches
from kintag.runtime.build import Build
from kintag.runtime.edition import Edition
from kintag.runtime.folder import ModelFolder
from kintag.runtime.network import available_cores
from kintag.scoring.scores import mention_key, mentions
from kintag.text.duplicates import exact_key, near_key
from kintag.text.flat import tokens_of
from kintag.text.phrases import squeeze
from kintag.text.splitter import Splitter

_SHOWN = 5  # examples of each fault


def describe_corpus(corpus: Corpus, dev: Corpus | None = None) -> dict[str, Any]:
    documents, splitter, counts = corpus.documents, Splitter(corpus.unit), corpus.remarks.counts
    lengths = [len(tokens_of(document, splitter)) for document in documents]
    spans = [span for document in documents for span in document.spans or ()]
    copies: dict[bytes, list[Document]] = defaultdict(list)
    for document in documents:
        if document.text.strip():
            copies[exact_key(document.text)].append(document)
    conflicts = [own for own in copies.values() if _disagree(own)]
    mixed = _mixed_mentions(spans) if corpus.task == "ner" else []
    description = {
        "format": corpus.format,
        "task": corpus.task,
        "scheme": corpus.scheme,
        "unit": corpus.unit,
        "texts": len(documents),
        "unlabelled_texts": sum(document.spans is None for document in documents),
        "unreviewed_texts": counts[remarks.UNREVIEWED],
        "partly_labelled_texts": sum(document.partial for document in documents),
        "repeated_texts": sum(len(own) - 1 for own in copies.values()),
        "conflicting_texts": len(conflicts),
        "conflicts": [
            {"text": own[0].text[:60], "lines": [str(d.line) for d in own[:_SHOWN]]}
            for own in conflicts[:_SHOWN]
        ],
        "tokens": sum(lengths),
        "tokens_a_text": _spread(lengths),
        "spans": len(spans),
        "characters_a_span": _spread([len(span.text) for span in spans]),
        "overlapping_spans": counts[remarks.OVERLAPPING],
        "discontinuous_spans": counts[remarks.DISCONTINUOUS],
        "ill_formed_spans": counts[remarks.REPAIRED] + counts[remarks.ILL_FORMED],
        "misaligned_spans": counts[remarks.MISALIGNED],
        "trimmed_spans": counts[remarks.TRIMMED],
        "labels": dict(Counter(span.label for span in spans).most_common()),
        "mentions_with_many_labels": len(mixed),
        "mixed_mentions": mixed[:_SHOWN],
    }
    notes = corpus.remarks.messages(corpus.source)
    if dev is not None:
        description |= _overlap(corpus, dev, set(copies))
        notes += dev.remarks.messages(dev.source)
    return description | {"remarks": notes}


def _spread(lengths: Sequence[int]) -> dict[str, int]:
    median, high, longest = np.percentile(lengths or [0], [50, 99, 100], method="higher").tolist()
    return {"median": median, "99th_percentile": high, "longest": longest}


def _disagree(copies: Sequence[Document]) -> bool:
    """Whether complete copies of one text are labelled differently."""
    complete = [own for own in copies if own.spans is not None and not own.partial]
    if len(complete) < 2:
        return False
    return len(set(map(_reading, complete))) > 1


def _reading(document: Document) -> tuple[tuple[str, str | None], ...]:
    """Its spans and what lies between them, whatever the spacing."""
    parts = stretches(document.text, document.spans or ())
    inner = ((span.text, span.label) for span in document.spans or ())
    return tuple((squeeze(text), label) for text, label in (*parts, *inner))


def _mixed_mentions(spans: Sequence[Span]) -> list[dict[str, Any]]:
    """Mentions with several labels, those with the most outside their commonest first."""
    labels: dict[str, Counter[str]] = defaultdict(Counter)
    for (text, label), count in Counter((span.text, span.label) for span in spans).items():
        labels[text][label] = count
    mixed = [text for text, own in labels.items() if len(own) > 1]
    mixed.sort(key=lambda text: max(labels[text].values()) - labels[text].total())
    return [{"text": text, "labels": dict(labels[text].most_common())} for text in mixed]


def _overlap(train: Corpus, dev: Corpus, exact: set[bytes]) -> dict[str, Any]:
    texts = [document for document in dev.documents if document.text.strip()]
    near = {near_key(document.text) for document in train.documents}
    unshared = [document for document in texts if exact_key(document.text) not in exact]
    spans = [span for document in texts for span in document.spans or ()]
    seen, known = mentions(train.documents), set(labels_in(train.documents))
    return {
        "dev_texts": len(texts),
        "dev_texts_in_train": len(texts) - len(unshared),
        "dev_texts_nearly_in_train": sum(near_key(d.text) in near for d in unshared),
        "dev_spans": len(spans),
        "dev_spans_seen_in_train": sum(mention_key(span.text) in seen for span in spans),
        "dev_labels_not_in_train": dict(Counter(s.label for s in spans if s.label not in known)),
    }


def describe_model(path: Path) -> dict[str, Any]:
    folder = ModelFolder(path)
    manifest = folder.manifest()
    n_bytes = sum(manifest.files.values()) + (folder.path / STORE).stat().st_size
    hidden = {
        "teacher",
        "framing",
        "hashing",
        "graphs",
        "files",
        "following",
        "confidence",
        "n_renames",
    }
    shown = manifest.model_dump(exclude=hidden)
    edition = Edition(Build(folder, memory=None, threads=available_cores()))
    shown |= {"labels": edition.labels, "dropped_labels": sorted(edition.dropped)}
    if manifest.teacher is not None:
        shown["teacher_share_of_dev"] = manifest.teacher.dev_share
    shown["counts"] |= {
        "corrections": len(edition.overlay.corrections),
        "terms": len(folder.terms.all()),
    }
    return shown | {"megabytes": round(n_bytes / 1e6, 1)}
