// What a list of edits makes of a word's entry in the glossary.
//
// Edits name a sense by its `key`, which stays the same when its id is changed.

import { around } from "./text.js";

const places = new WeakMap();
const letters = (text) => text.normalize("NFKC").replace(/[^\p{L}\p{N}]/gu, "");

/** Where a mention is, as a key of a Map. As for `tag`, spacing and punctuation do not count. */
export function place(mention) {
  if (!places.has(mention)) {
    const [before, word, after] = around(mention);
    places.set(mention, `${letters(before)} ${letters(word + after)}`);
  }
  return places.get(mention);
}

/** A label that `holds_for` a whole expression is kept apart from that of its own sentence. */
export const labelKey = ({ mention, holds_for }) =>
  holds_for ? `${place(mention)} ${holds_for}` : place(mention);

const union = (...lists) => [...new Set(lists.flatMap((list) => list ?? []))];
const sum = (a, b) => (a == null && b == null ? null : (a ?? 0) + (b ?? 0));

const EDITS = {
  /** A null key says that no sense fits. */
  label(word, { mention, key, holds_for, group, isTyped }) {
    const label = { mention, key, holds_for, group, isTyped };
    word.own.delete(labelKey(label)); // So that it comes last, since the later of two holds.
    word.own.set(labelKey(label), label);
  },

  unlabel(word, label) {
    word.own.delete(labelKey(label));
  },

  add(word, { key, fields }) {
    word.senses.push({ aliases: [], examples: [], ...fields, key, origins: [] });
  },

  change(word, { key, fields }) {
    Object.assign(senseWith(word, key), fields);
  },

  merge(word, { key, into }) {
    const [gone, kept] = [senseWith(word, key), senseWith(word, into)];
    kept.definition ??= gone.definition;
    for (const name of ["count", "share"]) kept[name] = sum(kept[name], gone[name]);
    for (const name of ["aliases", "related", "examples", "origins", "collocates", "substitutes"]) {
      kept[name] = union(kept[name], gone[name]);
    }
    for (const [name, text] of Object.entries(gone.other_cells ?? {})) {
      const both = union([kept.other_cells?.[name], text]).filter(Boolean);
      kept.other_cells = { ...kept.other_cells, [name]: both.join("\n") };
    }
    for (const label of [...word.given.values(), ...word.own.values()]) {
      if (label.key === key) label.key = into;
    }
    word.senses = word.senses.filter((sense) => sense !== gone);
  },

  reject(word, { key }) {
    word.senses = word.senses.filter((sense) => sense.key !== key);
    for (const labels of [word.given, word.own]) {
      for (const [where, label] of labels) if (label.key === key) labels.delete(where);
    }
  },
};

export const senseWith = (word, key) => word.senses.find((sense) => sense.key === key);

/** The number of the sense that one of the server's senses has become, or 0 if it was rejected. */
export const numberOf = (word, senseId) =>
  word.senses.findIndex((sense) => sense.origins.includes(senseId)) + 1;

/** The word as it is now. Its labelled mentions were `given` to the server, or are the user's `own`. */
export function applyEdits(entry, edits) {
  const word = {
    entry,
    concept: entry.concept,
    senses: entry.senses.map((sense) => ({
      ...sense,
      key: sense.sense_id,
      origins: [sense.sense_id],
    })),
    given: new Map(
      entry.examples.map(({ text, start, end, sense_id: key, labelled_by, holds_for }) => {
        const label = { mention: { text, start, end }, key, givenAs: key, labelled_by, holds_for };
        return [labelKey(label), label];
      }),
    ),
    own: new Map(),
    isAmended: edits.some((edit) => !edit.mention),
  };
  for (const edit of edits) EDITS[edit.kind](word, edit);
  return word;
}

/** The word's rows of a glossary: one for each example of each sense. */
export function glossaryRows({ concept, senses }) {
  return senses.flatMap(({ sense_id, definition, examples, aliases, pos, count, related }) =>
    (examples.length ? examples : [null]).map((example) => ({
      concept,
      sense_id,
      definition,
      example,
      aliases,
      pos,
      count,
      related,
    })),
  );
}

/** The word's rows of a table of examples: all, or only those that the server does not have already. */
export function exampleRows(word, { onlyNew = false } = {}) {
  const idOf = (label) => senseWith(word, label.key)?.sense_id ?? null;
  const labels = word.senses.length ? [...new Map([...word.given, ...word.own]).values()] : [];
  // An expression's label is its sentence's too, so a label of that sentence must come after it.
  return labels
    .filter((label) => !onlyNew || label.givenAs !== idOf(label))
    .toSorted((a, b) => !a.holds_for - !b.holds_for)
    .map((label) => ({
      ...exampleRow(word, label, idOf(label)),
      ...(!onlyNew && label.labelled_by && { labelled_by: label.labelled_by }),
    }));
}

const exampleRow = ({ concept }, { mention, holds_for }, sense_id) => ({
  concept,
  sense_id,
  ...mention,
  ...(holds_for && { holds_for }),
});

/** The user's labels under the ids that the stored tags have, less those of one group. */
export function decisionRows(word, { except } = {}) {
  return [...word.own.values()]
    .filter((label) => !except || label.group !== except)
    .map((label) => exampleRow(word, label, label.key));
}

/** A file may know a sense by its labelled mentions alone, but a request's row must say something. */
function amendmentRows(word) {
  const labelled = (id) => exampleRows(word).find((row) => row.sense_id === id)?.text;
  return glossaryRows(word).map((row) => {
    if (row.definition || row.example) return row;
    return labelled(row.sense_id)
      ? { ...row, example: labelled(row.sense_id) }
      : { ...row, definition: row.sense_id };
  });
}

/** The fields with which a request asks the server to use these words as they are now. */
export function asRequest(words) {
  const amendments = words.filter((word) => word.isAmended).flatMap(amendmentRows);
  const examples = words.flatMap((word) => exampleRows(word, { onlyNew: true }));
  return { ...(amendments.length && { amendments }), examples };
}
