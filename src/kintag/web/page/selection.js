// Selecting in the view, by mouse or keyboard. The view isn't editable, since an input method
// could then write into it, so the caret is moved and drawn here.

import { byId } from "./dom.js";
import { domRange, offsetOf, pointAt, view, viewText } from "./view.js";

const MOVES = {
  ArrowLeft: ["backward", "character", "word"],
  ArrowRight: ["forward", "character", "word"],
  ArrowUp: ["backward", "line", "paragraphboundary"],
  ArrowDown: ["forward", "line", "paragraphboundary"],
  Home: ["backward", "lineboundary", "documentboundary"],
  End: ["forward", "lineboundary", "documentboundary"],
};
const caret = byId("caret");
const native = getSelection();
let anchor = 0;
let focus = 0;
let changed = () => {};

export const selected = () => ({ start: Math.min(anchor, focus), end: Math.max(anchor, focus) });

export function select({ start, end }) {
  [anchor, focus] = [start, end];
  if (document.activeElement === view) restore();
  changed();
  reveal();
}

export function watchSelection(onChange) {
  changed = onChange;
  document.addEventListener("selectionchange", read);
  view.addEventListener("focus", () => view.matches(":active") || restore());
  view.addEventListener("keydown", move);
  view.addEventListener("click", ({ target: { piece } }) => {
    if (piece && !piece.isPlain && native.isCollapsed) select(piece);
  });
  new ResizeObserver(placeCaret).observe(view);
}

function restore() {
  const from = pointAt(anchor, { isEnd: anchor > focus });
  native.setBaseAndExtent(...from, ...pointAt(focus, { isEnd: focus > anchor }));
}

/** Whether the browser's selection has moved in the view. */
function read() {
  if (document.activeElement !== view || !view.contains(native.anchorNode)) return false;
  const now = [offsetOf(native.anchorNode, native.anchorOffset), offsetOf(native.focusNode, native.focusOffset)];
  if (now[0] === anchor && now[1] === focus) return false;
  [anchor, focus] = now;
  changed();
  placeCaret();
  return true;
}

function move(event) {
  if (!MOVES[event.key]) return;
  event.preventDefault();
  const [direction, step, leap] = MOVES[event.key];
  const unit = event.ctrlKey || event.altKey || event.metaKey ? leap : step;
  // Passing a mark's label is a step for the browser, but none in the text.
  for (let tries = 0; tries < 3; tries++) {
    native.modify(event.shiftKey ? "extend" : "move", direction, unit);
    if (!view.contains(native.focusNode)) {
      const edge = direction === "forward" ? viewText().length : 0;
      [anchor, focus] = [event.shiftKey ? anchor : edge, edge];
      restore();
      changed();
      break;
    }
    if (read()) break;
  }
  reveal();
}

function reveal() {
  placeCaret();
  caret.scrollIntoView({ block: "nearest" });
}

function placeCaret() {
  if (!viewText()) return;
  const boxes = (start, end) => domRange({ start, end }).getClientRects();
  // At a line break, an empty range has no box.
  const box = boxes(focus, focus)[0] ?? boxes(focus, Math.min(focus + 1, viewText().length))[0];
  if (!box) return;
  const origin = view.getBoundingClientRect();
  const [left, top] = [box.left - origin.left, box.top - origin.top];
  Object.assign(caret.style, { left: `${left}px`, top: `${top}px`, height: `${box.height}px` });
  caret.classList.toggle("idle", anchor !== focus);
}
