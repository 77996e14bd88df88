from dataclasses import replace
from html.parser import HTMLParser

import pytest
from tiny import marked

import kintag
from kintag.scoring.reliability import bins_of, calibration_error

MARKUP = "<img src=x onerror=alert(1)>"


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text, self.rows = set(), "", []
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, _):
        self.tags.add(tag)
        self.rows += [[]] * (tag == "tr")

    def handle_data(self, data):
        self.text += data
        if self.lasttag in ("td", "th") and data.strip():
            self.rows[-1].append(data)


def test_a_report_has_scores_confusions_a_plot_and_errors_in_context(ner, tmp_path):
    tagged = next(d for d in ner.tag_many(own.text + MARKUP for own in ner.examples()) if d.spans)
    first, *rest = tagged.spans
    gold = replace(tagged, spans=[replace(first, label=MARKUP), *rest])
    kintag.evaluate(ner, [gold], report=tmp_path / "report.html")
    page = Page(tmp_path / "report.html")
    assert [MARKUP, "0.00", "0.00", "0.00", "1", "0"] in page.rows
    names = next(row for row in page.rows if row[0].startswith("gold"))
    assert page.rows[page.rows.index(names) + 1][names.index(first.label)] == "1"
    assert first.text + MARKUP in page.text.partition("Wrong label: 1")[2]
    assert {"svg", "circle"} <= page.tags
    assert not page.tags & {"img", "script", "link"}


def test_a_page_of_tagged_text_is_the_notebooks_view_with_its_evidence(ner, tmp_path):
    document = ner.tag(ner.examples()[0].text + MARKUP, evidence=1)
    kintag.write([document], tmp_path / "page.html", format="html")
    assert document._repr_html_() in (tmp_path / "page.html").read_text(encoding="utf-8")
    page = Page(tmp_path / "page.html")
    assert f"example {document.spans[0].evidence[0].id}," in page.text
    assert "img" not in page.tags


def test_calibration_compares_scores_with_the_share_that_is_right():
    gold = marked("[a|X] b [c|X] [d|X]")
    spans = marked("[a|X] [b|X] [c|X] [d|X]").spans
    scored = [replace(s, score=p) for s, p in zip(spans, [0.71, 0.79, 0.9, 1.0], strict=True)]
    bins = bins_of([gold], [replace(gold, spans=scored)])
    assert bins == [pytest.approx((0.75, 0.5, 2)), pytest.approx((0.95, 1, 2))]
    assert calibration_error(bins) == pytest.approx(0.15)
