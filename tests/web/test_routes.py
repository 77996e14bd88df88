import io
import json
import logging
import re
from importlib.resources import files

import pytest
import tiny

import kintag
from kintag.render.marks import HUES, colour_index
from kintag.web import schemas

TEXT = "🙂 Trip at Elm Yard.\r\n"
FIX = tiny.partly("[Trip|EVENT] at Elm Yard.").to_dict()


def test_texts_get_the_records_that_python_gives(call, ner):
    texts = [TEXT, "", "The relay at Fenwick failed.\u2028\x00"]
    response = call("POST", "/tag", {"texts": texts})
    assert response.json() == {"documents": [ner.tag(text).to_dict() for text in texts]}
    assert schemas.Tagged.model_validate_json(response.text).documents[0].spans
    assert call("POST", "/tag", {"texts": []}).json() == {"documents": []}


def test_tokens_are_kept(call, ner):
    tokens = ["Trip", "at", "Elm Yard."]
    (record,) = call("POST", "/tag", {"tokens": [tokens]}).json()["documents"]
    assert record == ner.tag_tokens(tokens).to_dict()
    assert len(record["tokens"]) == 3


def test_evidence_is_that_of_python(call, ner):
    response = call.reviewing("POST", "/tag", {"texts": [TEXT], "evidence": 2})
    assert response.json()["documents"] == [ner.tag(TEXT, evidence=2).to_dict()]


def test_a_correction_is_added_listed_downloaded_and_removed(application, tagger):
    call = application(tagger)

    def answer():
        return call("POST", "/tag", {"texts": [FIX["text"]]}).json()["documents"][0]

    before = answer()
    added = call.reviewing("POST", "/memory", {"documents": [FIX]})
    (correction,) = schemas.Corrections.model_validate_json(added.text).corrections
    assert answer()["spans"][0]["source_id"] == correction.id
    assert call.reviewing("GET", "/memory").json() == added.json()
    download = call.reviewing("GET", "/memory/corrections.jsonl").text
    assert json.loads(download) == FIX | {"id": correction.id}
    described = call("GET", "/model").json()
    assert (described["labels"][-1], described["colours"][-1]) == (
        "EVENT",
        colour_index("EVENT", 6),
    )
    assert described["hues"] == [[*HUES.values()][colour] for colour in described["colours"]]

    assert call.reviewing("DELETE", f"/memory/{correction.id}").status_code == 204
    assert answer() == before
    for unknown in (correction.id, 10**30, "first"):
        assert call.reviewing("DELETE", f"/memory/{unknown}").status_code == 404


def test_a_misspelt_key_does_not_make_a_complete_correction(application, tagger):
    body = {"documents": [{"text": "Ok", "spans": [], "partail": True}]}
    assert application(tagger).reviewing("POST", "/memory", body).status_code == 422
    assert tagger.memory.list() == []


def test_a_bad_correction_is_named_and_adds_nothing(application, tagger):
    bad = {"text": "Ok", "spans": [{"start": 0, "end": 9, "label": "SITE"}]}
    response = application(tagger).reviewing("POST", "/memory", {"documents": [FIX, bad]})
    assert response.status_code == 422
    assert response.json()["detail"].startswith("Document 2: The span 0-9")
    assert tagger.memory.list() == []


def test_suggestions_are_those_of_python(call, ner):
    texts = ["Zorn lost a quux.", "Trip at Elm Yard .", "Crews met at Blix Vale."]
    response = call.reviewing("POST", "/suggest", {"texts": texts, "n": 1})
    assert response.json()["suggestions"] == [kintag.suggest(ner, texts, n=1)[0].to_dict()]
    schemas.Suggestions.model_validate_json(response.text)


def test_a_model_without_examples_says_why_it_has_no_evidence(application, ner, tmp_path):
    call = application(kintag.export(ner, output=tmp_path / "bare", quiet=True))
    for path, body in (("/audit", {}), ("/tag", {"texts": [TEXT], "evidence": 1})):
        response = call.reviewing("POST", path, body)
        assert (response.status_code, "holds no examples" in response.text) == (409, True)


def test_a_damaged_folder_is_unhealthy_until_it_is_restored(application, tagger, model):
    call, manifest = application(tagger), model / "kintag.json"
    manifest.rename(model / "kept")
    manifest.write_text("{")
    for response in (call("GET", "/health"), call("POST", "/tag", {"texts": [TEXT]})):
        assert (response.status_code, str(model) in response.text) == (503, False)
    (model / "kept").replace(manifest)
    assert call("GET", "/health").json() == {"status": "ok"}


@pytest.mark.parametrize(
    ("body", "status", "message"),
    [
        ('{"texts": ["secret"', 400, "not valid JSON"),
        (b'{"texts": ["secret\xff"]}', 400, "UTF-8"),
        ("", 400, "not valid JSON"),
        ('{"texts": ["secret \\ud83d"]}', 400, "surrogate"),
        ('{"texts": ["secret \\udc00 x"]}', 400, "surrogate"),
        pytest.param('{"texts": ' + "[" * 100_000, 400, "nested too deeply", id="deep"),
        ('["secret"]', 422, '"texts", "tokens", "evidence"'),
        ('{"secret": "secret"}', 422, '"texts", "tokens", "evidence"'),
        ('{"texts": "secret"}', 422, "texts: "),
        ('{"texts": ["a", ["secret"]]}', 422, "texts[1]: "),
        ('{"tokens": [["secret", ""]]}', 422, "tokens[0][1]: "),
        ('{"texts": ["secret"], "evidence": 11}', 422, "evidence: "),
        ('{"texts": ["secret"], "tokens": []}', 422, "either"),
        ("{}", 422, "either"),
    ],
)
def test_a_bad_body_is_explained_and_not_quoted(call, body, status, message):
    response = call("POST", "/tag", content=body, headers={"Content-Type": "application/json"})
    assert response.status_code == status
    assert message in response.json()["detail"]
    assert "secret" not in response.text


@pytest.mark.parametrize("kind", [ValueError, BaseException])
def test_a_crash_logs_its_place_and_not_its_message(application, ner, monkeypatch, kind):
    def crash(texts, evidence):
        raise kind(texts)

    monkeypatch.setattr(ner, "tag_many", crash)
    handler = logging.StreamHandler(io.StringIO())
    monkeypatch.setattr(logging.getLogger("kintag.web"), "handlers", [handler])
    response = application(ner)("POST", "/tag", {"texts": ["secret"]})
    log = handler.stream.getvalue()
    assert (response.status_code, kind.__name__ in log, "in crash" in log) == (500, True, True)
    assert "secret" not in log + response.text


def test_metrics_count_requests_under_a_fixed_set_of_names(application, ner):
    call = application(ner)
    call("POST", "/tag", {"texts": ["Ok", "Fine"]})
    for path in ("/secret", "/another?secret", "/memory/secret", "/page/secret"):
        call("GET", path)
    listed = call("GET", "/metrics").text
    counts = re.findall(r'kintag_requests_total{route="(.*)",status="(.*)"} (\d+)', listed)
    assert counts == [
        ("tag", "200", "1"),
        ("other", "401", "2"),
        ("memory", "401", "1"),
        ("page", "404", "1"),
    ]
    assert "kintag_characters_total 6.0" in listed
    assert "secret" not in listed


def test_openapi_describes_the_bodies_and_no_page_needs_a_cdn(call):
    description = call("GET", "/openapi.json")
    body = description.json()["paths"]["/tag"]["post"]["requestBody"]["content"]
    assert "texts" in body["application/json"]["schema"]["properties"]
    targets = set(re.findall(r'"\$ref": ?"(.*?)"', description.text))
    named = description.json()["components"]["schemas"]
    assert targets == {f"#/components/schemas/{name}" for name in named}
    assert {call.reviewing("GET", path).status_code for path in ("/docs", "/redoc")} == {404}


def test_the_page_is_served_whole_and_has_words_for_every_key(call):
    sources = {f.name: call("GET", f"/page/{f.name}") for f in files("kintag.web.page").iterdir()}
    assert {response.status_code for response in sources.values()} == {200}
    assert sources["main.js"].headers["content-type"].startswith("text/javascript")
    known = set(re.findall(r"^  (\w+): \[", sources.pop("strings.js").text, re.MULTILINE))
    uses = r'(?:data-say(?:-label)?=|\b(?:say|notify|button|ask|Problem)\()"(\w+)"'
    used = set(re.findall(uses, "".join(response.text for response in sources.values())))
    assert "save" in used
    assert used <= known
