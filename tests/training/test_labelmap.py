import pytest

from kintag.text.tagset import TagSet
from kintag.training.labelmap import LabelMap


@pytest.mark.parametrize(
    ("names", "task", "scheme", "standing_for_bies"),
    [
        ("O B-X I-X", "ner", "bio", ["B-X", "I-X", "I-X", "B-X"]),
        ("O B-X I-X", "ner", "iob1", ["B-X I-X", "I-X", "I-X", "B-X I-X"]),
        ("[PAD] O U-X L-X I-X B-X", "ner", "bilou", ["B-X", "I-X", "L-X", "U-X"]),
        ("O B-X M-X E-X", "ner", "bmes", ["B-X", "M-X", "E-X", "B-X"]),
        ("O X Y", "ner", "iob1", ["X", "X", "X", "X"]),
        ("B I", "cws", "bio", ["B", "I", "I", "B"]),
    ],
)
def test_a_models_labels_stand_for_bioes_tags(names, task, scheme, standing_for_bies):
    names = names.split()
    label_map = LabelMap.of(names, None)
    assert label_map.task == task
    tagset = TagSet(label_map.labels, task, "character")
    rows = label_map.offsets(tagset, scheme)[tagset.in_span][:4]
    assert [
        " ".join(n for n, x in zip(names, row, strict=True) if x == 0) for row in rows
    ] == standing_for_bies


def test_bare_labels_without_o_are_parts_of_speech():
    label_map = LabelMap.of(["VERB", "NOUN"], None)
    offsets = label_map.offsets(TagSet(label_map.labels, "pos", "word"), "bioes")
    assert (label_map.task, offsets.argmax(axis=1).tolist()) == ("pos", [1, 0])


def test_a_tag_called_o_can_be_a_part_of_speech():
    label_map = LabelMap.of(["n", "v", "o", "nr"], None)
    assert (label_map.task, label_map.labels) == ("pos", ["n", "nr", "o", "v"])
