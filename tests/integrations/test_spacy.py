import pickle

import pytest
import spacy
import tiny
from spacy.tokens import DocBin
from tiny import found

import kintag


def pipeline(language, model, **config):
    """Nothing imports the component: spaCy finds it by its entry point."""
    nlp = spacy.blank(language)
    nlp.add_pipe("kintag", config={"model": str(model)} | config)
    return nlp


def entities(doc):
    return [(span.text, span.label_) for span in doc.ents]


def test_entities_are_the_taggers_with_their_scores_and_evidence(ner, ner_model, tmp_path):
    pipeline("en", ner_model, evidence=1).to_disk(tmp_path)
    texts = ["", *(f"  {own.text}\n" for own in ner.examples()[:20])]
    docs = list(spacy.load(tmp_path).pipe(texts, batch_size=8))
    answers = list(ner.tag_many(texts, evidence=1))
    assert list(map(entities, docs)) == list(map(found, answers))
    saved = DocBin(store_user_data=True, docs=docs).to_bytes()
    again = DocBin().from_bytes(saved).get_docs(spacy.blank("en").vocab)
    span, own = next((d.ents[0], a.spans[0]) for d, a in zip(again, answers, strict=True) if d.ents)
    assert span._.kintag_score == own.score
    assert span._.kintag_evidence[0]["text"] == own.evidence[0].text


@pytest.mark.parametrize("overwrite", [False, True])
def test_earlier_entities_stay_unless_overwritten(ner, ner_model, overwrite):
    answer = next(own for own in ner.tag_many(e.text for e in ner.examples()) if own.spans)
    nlp = pipeline("en", ner_model, overwrite=overwrite)
    ruler = nlp.add_pipe("entity_ruler", first=True)
    ruler.add_patterns([{"label": "RULE", "pattern": answer.spans[0].text}])
    assert nlp(answer.text).ents[0].label_ == (answer.spans[0].label if overwrite else "RULE")


def test_a_pickled_component_opens_its_model_again(ner, ner_model):
    nlp = pipeline("en", ner_model)
    text = ner.examples()[0].text
    component = pickle.loads(pickle.dumps(nlp.get_pipe("kintag")))
    assert entities(component(nlp.make_doc(text))) == found(ner.tag(text))


@pytest.mark.slow
def test_chinese_characters_become_tagged_words(trained):
    sentences = list(tiny.chinese_sentences(200))
    model = trained("".join("".join(f"{w}\t{t}\n" for w, t in own) + "\n" for own in sentences))
    text = "".join(word for word, _ in sentences[0])
    doc = pipeline("zh", model)(text)
    assert [(token.text, token.tag_) for token in doc] == found(kintag.load(model).tag(text))
    assert len(doc) < len(text)

    nlp, cut = pipeline("zh", model), next(token.idx for token in doc if len(token) > 1) + 1
    chars = nlp.make_doc(text)
    chars.set_ents([chars.char_span(0, cut, "X")])
    assert entities(nlp(chars)) == [(text[:cut], "X")]
