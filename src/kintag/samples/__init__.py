"""Grid-fault reports for the demo and for probing imported models.

The text and its labels were both written by a language model, and the places in it are
fictional. No quality figure may be taken from it.
"""

from pathlib import Path

from kintag.document import Document
from kintag.formats.reading import read_corpus
from kintag.settings import Reading, Unit

SAMPLES: dict[Unit, Path] = {
    "word": Path(__file__).with_name("faults-en.jsonl"),
    "character": Path(__file__).with_name("faults-zh.jsonl"),
}


def sample_documents(unit: Unit) -> list[Document]:
    return read_corpus(SAMPLES[unit], Reading()).documents
