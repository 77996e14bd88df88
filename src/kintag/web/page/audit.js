// The queue of likely labelling errors in the training data.

import * as api from "./api.js";
import { byId, element } from "./dom.js";
import { fromRecord, marked, toRecord } from "./draft.js";
import { citations, forgetEvidence } from "./evidence.js";
import { say } from "./language.js";
import { excerpt } from "./marks.js";
import { model, refreshModel } from "./model.js";
import { action, button, notify } from "./notices.js";
import { inUnits } from "./offsets.js";
import { showQueue } from "./queue.js";

const CONTEXT = 60;

/** A draft in which a stretch has these spans and no others. */
function settled(text, range, spans) {
  const blank = { text, marks: [], isWhole: false };
  return fromRecord({ text, spans }).marks.reduce(
    (draft, span) => marked(draft, span, span.label, model.task),
    model.task === "ner" ? marked(blank, range, null, model.task) : blank,
  );
}

function item(finding) {
  const { text, evidence } = finding;
  const range = inUnits(text)({ start: finding.start, end: finding.end });
  const drafts = {
    labelled: settled(text, range, finding.labelled),
    suggested: settled(text, range, finding.suggested),
  };
  const versions = Object.entries(drafts).flatMap(([key, { marks }]) => [
    say(key, {}, element("dt", { className: "quiet" })),
    element("dd", {}, excerpt(text, marks.map((mark) => ({ ...mark, isMine: false })), range, CONTEXT)),
  ]);
  const reasons = element("details", {}, say("disagreeing", {}, element("summary")), citations(evidence));
  const content = element("div", {}, element("dl", {}, versions), evidence.length && reasons);

  let saved = null;
  function showSaved(correction) {
    saved = correction;
    forgetEvidence();
    content.parentNode.classList.toggle("done", Boolean(saved));
    accept.hidden = keep.hidden = Boolean(saved);
    undo.hidden = !saved;
    (saved ? undo : accept).focus();
  }
  const settle = action(content, async (draft) => {
    showSaved(await api.add(toRecord(draft)));
    notify(saved.isNew ? "saved" : "held", saved);
  });
  const accept = button("accept", () => settle(drafts.suggested));
  const keep = button("keep", () => settle(drafts.labelled));
  const undo = button("undo", async () => {
    if (saved.isNew) {
      await api.remove(saved.id);
      notify("removed", saved);
    }
    showSaved(null);
  });
  undo.hidden = true;
  return { text, range, content, facts: [say("example", { id: finding.id })], buttons: [accept, keep, undo] };
}

export function startAudit() {
  byId("run-audit").onclick = action(byId("run-audit"), async () => {
    await refreshModel();
    showQueue(byId("findings"), (await api.audit()).map(item), "noFindings");
  });
}
