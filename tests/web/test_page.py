"""The review page, in headless Chromium."""

import http.server
import json
import os
import shutil
import threading

import pytest
import tiny
from playwright.sync_api import expect, sync_playwright

import kintag

pytestmark = pytest.mark.external
FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
REPORT = "Crews from Fenwick checked the relay today."
FAMILY = "👨‍👩‍👧"


@pytest.fixture(scope="module")
def browser():
    path = os.environ.get("KINTAG_CHROMIUM") or shutil.which("chromium")
    if path is None:
        pytest.skip("Put chromium on PATH, or name a browser in KINTAG_CHROMIUM.")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=FLAGS)


@pytest.fixture
def visit(browser):
    """Opens a page. The test fails if a script throws, or anything is asked of another host."""
    contexts, faults = [], []

    def check(request):
        if not request.url.startswith(("http://127.0.0.1:", "blob:")):
            faults.append(request.url)

    def visit(url, **options):
        contexts.append(browser.new_context(**{"locale": "en-GB"} | options))
        page = contexts[-1].new_page()
        page.on("pageerror", faults.append)
        page.on("request", check)
        page.goto(url)
        return page

    yield visit
    for context in contexts:
        context.close()
    assert faults == []


@pytest.fixture
def review(serve, visit):
    def review(model, **options):
        server = serve(model)
        return visit(f"{server.url}/#token={server.token}", **options)

    return review


@pytest.fixture
def page(review, model):
    return review(model)


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def settle(page):
    expect(page.locator("[aria-busy]")).to_have_count(0)


def enter(page, text):
    expect(page.locator("#report")).to_be_focused()
    page.context.grant_permissions(["clipboard-write"])
    page.evaluate("text => navigator.clipboard.writeText(text)", text)
    press(page, "Control+a", "Control+v", "Control+Enter")


def paste(page, text):
    enter(page, text)
    expect(page.locator("#text")).to_be_focused()
    settle(page)


def save(page):
    press(page, "Control+s")
    expect(page.locator("#notice")).to_contain_text("#")
    settle(page)


def name_label(page, label):
    press(page, "Enter")
    page.keyboard.insert_text(label)
    press(page, "Enter")


def marks(page):
    script = "nodes => nodes.map(node => [node.textContent, node.piece.label])"
    return [tuple(pair) for pair in page.locator("#text mark").evaluate_all(script)]


def select(page, words, *, by=None):
    """Drag the mouse over some words, or set the selection `by` those UTF-16 offsets in them."""
    boxes = page.evaluate(
        """async ([words, by]) => {
            const { domRange, viewText } = await import("./page/view.js");
            const at = viewText().indexOf(words);
            const [start, end] = (by ?? [0, words.length]).map((offset) => at + offset);
            if (by) getSelection().setBaseAndExtent(
                ...["start", "end"].flatMap((side) => {
                    const range = domRange({ start, end });
                    return [range[`${side}Container`], range[`${side}Offset`]];
                }));
            return [start, end - 1].map((start) =>
                domRange({ start, end: start + 1 }).getBoundingClientRect().toJSON());
        }""",
        [words, by],
    )
    if by is None:
        first, last = boxes
        page.mouse.move(first["left"] + 1, first["top"] + 5)
        page.mouse.down()
        page.mouse.move(last["right"] - 1, last["top"] + 5, steps=3)
        page.mouse.up()
    expect(page.locator("#chosen h2")).to_have_text(words)


def stored(model):
    return [own.document for own in kintag.load(model).memory.list()]


def outside(document):
    return [document.text[start:end] for start, end in document.outside]


def test_the_whole_loop_by_mouse(page, model, cli):
    assert "token" not in page.url
    page.fill("#report", REPORT)
    page.click("#tag")
    site = kintag.load(model).tag(REPORT, evidence=5).spans[0]
    mark = page.locator("#text mark").first
    expect(mark).to_have_attribute("data-note", f"SITE {int(100 * site.score + 1e-6)}%")
    mark.click()
    cited = page.locator("#evidence .excerpt")
    expect(cited).to_have_count(len(site.evidence))
    expect(cited.first).to_have_text(site.evidence[0].text)

    page.locator("#labels").get_by_text("PART").click()
    page.locator("#text mark").last.click()
    page.click("#no-entity")
    select(page, "Crews")
    page.fill("#label", "TEAM")
    page.click("#apply")
    page.click("#save")
    expect(page.locator("#notice")).to_contain_text("Saved as correction")
    (correction,) = stored(model)
    expected = [("Crews", "TEAM"), ("Fenwick", "PART")]
    assert (tiny.found(correction), outside(correction)) == (expected, ["relay"])
    assert correction.partial

    page.click("#new-report")
    paste(page, f"The line is clear. {REPORT}")
    assert marks(page) == expected
    page.locator("#text mark").first.click()
    expect(page.locator("#chosen")).to_contain_text("As in correction")
    expect(page.locator("#evidence li").first).to_contain_text("Correction #")

    page.click("[data-tab=corrections]")
    expect(page.locator("#correction-list mark")).to_have_text(["Crews", "Fenwick", "relay"])
    with page.expect_download() as download:
        page.click("#download")
    assert download.value.path().read_text() == cli("memory", "list", model).stdout
    page.get_by_role("button", name="Remove").click()
    page.click("#agree")
    expect(page.locator("#correction-count")).to_have_text("Corrections: 0")
    assert stored(model) == []


def test_the_whole_loop_by_keyboard(page, model):
    paste(page, f"{REPORT}\nThe line is clear.")
    before = marks(page)
    press(page, "n", "1", "n", "Delete", "Control+Home", *["Shift+ArrowRight"] * 5)
    name_label(page, "TEAM")
    press(page, "Control+End", "ArrowLeft", "Control+Shift+ArrowLeft", "3")
    edited = [("Crews", "TEAM"), ("Fenwick", "PART"), ("relay", None), ("clear", "TEAM")]
    assert marks(page) == edited
    press(page, "Tab", "Space", "Tab", "Tab", "Enter")
    expect(page.locator("#notice")).to_contain_text("Saved")
    (correction,) = stored(model)
    assert (tiny.found(correction), correction.partial) == ([m for m in edited if m[1]], False)

    settle(page)
    press(page, "Control+z")
    expect(page.locator("#notice")).to_contain_text("removed")
    assert (stored(model), marks(page)) == ([], edited)
    settle(page)
    press(page, *["Control+z"] * 5)
    assert marks(page) == before
    expect(page.locator("#save")).to_be_disabled()


def test_the_caret_stays_in_the_text_and_steps_over_labels(page):
    paste(page, f"{REPORT}\n\nTrip at Elm Yard")
    chosen = page.locator("#chosen h2")
    press(page, "ArrowLeft", "ArrowUp", *["ArrowRight"] * 16, *["Shift+ArrowRight"] * 5)
    expect(chosen).to_have_text("ck ch")
    press(page, *["ArrowDown"] * 5, "ArrowRight", "Shift+ArrowRight", "Shift+Home")
    expect(chosen).to_have_text("Trip at Elm Yard")
    press(page, "Control+Home", "p", *["Shift+ArrowLeft"] * 5, "2")
    assert marks(page)[-2:] == [("Elm", "SITE"), ("Yard", None)]
    press(page, "n", "Enter", "Escape")
    expect(page.locator("#text")).to_be_focused()
    page.click("#forget")
    assert marks(page)[-1] == ("Elm", "SITE")


def test_a_second_save_keeps_the_first_and_undo_takes_back_only_its_own(page, model):
    paste(page, REPORT)
    press(page, "n", "1")
    save(page)
    press(page, "n", "Delete")
    save(page)
    assert (marks(page), len(stored(model))) == ([("Fenwick", "PART")], 2)
    select(page, "relay")
    press(page, "Delete")
    save(page)
    expect(page.locator("#notice")).to_contain_text("already")
    press(page, "Control+z")
    settle(page)
    assert len(stored(model)) == 2


def test_emoji_and_crlf_keep_their_offsets(page, model):
    text = f"{FAMILY} 𠮷 cafe\u0301 🇨🇳\r\nTrip at Elm Yard.\r\n🙂 Ok"
    paste(page, text)
    assert ("Elm Yard", "SITE") in marks(page)
    press(page, "Shift+ArrowRight", "2")
    select(page, "cafe\u0301 🇨🇳", by=[0, 8])  # ends inside the flag
    press(page, "2")
    select(page, "🙂 Ok", by=[-1, 5])  # begins with the line break
    press(page, "1")
    save(page)
    expected = [(FAMILY, "SITE"), ("cafe\u0301 🇨🇳", "SITE"), ("🙂 Ok", "PART")]
    assert tiny.found(stored(model)[0]) == expected
    assert set(expected) <= set(marks(page))
    assert set(expected) <= set(tiny.found(kintag.load(model).tag(text)))


def test_markup_stays_text(page, model):
    text = '<img src=x onerror="throw 1"> &amp; </div><script>throw 2</script> {id} $&'
    label = '"><b onclick="throw 3">x</b>'
    paste(page, text)
    press(page, "Control+a")
    expect(page.locator("#chosen h2")).to_have_text(text)
    name_label(page, label)
    save(page)
    assert marks(page) == tiny.found(stored(model)[0]) == [(text, label)]
    expect(page.locator("#evidence mark").first).to_have_text(text)
    expect(page.locator("#legend bdi")).to_have_text(label)
    page.click("[data-tab=corrections]")
    expect(page.locator("#correction-list mark")).to_have_text(text)
    expect(page.locator("main :is(img, script, [onclick])")).to_have_count(0)


def test_unsaved_work_is_not_lost_silently(serve, visit, model):
    first = serve(model)
    page = visit(f"{first.url}/#token={first.token}")
    paste(page, REPORT)
    press(page, "n", "1")
    edited = marks(page)
    page.click("#new-report")
    expect(page.locator("#question")).to_be_visible()
    press(page, "Enter")
    with page.expect_event("dialog") as leaving:
        page.evaluate("setTimeout(() => location.reload())")
    assert leaving.value.type == "beforeunload"
    leaving.value.dismiss()

    first.process.terminate()
    first.process.wait()
    page.click("#save")
    expect(page.locator("#notice")).to_contain_text("doesn't answer")
    assert marks(page) == edited
    second = serve(model, "--port", first.port)
    page.click("#save")
    page.fill("#token", f"{second.url}/#token={second.token}")
    press(page, "Enter")
    expect(page.locator("#notice")).to_contain_text("Saved")
    assert tiny.found(stored(model)[0]) == [("Fenwick", "PART")]


def test_a_long_report_is_reviewed_to_its_end(page, model):
    text = f"{REPORT}\n" * 2200 + "Trip at Elm Yard."
    enter(page, text * 2)
    expect(page.locator("#notice")).to_contain_text("the limit is 100,000")
    paste(page, text)
    press(page, "p")
    expect(page.locator("#text mark").last).to_be_in_viewport()
    expect(page.locator("#evidence mark").first).to_have_text("Elm Yard")
    press(page, "1")
    save(page)
    assert tiny.found(stored(model)[0]) == [("Elm Yard", "PART")]
    assert page.text_content("#text") == text


def test_suggestions_are_labelled_in_turn(page, model, write):
    pool = ["Zorn lost a quux at Blix Vale.", "Trip at Elm Yard .", "Wold Gate needs a shunt."]
    ranked = [own.document.text for own in kintag.suggest(kintag.load(model), pool)]
    page.click("[data-tab=suggest]")
    page.set_input_files("#pool-file", write("变电站".encode("gbk")))
    expect(page.locator("#notice")).to_contain_text("not UTF-8")
    page.set_input_files("#pool-file", write("\r\n".join(pool)))
    expect(page.locator("#suggestions .excerpt")).to_have_text(ranked)
    page.get_by_role("button", name="Open", exact=True).first.click()
    page.check("#whole")
    save(page)
    page.click("#next")
    expect(page.locator("#text")).to_have_text(ranked[1])
    expect(page.locator("#suggestions .done .excerpt")).to_have_text(ranked[:1])
    assert [(own.text, own.partial) for own in stored(model)] == [(ranked[0], False)]


def test_an_audit_finding_is_accepted_undone_and_kept(review, trained):
    text = "🙂 Trip at Fenwick ."
    model = trained(tiny.entity_columns(300) + "🙂 O\nTrip O\nat O\nFenwick O\n. O\n\n")
    page = review(model)
    page.click("[data-tab=audit]")
    page.click("#run-audit")
    finding = page.locator("#findings > li").first
    expect(finding.locator("dd")).to_have_text([text, text])
    expect(finding.locator("dd mark")).to_have_text(["Fenwick", "Fenwick"])
    finding.get_by_text("Use the suggestion").click()
    expect(finding.get_by_text("Undo")).to_be_focused()
    assert tiny.found(stored(model)[0]) == [("Fenwick", "SITE")]
    finding.get_by_text("Undo").click()
    finding.get_by_text("Keep as labelled").click()
    expect(finding.get_by_text("Undo")).to_be_visible()
    assert [outside(own) for own in stored(model)] == [["Fenwick"]]


def test_words_are_joined_and_split_in_chinese(review, trained):
    lines = [" ".join(word for word, _ in words) for words in tiny.chinese_sentences(200)]
    model = trained("\n".join(lines))
    page = review(model, locale="zh-CN")
    paste(page, "柳河110断路器再次跳闸。")
    expect(page.locator("#save")).to_have_text("保存修正")
    expect(page.locator("#no-entity")).to_be_hidden()
    press(page, *["Shift+ArrowRight"] * 7, "Enter")
    page.check("#whole")
    save(page)
    words = ["柳河110断路", "器", "再次", "跳闸", "。"]
    assert marks(page) == tiny.found(stored(model)[0]) == [(word, "WORD") for word in words]
    page.click("#language")
    expect(page.locator("#notice")).to_contain_text("Saved as correction")
    page.reload()
    expect(page.locator("#tag")).to_have_text("Tag")


def test_a_part_of_speech_is_changed_and_never_deleted(review, trained):
    model = trained(tiny.english_pos_columns(200))
    page = review(model)
    paste(page, "the pump don't stop today.")
    press(page, "n", "Delete", "n")
    name_label(page, "verb")
    save(page)
    (correction,) = stored(model)
    assert (tiny.found(correction), outside(correction)) == ([("pump", "VERB")], [])
    assert marks(page)[:2] == [("the", "DET"), ("pump", "VERB")]


def test_the_theme_follows_the_system_until_it_is_switched(review, ner_model):
    page = review(ner_model, color_scheme="dark")

    def is_dark():
        colour = page.evaluate("getComputedStyle(document.body).backgroundColor")
        return max(json.loads(f"[{colour[4:-1]}]")) < 128

    assert is_dark()
    page.click("#theme")
    page.reload()
    assert not is_dark()


@pytest.fixture
def other_site():
    class Blank(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Blank) as site:
        threading.Thread(target=site.serve_forever).start()
        yield f"http://127.0.0.1:{site.server_port}"
        site.shutdown()


def test_another_website_can_neither_read_nor_change_nor_frame(serve, visit, model, other_site):
    server = serve(model)
    page = visit(other_site)
    outcomes = page.evaluate(
        """async ([url, token]) => {
            const documents = [{ text: "Ok", spans: [] }];
            const headers = { "Content-Type": "application/json" };
            headers.Authorization = `Bearer ${token}`;
            const post = (body, more) => ({ method: "POST", body: JSON.stringify(body), ...more });
            const tries = await Promise.allSettled([
                fetch(`${url}/memory`, { headers }),
                fetch(`${url}/memory`, post({ documents }, { headers })),
                fetch(`${url}/memory`, post({ documents }, { mode: "no-cors" })),
                fetch(`${url}/tag`, post({ texts: ["Ok"] })),
                fetch(`${url}/model`),
            ]);
            const frame = Object.assign(document.createElement("iframe"), { src: url });
            await new Promise((onload) => document.body.append(Object.assign(frame, { onload })));
            return tries.map((own) => own.status);
        }""",
        [server.url, server.token],
    )
    assert (outcomes, stored(model)) == (["rejected"] * 5, [])
    assert page.frames[1].locator("#report").count() == 0


def test_keys_that_are_pressed_during_a_save_are_not_lost(page, model):
    paste(page, REPORT)
    press(page, "n", "Delete", "Control+s", "Control+z")
    expect(page.locator("#notice")).to_contain_text("emoved")
    assert stored(model) == []
    select(page, "Crews")
    page.fill("#label", "TEAM")
    press(page, "Control+s")
    expect(page.locator("#notice")).to_contain_text("Apply")
    assert stored(model) == []


def test_a_correction_that_is_removed_from_the_list_leaves_the_text_under_review(page):
    paste(page, REPORT)
    before = marks(page)
    press(page, "n", "Delete")
    save(page)
    assert marks(page) != before
    page.click("[data-tab=corrections]")
    page.locator("#correction-list").get_by_text("Remove").click()
    page.click("#agree")
    expect(page.locator("#notice")).to_contain_text("emoved")
    page.click("[data-tab=review]")
    assert marks(page) == before
