// What a list of edits makes of a word's entry in the glossary.
//
// Edits name a sense by its `key`, which stays the same when its id is changed.

/** Where a mention is, as a key of a Map. */
export const place = ({ text, start }) => `${start} ${text}`;

const union = (...lists) => [...new Set(lists.flatMap((list) => list ?? []))];
const sum = (a, b) => (a == null && b == null ? null : (a ?? 0) + (b ?? 0));

const EDITS = {
  /** A null key says that no sense fits. */
  label(word, { mention, key }) {
    word.own.set(place(mention), { mention, key });
  },

  unlabel(word, { mention }) {
    word.own.delete(place(mention));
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
    if (kept.pos !== gone.pos) kept.pos = null;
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
      entry.examples.map(({ text, start, end, sense_id: key, labelled_by }) => [
        place({ text, start }),
        { mention: { text, start, end }, key, givenAs: key, labelled_by },
      ]),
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
  return labels
    .filter((label) => !onlyNew || label.givenAs !== idOf(label))
    .map((label) => ({
      concept: word.concept,
      sense_id: idOf(label),
      ...label.mention,
      ...(!onlyNew && label.labelled_by && { labelled_by: label.labelled_by }),
    }));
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
