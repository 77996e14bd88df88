// The text under review, and the mapping between its offsets and its nodes.

import { byId, element } from "./dom.js";
import { highlighted, pieces } from "./marks.js";
import { textLanguage } from "./model.js";

export const view = byId("text");
let shown = []; // the view's children: each has a `piece`, and one text node
let shownText = "";

/** Nodes that an edit didn't touch are kept, since a long report has tens of thousands. */
export function draw({ text, marks }, { anew = false } = {}) {
  const identity = (piece) => (piece.isPlain ? `${piece.start}-${piece.end}` : piece);
  if (anew) view.replaceChildren();
  const unused = new Map(anew ? [] : shown.map((node) => [identity(node.piece), node]));
  shown = Array.from(pieces(marks, { start: 0, end: text.length }), (piece) => {
    const old = unused.get(identity(piece));
    if (unused.delete(identity(piece))) return old;
    const plain = piece.isPlain && element("span", {}, text.slice(piece.start, piece.end));
    return Object.assign(plain || highlighted(text, piece), { piece });
  });
  for (const node of unused.values()) node.remove();
  let next = view.firstChild;
  for (const node of shown) {
    if (node === next) next = next.nextSibling;
    else view.insertBefore(node, next);
  }
  shownText = text;
  view.lang = textLanguage();
}

export const viewText = () => shownText;

/** A position outside the view counts as its nearer end. */
export function offsetOf(node, offset) {
  if (node === view) return shown[offset]?.piece.start ?? shownText.length;
  if (node.piece) return offset ? node.piece.end : node.piece.start;
  if (view.contains(node)) return node.parentNode.piece.start + offset;
  const whole = new Range();
  whole.selectNodeContents(view);
  return whole.comparePoint(node, offset) < 0 ? 0 : shownText.length;
}

/** The node and offset of a position. Between two pieces, an end belongs to the earlier. */
export function pointAt(offset, { isEnd = false } = {}) {
  const node = shown.find(({ piece }) => offset < piece.end + isEnd) ?? shown.at(-1);
  return [node.firstChild, offset - node.piece.start];
}

export function domRange({ start, end }) {
  const range = new Range();
  range.setStart(...pointAt(start));
  range.setEnd(...pointAt(end, { isEnd: start < end }));
  return range;
}

/** Show what the inspector is about, even once the selection has gone to its input box. */
export function outline(range, mark) {
  view.querySelector(".current")?.classList.remove("current");
  shown.find((node) => node.piece === mark)?.classList.add("current");
  if (range && !mark) CSS.highlights?.set("chosen", new Highlight(domRange(range)));
  else CSS.highlights?.delete("chosen");
}
