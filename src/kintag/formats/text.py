"""Plain text, one unlabelled document a line."""

from collections.abc import Iterable, Iterator

from kintag.document import Document
from kintag.formats.corpus import Stream
from kintag.formats.remarks import Remarks
from kintag.formats.source import Source
from kintag.settings import Reading


def read(source: Source, reading: Reading) -> Stream:
    documents = (Document(text, line=number) for number, text in source.lines())
    return Stream(source=source.name, format="text", documents=documents)


def write(documents: Iterable[Document], remarks: Remarks) -> Iterator[str]:
    for document in documents:
        text = document.text.replace("\r", " ").replace("\n", " ")
        remarks.add("texts whose line breaks became spaces", document.line, text != document.text)
        yield text + "\n"
