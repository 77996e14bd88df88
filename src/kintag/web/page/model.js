// What the server last said of its model.

import * as api from "./api.js";
import { byId } from "./dom.js";
import { say } from "./language.js";

export const model = { task: "ner", unit: "word", labels: [], hues: [] };

export async function refreshModel() {
  Object.assign(model, await api.describe());
  say(model.task, {}, byId("task"));
  document.body.dataset.task = model.task;
  for (const node of document.querySelectorAll("[data-tasks]")) {
    node.hidden = !node.dataset.tasks.includes(model.task);
  }
}

/** The language that picks the fonts for the user's text, whichever the interface is in. */
export const textLanguage = () => (model.unit === "character" ? "zh-Hans" : "");
