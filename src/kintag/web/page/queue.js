// A list of texts to review in turn, as suggest and audit give them.

import { element } from "./dom.js";
import { open } from "./editor.js";
import { say } from "./language.js";
import { button } from "./notices.js";

/** A row of a list: its content, over a line of facts and buttons. */
export function row(content, facts, buttons) {
  const footer = element("div", { className: "row" }, element("span", { className: "row quiet grow" }, facts), buttons);
  return element("li", { className: "card" }, content, footer);
}

/** Items are { text, range, content, facts, buttons }. */
export function showQueue(list, items, emptyKey) {
  const review = (i) =>
    open(items[i].text, {
      range: items[i].range,
      onSaved: (isSaved) => rows[i].classList.toggle("done", isSaved),
      next: i + 1 < items.length && (() => review(i + 1)),
    });
  const rows = items.map(({ content, facts, buttons = [] }, i) => {
    const done = say("done", {}, element("span", { className: "when-done" }));
    return row(content, [...facts, done], [...buttons, button("open", () => review(i))]);
  });
  list.replaceChildren(...(rows.length ? rows : [say(emptyKey, {}, element("li", { className: "card quiet" }))]));
}
