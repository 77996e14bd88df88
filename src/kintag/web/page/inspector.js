// The panel beside the text: what is chosen, why it has its label, and the labels it could have.

import { byId, element } from "./dom.js";
import { showEvidence } from "./evidence.js";
import { say } from "./language.js";
import { chip, coloured, percent } from "./marks.js";
import { textLanguage } from "./model.js";

const SOURCES = { correction: "sourceCorrection", similar: "sourceSimilar", term: "sourceTerm" };
const N_KEYS = 9;
const LONGEST_TITLE = 200;
const box = byId("label");
let labels = [];
let current = null;
let choose = () => {};

/** `onChoice` gets the label that the user picks or names. */
export function watchInspector(onChoice) {
  choose = onChoice;
  box.oninput = offerLabels;
  byId("label-form").onsubmit = (event) => {
    event.preventDefault();
    if (named()) choose(named());
  };
}

export const labelOfKey = (digit) => labels[digit - 1];

export function inspect(text, range, mark, knownLabels) {
  [labels, current] = [knownLabels, mark];
  byId("nothing").hidden = Boolean(range);
  byId("inspector").hidden = !range;
  showEvidence(text, mark);
  if (!range) return;
  const words = text.slice(range.start, Math.min(range.end, range.start + LONGEST_TITLE));
  const title = element("h2", { dir: "auto", lang: textLanguage() }, words);
  byId("chosen").replaceChildren(title, element("div", { className: "row quiet" }, facts(mark)));
  byId("confirm").hidden = !mark || Boolean(mark.isMine);
  byId("forget").hidden = !mark?.isMine || mark.label !== null;
  byId("no-entity").disabled = mark?.label === null;
  box.value = "";
  offerLabels();
}

function facts(mark) {
  if (!mark) return say("selected");
  return [
    chip(mark.label),
    mark.isMine && say("yours"),
    mark.score !== undefined && say("confidence", { percent: percent(mark.score) }),
    mark.source && say(SOURCES[mark.source], { id: mark.source_id }),
  ];
}

/** The label in the box. A known one in other letter case is meant, rather than a twin of it. */
function named() {
  const typed = box.value.trim().toWellFormed();
  const isAlike = (label) => label.toLowerCase() === typed.toLowerCase();
  return labels.includes(typed) ? typed : (labels.find(isAlike) ?? typed);
}

function offerLabels() {
  const typed = box.value.trim().toLowerCase();
  const buttons = labels.map((label, i) => {
    if (!label.toLowerCase().includes(typed)) return null;
    const properties = { onclick: () => choose(label), ariaPressed: label === current?.label };
    const key = i < N_KEYS && element("kbd", { ariaHidden: "true" }, `${i + 1}`);
    return coloured(element("button", properties, key, element("bdi", {}, label)), label);
  });
  byId("labels").replaceChildren(...buttons.filter(Boolean));
  say(typed && !labels.includes(named()) ? "createLabel" : "apply", {}, byId("apply"));
}
