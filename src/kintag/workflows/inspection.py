"""What is in a corpus or a model folder, as plain data."""

from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from kintag.formats.corpus import Corpus
from kintag.runtime.build import Build
from kintag.runtime.edition import Edition
from kintag.runtime.folder import STORE, ModelFolder
from kintag.runtime.network import available_cores
from kintag.text.duplicates import exact_key
from kintag.text.flat import tokens_of
from kintag.text.splitter import Splitter


def describe_corpus(corpus: Corpus) -> dict[str, Any]:
    documents, splitter = corpus.documents, Splitter(corpus.unit)
    lengths = [len(tokens_of(document, splitter)) for document in documents]
    labels = Counter(span.label for document in documents for span in document.spans or ())
    keys = [exact_key(document.text) for document in documents if document.text.strip()]
    median, high, longest = np.percentile(lengths or [0], [50, 99, 100], method="higher").tolist()
    return {
        "format": corpus.format,
        "task": corpus.task,
        "scheme": corpus.scheme,
        "unit": corpus.unit,
        "texts": len(documents),
        "unlabelled_texts": sum(document.spans is None for document in documents),
        "partly_labelled_texts": sum(document.partial for document in documents),
        "repeated_texts": len(keys) - len(set(keys)),
        "tokens": sum(lengths),
        "tokens_a_text": {"median": median, "99th_percentile": high, "longest": longest},
        "spans": labels.total(),
        "labels": dict(labels.most_common()),
        "remarks": corpus.remarks.messages(corpus.source),
    }


def describe_model(path: Path) -> dict[str, Any]:
    folder = ModelFolder(path)
    manifest = folder.manifest()
    n_bytes = sum(manifest.files.values()) + (folder.path / STORE).stat().st_size
    hidden = {"framing", "hashing", "graphs", "files", "following", "confidence", "n_renames"}
    shown = manifest.model_dump(exclude=hidden)
    edition = Edition(Build(folder, memory=None, threads=available_cores()))
    shown |= {"labels": edition.labels, "dropped_labels": sorted(edition.dropped)}
    shown["counts"] |= {
        "corrections": len(edition.overlay.corrections),
        "terms": len(folder.terms.all()),
    }
    return shown | {"megabytes": round(n_bytes / 1e6, 1)}
