import json
import shutil

import numpy as np
import pytest
import tiny
from tiny import contents, found, marked

import kintag
from kintag.render.progress import Reporter
from kintag.runtime.folder import ModelFolder
from kintag.runtime.network import OnnxNetwork
from kintag.settings import Distilling, Reading, Settings
from kintag.training import distilling
from kintag.training.lessons import lessons_of
from kintag.training.syllabus import gather_syllabus
from kintag.training.workspace import check_output

QUICK = {"lesson_tokens": 3000, "epochs": 8, "memory": "none", "quiet": True}
TEXTS = ["Trip at Elm Yard.", "We replaced the relay.", "", "Crews from Qqwqq checked the zzz."]


def manifest_of(tagger):
    return tagger.edition().build.manifest


@pytest.fixture(scope="module")
def teacher(ner_model, tmp_path_factory):
    tagger = kintag.load(shutil.copytree(ner_model, tmp_path_factory.mktemp("t") / "teacher"))
    tagger.memory.add([marked("We left [Zzyzx Quay|SITE]."), marked("It blew at [noon|TIME].")])
    tagger.terms.add([("Wwqww", "PART")], force=True)
    tagger.memory.rename_label("SITE", "PLACE")
    return tagger


@pytest.fixture(scope="module")
def student(teacher, tmp_path_factory):
    folder = tmp_path_factory.mktemp("student")
    (folder / "raw.txt").write_text("The relay at Secretville failed.\n")
    options = QUICK | {"teacher_share": 0.3, "text": folder / "raw.txt"}
    return kintag.distill(teacher, output=folder / "model", **options)


def test_a_student_learns_the_task_and_keeps_the_examples_as_evidence(teacher, student):
    document = student.tag("The cable at Gull Bay failed.", evidence=2)
    assert found(document) == [("cable", "PART"), ("Gull Bay", "PLACE")]
    stored = {example.text for example in teacher.examples()}
    assert {item.text for span in document.spans for item in span.evidence} <= stored
    assert all(span.evidence for span in document.spans)
    for kind in ("train", "dev"):
        assert student.examples(kind) == teacher.examples(kind)
    assert manifest_of(student).framing is None


def test_corrections_terms_and_names_carry_over(teacher, student):
    assert student.labels == teacher.labels
    assert [c.document for c in student.memory.list()] == [
        c.document for c in teacher.memory.list()
    ]
    assert found(student.tag("We left Zzyzx Quay.")) == [("Zzyzx Quay", "PLACE")]
    assert found(student.tag("It blew at noon.")) == [("noon", "TIME")]
    assert ("Wwqww", "PART") in found(student.tag("Trip at Wwqww."))


def test_a_student_takes_new_corrections_and_labels(student, tmp_path):
    copy = kintag.load(shutil.copytree(student.edition().build.folder.path, tmp_path / "copy"))
    copy.memory.add([marked("Trip at [Elm Yard|DEPOT].")])
    assert found(copy.tag("Trip at Elm Yard.")) == [("Elm Yard", "DEPOT")]


def test_raw_text_is_not_stored(student):
    files = contents(student.edition().build.folder.path)
    assert not any(b"Secretville" in content for content in files.values())


def test_the_teacher_sees_only_the_unsure_sentences(student, monkeypatch):
    cascade, dev = student.edition().build.cascade, student.examples("dev")
    run, n_seen = OnnxNetwork.run, []

    def counting(network, batches, outputs):
        if network is cascade.teacher.network:
            n_seen.extend(len(batch["ids"]) for batch in batches)
        return run(network, batches, outputs)

    monkeypatch.setattr(OnnxNetwork, "run", counting)
    list(student.tag_many(dev))
    assert 0 < sum(n_seen) < 0.5 * len(dev)
    assert 0.1 < cascade.use.dev_share <= 0.3


def test_a_cascades_answers_do_not_depend_on_the_batch(student):
    texts = [*TEXTS, *(document.text for document in student.examples("dev")), "Zork " * 400]
    assert list(student.tag_many(texts)) == [student.tag(text) for text in texts]


def test_the_teacher_overrules_an_unsure_student_but_not_a_label_it_never_learned(student):
    cascade, tagset = student.edition().build.cascade, student.edition().tagset
    n_taught = len(tagset) - 4  # TIME came from a correction
    opinions = np.eye(n_taught, dtype=np.float32)[[1, 1]] * 10
    scores = np.eye(len(tagset), dtype=np.float32)[[2, -1]] * 3
    assert cascade.mixed(scores, opinions).argmax(axis=1).tolist() == [1, len(tagset) - 1]


def test_an_exported_cascade_keeps_its_teacher_and_its_answers(student, tmp_path):
    exported = kintag.export(student, output=tmp_path / "bare", quiet=True)
    assert manifest_of(exported).teacher == manifest_of(student).teacher
    assert found(exported.tag(TEXTS[0])) == [("Elm Yard", "PLACE")]
    whole = kintag.export(student, output=tmp_path / "whole", with_memory=True, quiet=True)
    assert list(whole.tag_many(TEXTS)) == list(student.tag_many(TEXTS))


def test_a_damaged_teacher_is_noticed_and_its_files_are_not_written_over(student, tmp_path):
    folder = ModelFolder(shutil.copytree(student.edition().build.folder.path, tmp_path / "copy"))
    file = folder.build_path(folder.manifest().build) / "teacher/int8.data"
    with pytest.raises(kintag.KintagError, match="model"):
        kintag.write([], file)
    file.write_bytes(file.read_bytes()[::-1])
    with pytest.raises(kintag.ModelError, match=r"int8\.data is missing or has changed"):
        kintag.load(folder.path)


@pytest.mark.parametrize("name", ["notes/.draft", "teacher/notes.txt"])
def test_a_cascade_is_replaced_only_if_its_build_holds_nothing_else(student, tmp_path, name):
    folder = ModelFolder(shutil.copytree(student.edition().build.folder.path, tmp_path / "copy"))
    check_output(folder.path)
    file = folder.build_path(folder.manifest().build) / name
    file.parent.mkdir(exist_ok=True)
    file.write_text("mine")
    with pytest.raises(kintag.KintagError, match=r"notes.* would be erased"):
        check_output(folder.path)


def test_race_gives_each_ones_dev_score(teacher, student):
    first, second = kintag.race(teacher, student)
    assert first.score > 0.9
    assert second.score == pytest.approx(manifest_of(student).dev_scores["none"], abs=0.02)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"teacher_share": 2}, "teacher_share can't be 2"),
        ({"lexicon": "words.txt"}, "lexicon is an option of train"),
        ({"text": "missing.txt"}, "missing.txt"),
        ({"encoder": "conv", "layers": 1}, "--layers is for a transformer"),
    ],
)
def test_bad_options_are_refused_before_any_work(ner_model, tmp_path, options, message):
    with pytest.raises(kintag.KintagError, match=message):
        kintag.distill(ner_model, output=tmp_path / "small", **options)
    assert list(tmp_path.iterdir()) == []


def test_a_student_never_replaces_its_teacher(ner_model):
    before = contents(ner_model)
    with pytest.raises(kintag.KintagError, match="would replace its teacher"):
        kintag.distill(ner_model, output=ner_model / ".." / ner_model.name)
    assert contents(ner_model) == before


def test_a_lattice_has_no_layers_to_keep(lattice_model, tmp_path):
    with pytest.raises(kintag.KintagError, match="no transformer"):
        kintag.distill(lattice_model, output=tmp_path / "small", layers=1)


def syllabus_of(teacher, output, *files):
    chosen = {"reading": Reading(), "settings": Settings(), "options": Distilling()}
    return gather_syllabus(teacher, files, output, **chosen, reporter=Reporter(quiet=True))


def test_dev_sentences_are_taken_out_of_paragraphs_of_raw_text(teacher, write, tmp_path):
    held = [document.text for document in teacher.examples("dev")[:3]]
    raw = write(" ".join([held[0], "Nothing like it happened .", *held[1:]]))
    texts = syllabus_of(teacher, tmp_path / "small", raw).texts
    assert [document.text.strip() for document in texts] == ["Nothing like it happened ."]


def test_having_nothing_to_learn_from_is_explained(ner):
    with pytest.raises(kintag.KintagError, match="Pass --text"):
        lessons_of(ner.edition(), [], 100, ner.edition().tagset, Reporter(quiet=True))


def test_a_label_that_only_a_term_has_stays_unlearned(ner_model, tmp_path):
    teacher = kintag.load(shutil.copytree(ner_model, tmp_path / "teacher"))
    teacher.memory.add([marked("It blew at [noon|TIME].")])
    teacher.terms.add([("Qq7", "CODE")], force=True)
    assert syllabus_of(teacher, tmp_path / "small").data.untrained == ["CODE"]


def test_names_that_would_clash_in_the_output_are_refused(teacher, ner_model, tmp_path):
    output = shutil.copytree(ner_model, tmp_path / "small")
    kintag.load(output).memory.rename_label("PART", "TIME")
    with pytest.raises(kintag.KintagError, match="renamed a label to TIME"):
        syllabus_of(teacher, output)


@pytest.mark.slow
def test_the_student_of_a_cascade_gets_its_teacher_even_if_that_is_replaced(
    student, tmp_path, monkeypatch
):
    source = kintag.load(shutil.copytree(student.edition().build.folder.path, tmp_path / "first"))
    fit = distilling.fit

    def fit_and_lose_the_teacher(*arguments, **options):
        fit(*arguments, **options)
        shutil.rmtree(tmp_path / "first/builds")

    monkeypatch.setattr(distilling, "fit", fit_and_lose_the_teacher)
    second = kintag.distill(source, output=tmp_path / "second", teacher_share=1, **QUICK)
    assert manifest_of(second).teacher.framing == manifest_of(student).teacher.framing
    assert found(second.tag(TEXTS[0])) == [("Elm Yard", "PLACE")]


@pytest.mark.slow
def test_the_command_prints_both_models_and_says_the_folder_is_private(
    lattice_model, cli, tmp_path
):
    quick = ["--lesson-tokens", 8000, "--epochs", 10]
    result = cli("distill", lattice_model, "-o", tmp_path / "small", *quick)
    assert result.returncode == 0, result.stderr
    assert "keep it as private" in result.stderr
    header, *rows = map(str.split, result.stdout.splitlines())
    assert header == ["Dev", "F1", "Characters/s", "Speed"]
    assert [row[0] for row in rows] == ["Teacher", "Student"]
    assert float(rows[1][1]) > float(rows[0][1]) - 5
    assert manifest_of(kintag.load(tmp_path / "small")).teacher is None


@pytest.mark.slow
def test_a_student_can_keep_its_teachers_first_layers(ner_model, cli, tmp_path):
    quick = ["--lesson-tokens", 2000, "--epochs", 6, "--memory", "none", "--json"]
    result = cli("distill", ner_model, "-o", tmp_path / "small", "--layers", 1, *quick)
    assert json.loads(result.stdout)["student"]["score"] > 0.9, result.stderr
    manifest = manifest_of(kintag.load(tmp_path / "small"))
    assert (manifest.settings["layers"], manifest.hashing, manifest.teacher) == (1, None, None)


@pytest.mark.slow
def test_a_teacher_without_examples_labels_raw_text_as_the_students(ner, write, tmp_path):
    bare = kintag.export(ner, output=tmp_path / "bare", quiet=True)
    with pytest.raises(kintag.KintagError, match="Pass --text"):
        kintag.distill(bare, output=tmp_path / "small")
    raw = write("".join(f"{example.text}\n" for example in ner.examples()))
    student = kintag.distill(bare, output=tmp_path / "small", text=raw, **QUICK)
    (span,) = student.tag("Trip at Elm Yard.", evidence=1).spans
    assert (span.label, span.evidence[0].label) == ("SITE", "SITE")
    assert student.examples("dev")


@pytest.mark.slow
@pytest.mark.parametrize("encoder_name", ["conv", "lattice"])
@pytest.mark.parametrize("task", ["pos", "cws"])
def test_words_and_parts_of_speech_distill_too(task, encoder_name, trained, tmp_path):
    segmented = "".join(" ".join(w for w, _ in s) + "\n" for s in tiny.chinese_sentences(150))
    model = trained(tiny.english_pos_columns(150) if task == "pos" else segmented, memory="none")
    options = QUICK | {"encoder": encoder_name, "teacher_share": 0.2}
    student = kintag.distill(model, output=tmp_path / "small", **options)
    assert kintag.race(student)[0].score > 0.95
    text = "the pump-fan don't run." if task == "pos" else "柳河１主变已跳闸。"
    assert found(student.tag(text)) == found(kintag.load(model).tag(text))
