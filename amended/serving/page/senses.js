// Changes to a word's senses. One that would give a glossary that `tag` refuses is thrown back.

import { counted, quoted, tidy } from "./text.js";
import { edit } from "./work.js";

export const MAX_ID_CHARACTERS = 256;
export const MAX_DEFINITION_CHARACTERS = 8192;
const MAX_WORD_CHARACTERS = 1000;
const MAX_ALIASES = 64;

function refuseTwin(word, sense) {
  const others = word.senses.filter((each) => each.key !== sense.key);
  const twin =
    sense.definition &&
    others.find((each) => each.definition === sense.definition && each.pos == sense.pos);
  if (twin) throw new Error(`${quoted(twin.sense_id)} has this definition already.`);
}

function change(word, sense, summary, fields) {
  const changed = { ...sense, ...fields };
  if (JSON.stringify(changed) === JSON.stringify(sense)) return;
  const isDescribed = ({ definition, examples }) => definition || examples.length;
  if (isDescribed(sense) && !isDescribed(changed))
    throw new Error("A sense needs a definition or an example.");
  refuseTwin(word, changed);
  edit(summary, [word, { kind: "change", key: sense.key, fields }]);
}

/** The edit that adds a sense, with an id that is free. */
export function addition(word, text) {
  const definition = tidy(text);
  if (!definition) throw new Error("Write a definition first.");
  if ([...word.concept].length > MAX_WORD_CHARACTERS)
    throw new Error(`A word has at most ${counted(MAX_WORD_CHARACTERS, "character")}.`);
  refuseTwin(word, { definition });
  const taken = new Set(
    [...word.entry.senses, ...word.senses].flatMap((sense) => [sense.sense_id, sense.key]),
  );
  let number = word.senses.length + 1;
  while (taken.has(`${word.concept}.${number}`)) number += 1;
  const key = `${word.concept}.${number}`;
  return { kind: "add", key, fields: { sense_id: key, definition } };
}

export function add(word, text) {
  const added = addition(word, text);
  edit(`Added ${quoted(added.key)}`, [word, added]);
}

export function rename(word, sense, text) {
  const id = tidy(text);
  if (!id) throw new Error("A sense needs a name.");
  if (word.senses.some((each) => each.sense_id === id && each.key !== sense.key)) {
    throw new Error("Another sense has this name. To make them one, merge them.");
  }
  change(word, sense, `Renamed ${quoted(sense.sense_id)} to ${quoted(id)}`, { sense_id: id });
}

export function define(word, sense, text) {
  change(word, sense, `Defined ${quoted(sense.sense_id)}`, { definition: tidy(text) || null });
}

export function setPartOfSpeech(word, sense, text) {
  change(word, sense, `Set the part of speech of ${quoted(sense.sense_id)}`, { pos: text || null });
}

export function setAliases(word, sense, text) {
  const aliases = [...new Set(text.split("|").map(tidy).filter(Boolean))];
  if (aliases.length > MAX_ALIASES || aliases.some((alias) => alias.length > MAX_ID_CHARACTERS)) {
    throw new Error(
      `Give at most ${MAX_ALIASES} spellings, each of at most ${MAX_ID_CHARACTERS} characters.`,
    );
  }
  const holds = (example, spelling) => example.toLowerCase().includes(spelling.toLowerCase());
  const orphans = sense.examples.filter(
    (example) => ![word.concept, ...aliases].some((each) => holds(example, each)),
  );
  const needed = sense.aliases.find((alias) => orphans.some((example) => holds(example, alias)));
  if (needed) throw new Error(`An example uses ${quoted(needed)}. Remove that example first.`);
  change(word, sense, `Set the other spellings of ${quoted(sense.sense_id)}`, { aliases });
}

export function removeExample(word, sense, example) {
  const examples = sense.examples.filter((each) => each !== example);
  change(word, sense, `Removed an example of ${quoted(sense.sense_id)}`, { examples });
}

export function merge(word, sense, into) {
  if (!into) throw new Error("Choose the sense to merge it into.");
  const summary = `Merged ${quoted(sense.sense_id)} into ${quoted(into.sense_id)}`;
  edit(summary, [word, { kind: "merge", key: sense.key, into: into.key }]);
}

export function reject(word, sense) {
  edit(`Rejected ${quoted(sense.sense_id)}`, [word, { kind: "reject", key: sense.key }]);
}
