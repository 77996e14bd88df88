"""spaCy's DocBin files."""

from collections.abc import Iterable
from itertools import accumulate, pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any

from kintag.document import WORD, Document, Span, as_offsets, span_offsets
from kintag.errors import InputError, Place, needs_extra
from kintag.formats.checking import in_order, trimmed
from kintag.formats.corpus import Stream
from kintag.formats.records import dumps, loads
from kintag.formats.remarks import Remarks
from kintag.formats.rows import Rows
from kintag.formats.source import Source
from kintag.formats.styles import UNIVERSAL
from kintag.settings import Reading, Task
from kintag.text.flat import flatten
from kintag.text.spacing import is_gap

if TYPE_CHECKING:
    from spacy.tokens import Doc, DocBin
    from spacy.vocab import Vocab

_OWN = "kintag"  # the key in a Doc's user data of its task and extra keys, as JSON
_GAPS = (WORD, "SPACE", "_SP")  # on a token of spaces, these say only that
_OUTSIDE = 2  # as ent_iob numbers it
_ALL_SPANS = "sc"  # the span group that spaCy's span categoriser learns from


def read(source: Source, reading: Reading) -> Stream:
    with needs_extra("spacy"):
        from spacy.tokens import DocBin
        from spacy.vocab import Vocab
    try:
        packed = DocBin().from_bytes(source.path.read_bytes())
        notes = _taken_notes(packed)
        return _stream(source, list(packed.get_docs(Vocab())), notes, reading)
    except (
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
        ArithmeticError,
        AssertionError,
    ) as error:
        # spaCy finds some damage only when a token is looked at.
        raise InputError(source.name, None, "This is not a spaCy DocBin, or is damaged.") from error


def _taken_notes(packed: "DocBin") -> list[Any]:
    """Of all the Docs at once. spaCy would search the installed plug-ins again for each."""
    from srsly import msgpack

    packer = msgpack.Packer()
    parts = [own or packer.pack({}) for own in packed.user_data[: len(packed)]]
    parts += [packer.pack({})] * (len(packed) - len(parts))
    packed.user_data = []
    whole = b"".join([packer.pack_array_header(len(parts)), *parts])
    return [loads(own.get(_OWN, "{}")) for own in msgpack.unpackb(whole, raw=False, use_list=False)]


def _stream(source: Source, docs: list["Doc"], notes: list[Any], reading: Reading) -> Stream:
    extras = [dict(own.get("extra", {})) for own in notes]
    column = str(reading.tag_column or "")
    task = reading.task
    if column in ("pos", "tag"):
        task = task or "pos"
    elif column and not any(column in doc.spans for doc in docs):
        problem = f'--tag-column is pos, tag or the name of a span group, and "{column}" is none.'
        raise InputError(source.name, None, problem)
    if task is None:
        has_entities = any(doc.ents or doc.spans.get(column or _ALL_SPANS) for doc in docs)
        has_parts = any(doc.has_annotation("POS") or doc.has_annotation("TAG") for doc in docs)
        is_split = any(own.get("task") == "cws" for own in notes)
        task = "ner" if has_entities else "pos" if has_parts else "cws" if is_split else "ner"
    if task == "pos" and not column:
        column = "pos" if any(doc.has_annotation("POS") for doc in docs) else "tag"
    remarks = Remarks()
    documents = [
        _document(doc, task, column, extra, Place.named(i, f"doc {i}"), remarks)
        for i, (doc, extra) in enumerate(zip(docs, extras, strict=True), 1)
    ]
    return Stream(
        source=source.name,
        format="docbin",
        documents=documents,
        task=task,
        remarks=remarks,
        has_offsets=True,
    )


def _document(
    doc: "Doc", task: Task, column: str, extra: dict[str, object], line: int, remarks: Remarks
) -> Document:
    # As arrays, since making a Token for each costs more than all the rest.
    forms, spaces, roles = doc.to_array(["ORTH", "SPACY", "ENT_IOB"]).T.tolist()
    words = [str(doc.vocab.strings[form]) for form in forms]
    spaced = [word + " " * space for word, space in zip(words, spaces, strict=True)]
    text, firsts = "".join(spaced), accumulate(map(len, spaced), initial=0)
    places = [(first, first + len(word)) for first, word in zip(firsts, words, strict=False)]
    visible = [word.isalnum() or not is_gap(word) for word in words]
    if task == "ner":
        group = doc.spans.get(column or _ALL_SPANS, [])
        marked = list(group) if column else [*doc.ents, *group]
        found = {(span.start_char, span.end_char, span.label_) for span in marked if span.label_}
        known = [bool(column) or role > 0 for role in roles]
        if (column or _ALL_SPANS) in doc.spans and not any(known):
            known = [True] * len(doc)  # a span group leaves nothing unknown
    else:
        labels = [WORD if task == "cws" else getattr(token, f"{column}_") for token in doc]
        rows = zip(places, labels, visible, strict=True)
        found = {(*at, own) for at, own, is_seen in rows if own and (is_seen or own not in _GAPS)}
        known = list(map(bool, labels))
    spans = [trimmed(Span(a, b, label, text[a:b]), line, remarks) for a, b, label in found if a < b]
    starts, ends = {span.start for span in spans}, {span.end for span in spans}
    kept = [i for i, (a, b) in enumerate(places) if visible[i] or a in starts or b in ends]
    offsets = as_offsets([places[i] for i in kept])
    if kept and not spans and not any(known[i] for i in kept):
        return Document(text, None, offsets, True, extra=extra, line=line)
    partial = not all(known[i] for i in kept)
    outside = tuple(places[i] for i in kept if partial and task == "ner" and roles[i] == _OUTSIDE)
    return Document(
        text, in_order(spans, line, remarks), offsets, True, partial, outside, extra, line
    )


def write(sentences: Iterable[Rows], task: Task | None, path: Path) -> None:
    with needs_extra("spacy"):
        from spacy.tokens import DocBin
        from spacy.vocab import Vocab
        from srsly import msgpack
    sentences, vocab = list(sentences), Vocab()
    is_universal = all(label in UNIVERSAL for rows in sentences for _, _, label in rows.ranges)
    docs = (_doc(rows, task, vocab, is_universal=is_universal) for rows in sentences)
    packed, packer = DocBin(docs=docs), msgpack.Packer(use_bin_type=True)
    notes = (dumps({"task": task, "extra": dict(rows.document.extra)}) for rows in sentences)
    # With one packer for all of them; see _taken_notes.
    packed.store_user_data, packed.user_data = True, [packer.pack({_OWN: own}) for own in notes]
    path.write_bytes(packed.to_bytes())


def _doc(rows: Rows, task: Task | None, vocab: "Vocab", *, is_universal: bool) -> "Doc":
    from spacy.tokens import Doc

    document, text, spans = rows.document, rows.text, rows.document.spans or []
    # A Doc is its words, each with one space after it or none. Any other gap is a word too.
    marked = [*rows.offsets.tolist(), *span_offsets(spans).tolist()]
    starts, ends = {start for start, _ in marked}, {end for _, end in marked}
    words, spaces = list[str](), list[bool]()
    for start, end in pairwise(sorted({0, len(text), *starts, *ends})):
        word = text[start:end]
        if words and word[0] == " " and start not in starts and start + 1 not in ends:
            spaces[-1], word = True, word[1:]
        if word:
            words.append(word)
            spaces.append(False)
    doc = Doc(vocab, words=words, spaces=spaces)

    def in_doc(start: int, end: int, label: str = "") -> Any:
        return doc.char_span(start, end, label, alignment_mode="expand")

    if task == "ner" and document.spans is not None:
        flat = [in_doc(span.start, span.end, span.label) for span in flatten(spans)]
        if document.partial:
            known = [in_doc(start, end) for start, end in document.outside]
            taken = {token.i for span in flat for token in span}
            outside = [doc[i : i + 1] for i in {t.i for own in known for t in own} - taken]
            doc.set_ents(flat, outside=outside, default="missing")
        else:
            doc.set_ents(flat)
        if len(flat) < len(spans):
            doc.spans[_ALL_SPANS] = [in_doc(span.start, span.end, span.label) for span in spans]
    for span in flatten(spans) if task == "pos" else ():
        for token in in_doc(span.start, span.end):
            token.tag_, token.pos_ = span.label, span.label if is_universal else ""
    return doc
