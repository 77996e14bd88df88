"""Choosing the dev split: whole documents, never beside a near-duplicate in training."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from kintag.document import Document
from kintag.text.duplicates import exact_key, near_key

_SHARE = 0.1
_MOST_CHARACTERS = 100_000
_MOST_COPIES = 2
_FEWEST_TEXTS = 20  # with fewer, a dev score would mean nothing and every text is needed

Split = tuple[list[Document], list[Document]]  # train and dev


def hold_out(
    documents: Sequence[Document], sources: Sequence[object], earlier: Sequence[Document] = ()
) -> Split:
    """Split documents by their content alone, keeping an `earlier` dev split in dev.

    `sources` names the document that each text came from, or is None.
    Near-duplicates of dev texts that sit in other documents go to neither side.
    """
    keys = [near_key(document.text) for document in documents]
    sizes = [len(document.text) for document in documents]
    target = min(_SHARE * sum(sizes), _MOST_CHARACTERS)
    source_sizes: Counter[object] = Counter()
    for source, size in zip(sources, sizes, strict=True):
        source_sizes[source] += size
    groups: dict[object, list[int]] = defaultdict(list)
    for i, source in enumerate(sources):  # a document too large to hold out whole is not a group
        groups[keys[i] if source is None or source_sizes[source] > target else source].append(i)

    # Texts that were held out follow the files: relabelled, or gone. A dev file's texts stay.
    current = {exact_key(document.text): document for document in documents} if earlier else {}
    dev = [current.get(exact_key(document.text), document) for document in earlier]
    if same_corpus(earlier, documents):
        dev = [document for document in dev if exact_key(document.text) in current]
    taken = {near_key(document.text) for document in dev}
    size = sum(len(document.text) for document in dev)
    if size < target / 2 and len(documents) >= _FEWEST_TEXTS:
        by_key: dict[bytes, Counter[str]] = defaultdict(Counter)
        for key, document in zip(keys, documents, strict=True):
            by_key[key].update(span.label for span in document.spans or ())
        left = sum((labels for key, labels in by_key.items() if key not in taken), Counter[str]())
        copies = Counter(keys)
        for group in sorted(groups.values(), key=lambda group: min(keys[i] for i in group)):
            # A text with many copies elsewhere stays in training, or they would all be lost.
            own = Counter(keys[i] for i in group)
            new = {key for key in own if copies[key] - own[key] <= _MOST_COPIES} - taken
            labels = sum((by_key[key] for key in new), Counter[str]())
            takes_last = any(count >= left[label] for label, count in labels.items())
            too_many = sum(copies[key] for key in new) > 2 * _SHARE * len(documents)
            if size < target and new and not takes_last and not too_many:
                dev += [documents[i] for i in group if keys[i] in new]
                size += sum(sizes[i] for i in group)
                taken |= new
                left -= labels
    return [doc for doc, key in zip(documents, keys, strict=True) if key not in taken], dev


def without_dev(documents: Sequence[Document], dev: Sequence[Document]) -> list[Document]:
    held = {exact_key(document.text) for document in dev}
    return [document for document in documents if exact_key(document.text) not in held]


def same_corpus(earlier: Sequence[Document], documents: Sequence[Document]) -> bool:
    """Whether at least half of the earlier texts are among these documents."""
    known = {exact_key(document.text) for document in documents} if earlier else set()
    n_kept = sum(exact_key(document.text) in known for document in earlier)
    return 2 * n_kept >= len(earlier) > 0
