// Drawing labels and highlighted text.

import { element } from "./dom.js";
import { say } from "./language.js";
import { model, textLanguage } from "./model.js";
import { wholeGraphemes } from "./offsets.js";

const UNSURE = 0.8;
const N_SHADES = 3; // to tell apart labels that share a hue

export const percent = (share) => Math.floor(100 * share + 1e-6);

/** A label that the model doesn't have yet stays grey. */
export function coloured(node, label) {
  const place = model.labels.indexOf(label);
  node.classList.add("coloured");
  node.classList.toggle("grey", place < 0);
  if (place >= 0) {
    const hue = model.hues[place];
    const nBefore = model.hues.filter((own, i) => own === hue && i < place).length;
    node.style.setProperty("--hue", hue);
    node.style.setProperty("--shade", nBefore % N_SHADES);
  }
  return node;
}

export function bar(share) {
  const node = element("span", { className: "share" });
  node.style.setProperty("--share", `${100 * share}%`);
  return node;
}

export function chip(label, ...more) {
  const name = label === null ? say("noEntity") : element("bdi", {}, label);
  return coloured(element("span", { className: "chip" }, name, more), label);
}

/** Its label and score are drawn by the style sheet, so that they are no part of the text. */
export function highlighted(text, mark) {
  const node = coloured(element("mark", {}, text.slice(mark.start, mark.end)), mark.label);
  const isUnsure = mark.score < UNSURE;
  const name = model.task === "cws" ? "" : mark.label;
  const score = mark.score !== undefined && (model.task === "ner" || isUnsure) && `${percent(mark.score)}%`;
  const note = [name, mark.isMine ? "✓" : score].filter(Boolean).join(" ");
  if (note && mark.label) node.dataset.note = note;
  node.classList.toggle("unsure", isUnsure);
  node.classList.toggle("mine", Boolean(mark.isMine));
  node.classList.toggle("outside", mark.label === null);
  return node;
}

/** The part of a text within a range, cut into marks and the plain ranges between them. */
export function* pieces(marks, { start, end }) {
  for (const mark of marks) {
    if (mark.start < start || mark.end > end) continue;
    if (start < mark.start) yield { start, end: mark.start, isPlain: true };
    yield mark;
    start = mark.end;
  }
  if (start < end) yield { start, end, isPlain: true };
}

/** A read-only passage: the marks in `focus`, with up to `context` characters on either side. */
export function excerpt(text, marks, focus, context) {
  if (model.unit === "character") context = Math.floor(context / 2); // they are twice as wide
  const shown = wholeGraphemes(text, { start: focus.start - context, end: focus.end + context });
  const parts = [...pieces(marks, shown)].map((piece) =>
    piece.isPlain ? text.slice(piece.start, piece.end) : highlighted(text, piece),
  );
  const properties = { className: "excerpt", dir: "auto", lang: textLanguage() };
  return element("p", properties, shown.start > 0 && "…", parts, shown.end < text.length && "…");
}
