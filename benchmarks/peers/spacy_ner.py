"""spaCy's entity recogniser in its efficiency configuration, without word vectors."""

from pathlib import Path
from tempfile import TemporaryDirectory

import spacy
from contender import Contender
from spacy.cli.init_config import init_config
from spacy.cli.train import train as spacy_train
from spacy.tokens import DocBin
from spacy.util import filter_spans

from kintag import Document, Span


def train(
    examples: list[Document], dev: list[Document], path: Path, *, language: str, n_steps: int
) -> None:
    """`spacy train`, on spaCy's own tokens. It keeps the step that did best on dev."""
    nlp = spacy.blank(language)
    with TemporaryDirectory(dir=path.parent) as folder:
        scratch = Path(folder)
        overrides = {"training.max_steps": n_steps, "training.eval_frequency": n_steps // 10}
        for name, documents in [("train", examples), ("dev", dev)]:
            docs = list(nlp.pipe(document.text for document in documents))
            for doc, document in zip(docs, documents, strict=True):
                doc.ents = filter_spans(
                    doc.char_span(span.start, span.end, span.label, alignment_mode="expand")
                    for span in document.spans
                )
            DocBin(docs=docs).to_disk(scratch / f"{name}.spacy")
            overrides[f"paths.{name}"] = str(scratch / f"{name}.spacy")
        config = init_config(lang=language, pipeline=["ner"], optimize="efficiency")
        config["training"]["patience"] = 0
        config.to_disk(scratch / "config.cfg")
        spacy_train(scratch / "config.cfg", scratch, overrides=overrides)
        (scratch / "model-best").rename(path)


def n_steps_of(path: Path) -> int:
    return spacy.util.load_config(path / "config.cfg")["training"]["max_steps"]


def load(path: Path, *, batch_size: int) -> Contender:
    nlp = spacy.load(path)
    return Contender(
        lambda texts: [
            [(entity.start_char, entity.end_char, entity.label_) for entity in doc.ents]
            for doc in nlp.pipe(texts, batch_size=batch_size)
        ],
        lambda text, found: [Span(a, b, label, text[a:b]) for a, b, label in found],
    )
