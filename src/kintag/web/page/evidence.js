// The stored examples behind a span, fetched when it is chosen.

import * as api from "./api.js";
import { byId, element } from "./dom.js";
import { fromRecord } from "./draft.js";
import { say } from "./language.js";
import { bar, excerpt, percent } from "./marks.js";
import { explained } from "./notices.js";
import { coincide, inUnits, wholeSentences } from "./offsets.js";

const N_EXAMPLES = 5;
const AROUND = 500; // characters of a long report that are tagged again on either side
const CONTEXT = 40;
let fetched = null; // the last passage asked about: { text, answer }
let wanted = null;

export function citations(evidence) {
  return element("ol", { className: "citations" }, evidence.map(citation));
}

function citation(item) {
  const mention = inUnits(item.text)({ start: item.start, end: item.end, label: item.label });
  if (["", "O"].includes(mention.label)) mention.label = null;
  const weight = element("span", {}, `${percent(item.weight) || "<1"}%`);
  const facts = [say(item.kind, item), say(item.voted ? "voted" : "similar"), bar(item.weight), weight];
  const passage = excerpt(item.text, [mention], mention, CONTEXT);
  return element("li", {}, passage, element("div", { className: "row quiet" }, facts));
}

/** For when the model's answers may have changed. */
export function forgetEvidence() {
  fetched = null;
}

export async function showEvidence(text, mark) {
  const panel = byId("evidence");
  wanted = mark;
  panel.replaceChildren();
  if (!mark) return;
  const { start, end } = wholeSentences(text, { start: mark.start - AROUND, end: mark.end + AROUND });
  const passage = text.slice(start, end);
  if (fetched?.text !== passage) {
    fetched = { text: passage, answer: api.tag(passage, N_EXAMPLES).then(fromRecord) };
  }
  let content;
  try {
    const place = { start: mark.start - start, end: mark.end - start };
    const span = (await fetched.answer).marks.find((own) => coincide(own, place));
    content = span?.evidence.length ? citations(span.evidence) : quiet(say("noEvidence"));
  } catch (error) {
    forgetEvidence();
    content = quiet(explained(error));
  }
  if (wanted === mark) panel.replaceChildren(say("evidenceTitle", {}, element("h3")), content);
}

const quiet = (words) => element("p", { className: "quiet" }, words);
