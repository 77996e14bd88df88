from tiny import marked

from kintag.document import Document, Span
from kintag.render import progress, terminal


def test_markup_in_a_text_or_label_stays_text_in_html():
    html = marked('<script>a</script> [<b>|"><img>]')._repr_html_()
    assert not any(tag in html for tag in ("<script", "<b>", "<img"))
    assert "&lt;script&gt;" in html


def test_escape_sequences_and_markup_stay_text_in_a_terminal():
    document = Document("\x1b[2J [red]Elm\r", [Span(10, 13, "A\x07", "Elm")])
    assert terminal.highlight(document.text, document.spans).plain == r"\x1b[2J [red][Elm A\x07]\r"


def test_logged_progress_gives_the_time_left(monkeypatch, capsys):
    now = 0
    monkeypatch.setattr(progress.time, "monotonic", lambda: now)
    with progress.Reporter().progress("Training", total=100, done=20) as advance:
        now = 60
        advance(20)
    assert capsys.readouterr().err == "Training: 40%, 0:03:00 left\n"
