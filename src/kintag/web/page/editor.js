// The review of one text: opening it, changing its marks, saving and undoing.

import * as api from "./api.js";
import { byId } from "./dom.js";
import { forgotten, fromRecord, marked, saysAnything, toRecord } from "./draft.js";
import { forgetEvidence } from "./evidence.js";
import { inspect } from "./inspector.js";
import { say } from "./language.js";
import { showLegend } from "./legend.js";
import { model, refreshModel } from "./model.js";
import { Problem, action, ask, notify } from "./notices.js";
import { coincide, snapped } from "./offsets.js";
import { select, selected } from "./selection.js";
import { showTab } from "./tabs.js";
import { draw, outline, view } from "./view.js";

const panel = byId("review");
let draft = null;
let original = null; // the draft as the model last gave it
let history = []; // earlier { draft, original }; a save's has the `id` of its correction
let queued = {}; // from a queue: what to do `onSaved`, and for the `next` text

export const hasUnsavedWork = () => draft !== original && saysAnything(draft);
export const currentMarks = () => draft.marks;

/** The range that the selection stands for, and the mark if it is one. */
export function chosen() {
  const { start, end } = selected();
  const range = snapped(draft.text, { start, end });
  const mark = draft.marks.find((own) =>
    range ? coincide(own, range) || coincide(own, { start, end }) : own.start <= start && start < own.end,
  );
  return { range: mark ?? range, mark };
}

export function showChosen() {
  const { range, mark } = chosen();
  const used = draft.marks.filter((own) => own.isMine && own.label).map((own) => own.label);
  outline(range, mark);
  inspect(draft.text, range, mark, [...new Set([...model.labels, ...used])]);
}

function show({ anew = false, range = selected() } = {}) {
  draw(draft, { anew });
  showLegend(draft.marks);
  byId("whole").checked = draft.isWhole;
  byId("save").disabled = !hasUnsavedWork();
  byId("undo").disabled = !history.length;
  byId("unsaved").replaceChildren(hasUnsavedWork() ? say("unsaved") : "");
  select(range);
}

async function mayLeave() {
  return !hasUnsavedWork() || ask("discardQuestion", "discard");
}

async function tagged(text) {
  await refreshModel();
  const n = [...text].length;
  if (n > model.max_characters) {
    throw new Problem("tooLong", { n: n.toLocaleString(), most: model.max_characters.toLocaleString() });
  }
  forgetEvidence();
  return fromRecord(await api.tag(text));
}

/** Review a text. A queue may give the `range` to start at, `onSaved` and `next`. */
export const open = action(panel, async (text, { range = { start: 0, end: 0 }, ...queue } = {}) => {
  if (!(await mayLeave())) return;
  draft = original = await tagged(text.toWellFormed());
  [history, queued] = [[], queue];
  byId("next").hidden = !queue.next;
  byId("compose").hidden = true;
  byId("workspace").hidden = false;
  showTab("review");
  show({ anew: true, range });
  view.focus();
});

export const openNext = () => queued.next();

export const compose = action(panel, async ({ keepsText }) => {
  if (!(await mayLeave())) return;
  byId("report").value = keepsText ? draft.text : "";
  [draft, history] = [original, []];
  byId("workspace").hidden = true;
  byId("compose").hidden = false;
  byId("report").focus();
});

function change(changed) {
  history.push({ draft, original });
  draft = changed;
  show();
}

/** Keys that are pressed during a save take effect after it. */
const inTurn = (work) => action(panel, work, { waits: true });

const labelRange = inTurn((text, range, name) => {
  if (name === "O") throw new Problem("badLabel");
  if (text !== draft.text || !range || name === undefined) return;
  if (name === null && model.task !== "ner") return;
  change(marked(draft, range, name, model.task));
  view.focus();
});

/** Give the chosen range a label, or with null mark it as no entity. */
export const label = (name) => labelRange(draft.text, chosen().range, name);

/** For when a correction has been removed in another tab. Unsaved changes stay. */
export const refresh = inTurn(async () => {
  if (!draft || byId("workspace").hidden) return;
  const mine = hasUnsavedWork() ? draft.marks.filter((mark) => mark.isMine) : [];
  const isWhole = hasUnsavedWork() && draft.isWhole;
  original = await tagged(draft.text);
  const redone = mine.reduce((own, mark) => marked(own, mark, mark.label, model.task), original);
  [draft, history] = [isWhole ? draft : redone, []];
  show({ anew: true });
});

export const forget = action(panel, () => {
  change(forgotten(draft, chosen().mark, original));
  view.focus();
});

export const confirmWhole = action(panel, (isWhole) => change({ ...draft, isWhole }));

export const save = inTurn(async () => {
  if (!byId("inspector").hidden && byId("label").value.trim()) throw new Problem("unapplied");
  if (!hasUnsavedWork()) return;
  const { id, isNew } = await api.add(toRecord(draft));
  history.push({ draft, original, id: isNew ? id : undefined });
  original = draft;
  queued.onSaved?.(true);
  try {
    draft = original = await tagged(draft.text);
  } finally {
    show({ anew: true });
    view.focus();
  }
  notify(isNew ? "saved" : "held", { id });
});

export const undo = inTurn(async () => {
  const { id } = history.at(-1) ?? {};
  if (id !== undefined) {
    await api.remove(id);
    forgetEvidence();
    notify("removed", { id });
  }
  if (!history.length) return;
  ({ draft, original } = history.pop());
  if (id !== undefined) queued.onSaved?.(history.some((step) => step.id !== undefined));
  show();
  view.focus();
});
