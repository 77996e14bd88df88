// The list of corrections, and its download.

import * as api from "./api.js";
import { byId, element } from "./dom.js";
import { fromRecord } from "./draft.js";
import { open, refresh } from "./editor.js";
import { forgetEvidence } from "./evidence.js";
import { say } from "./language.js";
import { excerpt } from "./marks.js";
import { refreshModel } from "./model.js";
import { action, ask, button, notify } from "./notices.js";
import { row } from "./queue.js";

const PAGE = 50;
const CONTEXT = 200;
let newestFirst = [];

function correctionRow(correction) {
  const { id, partial } = correction;
  const { text, marks } = fromRecord(correction);
  async function remove() {
    if (!(await ask("removeQuestion", "remove", { id }))) return;
    await api.remove(id);
    forgetEvidence();
    await refresh();
    await load();
    byId("download").focus({ preventScroll: true });
    notify("removed", { id });
  }
  return row(
    excerpt(text, marks, marks[0] ?? { start: 0, end: 0 }, CONTEXT),
    [say("correction", { id }), say(partial ? "partial" : "complete")],
    [button("open", () => open(text)), button("remove", remove)],
  );
}

function showFirst(n) {
  byId("correction-list").replaceChildren(...newestFirst.slice(0, n).map(correctionRow));
  byId("more").hidden = n >= newestFirst.length;
}

const nShown = () => byId("correction-list").children.length;

async function load() {
  await refreshModel();
  newestFirst = (await api.corrections()).reverse();
  say("correctionCount", { n: newestFirst.length.toLocaleString() }, byId("correction-count"));
  showFirst(Math.max(nShown(), PAGE));
}

async function download() {
  const href = URL.createObjectURL(await api.correctionsFile());
  element("a", { href, download: "corrections.jsonl" }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

export function startCorrections() {
  document.querySelector("[data-tab=corrections]").addEventListener("click", action(byId("corrections"), load));
  byId("download").onclick = action(byId("download"), download);
  byId("more").onclick = () => showFirst(nShown() + PAGE);
}
