// The buttons and keys of the review tab.

import { byId } from "./dom.js";
import * as editor from "./editor.js";
import { labelOfKey, watchInspector } from "./inspector.js";
import { model } from "./model.js";
import { select, selected, watchSelection } from "./selection.js";
import { view } from "./view.js";

const confirmMark = () => editor.label(editor.chosen().mark?.label);
const makeWord = () => editor.label(model.labels[0]);

function step(isForward) {
  const marks = editor.currentMarks();
  const { start, end } = selected();
  const mark = isForward
    ? (marks.find((own) => own.start >= start + (start < end)) ?? marks[0])
    : (marks.findLast((own) => own.start < start) ?? marks.at(-1));
  if (mark) select(mark);
}

const KEYS = {
  n: () => step(true),
  p: () => step(false),
  c: confirmMark,
  enter: () => (model.task === "cws" ? makeWord() : byId("label").focus()),
  delete: () => editor.label(null),
  backspace: () => editor.label(null),
  escape: () => select({ start: selected().end, end: selected().end }),
};

function onViewKey(event) {
  const key = event.key.toLowerCase();
  if (event.altKey) return;
  if (event.ctrlKey || event.metaKey) {
    if (key !== "a") return;
    getSelection().selectAllChildren(view);
  } else if (/^[1-9]$/.test(key)) editor.label(labelOfKey(key));
  else if (KEYS[key]) KEYS[key]();
  else return;
  event.preventDefault();
}

function onPageKey(event) {
  const isReviewing = view.checkVisibility() && !document.querySelector("dialog[open]");
  if (!(event.ctrlKey || event.metaKey) || event.shiftKey) return;
  const key = event.key.toLowerCase();
  if (key === "enter" && event.target.form) event.target.form.requestSubmit();
  else if (key === "s" && isReviewing) editor.save();
  else if (key === "z" && isReviewing && event.target !== byId("label")) editor.undo();
  else return;
  event.preventDefault();
}

export function startReview() {
  watchSelection(editor.showChosen);
  watchInspector(editor.label);
  view.addEventListener("keydown", onViewKey);
  document.addEventListener("keydown", onPageKey);
  byId("inspector").onkeydown = ({ key, isComposing }) => {
    if (key === "Escape" && !isComposing) view.focus();
  };
  byId("compose").onsubmit = (event) => {
    event.preventDefault();
    if (byId("report").value.trim()) editor.open(byId("report").value);
  };
  byId("whole").onclick = (event) => {
    if (byId("review").ariaBusy) event.preventDefault();
    else editor.confirmWhole(event.target.checked);
  };
  const clicks = {
    "edit-text": () => editor.compose({ keepsText: true }),
    "new-report": () => editor.compose({ keepsText: false }),
    next: editor.openNext,
    undo: editor.undo,
    save: editor.save,
    confirm: confirmMark,
    "make-word": makeWord,
    "no-entity": () => editor.label(null),
    forget: editor.forget,
  };
  for (const [id, handler] of Object.entries(clicks)) byId(id).onclick = handler;
  addEventListener("beforeunload", (event) => {
    if (editor.hasUnsavedWork()) event.preventDefault();
  });
}
