// The queue of unlabelled sentences that are most worth labelling.

import * as api from "./api.js";
import { byId, element } from "./dom.js";
import { bar, excerpt } from "./marks.js";
import { Problem, action } from "./notices.js";
import { showQueue } from "./queue.js";

const SHOWN = 400; // characters

async function rank(pool) {
  const found = await api.suggest(pool.toWellFormed().split(/\r\n?|\n/).filter((line) => line.trim()));
  const items = found.map(({ text, score }, i) => ({
    text,
    content: excerpt(text, [], { start: 0, end: 0 }, SHOWN),
    facts: [element("b", {}, `${i + 1}`), bar(score / (found[0].score || 1))],
  }));
  showQueue(byId("suggestions"), items, "noSuggestions");
}

async function textOf(file) {
  const bytes = await file.arrayBuffer();
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    throw new Problem("notUtf8");
  }
}

export function startSuggest() {
  const chooser = byId("pool-file");
  const run = action(byId("rank"), async (file) => rank(file ? await textOf(file) : byId("pool").value));
  byId("pool-form").onsubmit = (event) => {
    event.preventDefault();
    run();
  };
  byId("choose-file").onclick = () => chooser.click();
  chooser.onchange = async () => {
    await run(chooser.files[0]);
    chooser.value = "";
  };
}
