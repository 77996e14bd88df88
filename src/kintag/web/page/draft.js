// A text under review: { text, marks, isWhole }. Each change gives a new draft.
//
// A mark is a span, or with the label null a stretch that is no entity. Marks are in order and
// don't overlap. Those that the user vouches for have `isMine`.

import { inPoints, inUnits, overlap, snapped } from "./offsets.js";

const ordered = (marks) => marks.sort((a, b) => a.start - b.start);

export function fromRecord({ text, spans, outside = [] }) {
  const stretches = outside.map(([start, end]) => ({ start, end, label: null }));
  return { text, marks: ordered([...spans, ...stretches].map(inUnits(text))), isWhole: false };
}

/** The correction that a draft makes. */
export function toRecord({ text, marks, isWhole }) {
  const known = marks.filter((mark) => isWhole || mark.isMine).map(inPoints(text));
  const spans = known.filter((mark) => mark.label).map(({ start, end, label }) => ({ start, end, label }));
  const outside = known.filter((mark) => !mark.label).map(({ start, end }) => [start, end]);
  return isWhole ? { text, spans } : { text, spans, partial: true, outside };
}

export const saysAnything = (draft) => draft.isWhole || draft.marks.some((mark) => mark.isMine);

/** What is left of an entity that the range cuts is no entity. What is left of a word is a word. */
export function marked(draft, { start, end }, label, task) {
  const remnants = (mark) =>
    [{ start: mark.start, end: start }, { start: end, end: mark.end }]
      .map((range) => snapped(draft.text, range))
      .filter((range) => range && !overlap(range, { start, end }))
      .map((range) =>
        task === "ner"
          ? { ...range, label: null, isMine: true }
          : { ...range, label: mark.label, isMine: mark.isMine },
      );
  const others = draft.marks.flatMap((mark) => (overlap(mark, { start, end }) ? remnants(mark) : mark));
  return { ...draft, marks: ordered([...others, { start, end, label, isMine: true }]) };
}

/** With the model's own marks back in place of one, as far as there is room for them. */
export function forgotten(draft, mark, original) {
  const others = draft.marks.filter((own) => own !== mark);
  const fits = (own) => overlap(own, mark) && !others.some((other) => overlap(other, own));
  return { ...draft, marks: ordered([...others, ...original.marks.filter(fits)]) };
}
