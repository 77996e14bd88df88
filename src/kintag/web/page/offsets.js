// The server counts code points, and the page UTF-16 units. A range is { start, end }.

const graphemes = new Intl.Segmenter(undefined, { granularity: "grapheme" });
const sentences = new Intl.Segmenter(undefined, { granularity: "sentence" });

/** Where each code point begins, and then the text's end. */
function starts(text) {
  const found = [0];
  for (const character of text) found.push(found.at(-1) + character.length);
  return found;
}

const converter = (to) => (range) => ({ ...range, start: to(range.start), end: to(range.end) });

export function inUnits(text) {
  const units = starts(text);
  return converter((point) => units[point]);
}

export function inPoints(text) {
  const points = new Map(starts(text).map((unit, point) => [unit, point]));
  return converter((unit) => points.get(unit));
}

function widened(segmenter, text, { start, end }) {
  const segments = segmenter.segment(text);
  const first = segments.containing(Math.max(start, 0));
  const last = segments.containing(Math.min(end, text.length) - 1);
  return { start: first.index, end: last.index + last.segment.length };
}

export const wholeGraphemes = (text, range) => widened(graphemes, text, range);
export const wholeSentences = (text, range) => widened(sentences, text, range);

/** The range in whole graphemes, without spaces at its edges; null if nothing is left. */
export function snapped(text, { start, end }) {
  const covered = text.slice(start, Math.max(start, end));
  if (!covered.trim()) return null;
  start += covered.length - covered.trimStart().length;
  return wholeGraphemes(text, { start, end: start + covered.trim().length });
}

export const overlap = (a, b) => a.start < b.end && b.start < a.end;
export const coincide = (a, b) => a.start === b.start && a.end === b.end;
