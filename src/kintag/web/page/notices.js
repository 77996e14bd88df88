// Telling the user what happened, and asking before anything is lost.

import { byId, element } from "./dom.js";
import { say } from "./language.js";

const SHOWN_FOR = 5000; // milliseconds; a problem stays until the next action
let timer;

/** A failure that has words in `STRINGS`. */
export class Problem extends Error {
  constructor(key, values = {}, status = null) {
    super(key);
    Object.assign(this, { key, values, status });
  }
}

export function explained(error) {
  if (!(error instanceof Problem)) reportError(error);
  return error instanceof Problem ? say(error.key, error.values) : say("refused", { detail: `${error}` });
}

function show(content, className = "") {
  clearTimeout(timer);
  Object.assign(byId("notice"), { className }).replaceChildren(content);
}

export function notify(key, values) {
  show(say(key, values));
  timer = setTimeout(show, SHOWN_FOR, "");
}

const running = new WeakMap(); // by node, what it is busy with

/** A handler that shows its failures. While `node` is busy it ignores events, unless it `waits`. */
export function action(node, work, { waits = false } = {}) {
  async function run(given) {
    node.ariaBusy = "true";
    show("");
    try {
      await work(...given);
    } catch (error) {
      show(explained(error), "problem");
    } finally {
      node.ariaBusy = null;
    }
  }
  return async (...given) => {
    while (waits && node.ariaBusy) await running.get(node);
    if (node.ariaBusy) return;
    running.set(node, run(given));
    await running.get(node);
  };
}

export function button(key, work, className = "") {
  const made = say(key, {}, element("button", { className }));
  made.onclick = action(made, work);
  return made;
}

/** Whether a dialog was closed by agreeing. */
export function agreed(dialog) {
  if (!dialog.open) {
    dialog.returnValue = "";
    dialog.showModal();
  }
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => resolve(dialog.returnValue === "yes"), { once: true });
  });
}

export function ask(question, answer, values) {
  say(question, values, byId("question-text"));
  say(answer, {}, byId("agree"));
  return agreed(byId("question"));
}
