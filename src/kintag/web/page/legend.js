// How many spans of each label the text has.

import { byId, element } from "./dom.js";
import { say } from "./language.js";
import { chip } from "./marks.js";

const MOST = 8;

export function showLegend(marks) {
  const counts = new Map();
  for (const { label } of marks) if (label) counts.set(label, (counts.get(label) ?? 0) + 1);
  const commonest = [...counts].sort((a, b) => b[1] - a[1]).slice(0, MOST);
  const chips = commonest.map(([label, n]) => chip(label, element("b", {}, n.toLocaleString())));
  byId("legend").replaceChildren(...(chips.length ? chips : [say("noSpans")]));
}
