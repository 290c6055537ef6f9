// Saying which sense one occurrence has. A `line` is a tag as the server gives it.

import { place, senseWith } from "./edits.js";
import { lookUp } from "./glossary.js";
import { announce } from "./parts.js";
import { addition } from "./senses.js";
import { around, quoted } from "./text.js";
import { edit, editedWord } from "./work.js";

const KEYS = 9;
const CONTEXT_CHARACTERS = 24;

const conceptsOf = (line) => [
  ...new Set([line.concept, ...line.senses.map((sense) => sense.concept)]),
];
const labelledWords = (line) =>
  conceptsOf(line)
    .map(editedWord)
    .filter((word) => word?.own.has(place(line.mention)));

/** The senses that a line can have, and last that none fits, each with the number that picks it. */
export function choicesOf(line) {
  const concepts = conceptsOf(line).sort();
  const inOrder = line.senses.toSorted(
    (a, b) => concepts.indexOf(a.concept) - concepts.indexOf(b.concept) || a.number - b.number,
  );
  // A form such as "saw" can be of two words, whose own numbers would clash.
  const senses =
    concepts.length > 1
      ? inOrder.map((sense, index) => ({ ...sense, number: index + 1 }))
      : inOrder;
  if (senses.length > KEYS) senses.sort((a, b) => b.probability - a.probability);
  const none = { concept: line.concept, sense_id: null, definition: "No sense fits", number: 0 };
  return [...senses, { ...none, probability: line.none_probability }];
}

/** The choice that holds now. The user's own shows at once, before the server has heard of it. */
export function verdictOn(line) {
  const [word] = labelledWords(line);
  const concept = word?.concept ?? line.concept;
  const senseId = word
    ? senseWith(word, word.own.get(place(line.mention)).key)?.sense_id
    : line.sense_id;
  const choices = choicesOf(line);
  const choice = choices.find((each) => each.sense_id === senseId && each.concept === concept);
  return { ...(choice ?? choices.at(-1)), isOwn: Boolean(word) };
}

function excerpt(mention) {
  const [before, word, after] = around(mention).map((piece) => [...piece]);
  const dots = (piece) => (piece.length > CONTEXT_CHARACTERS ? ["…"] : []);
  const kept = [
    ...before.slice(-CONTEXT_CHARACTERS),
    ...word,
    ...after.slice(0, CONTEXT_CHARACTERS),
  ];
  return quoted([...dots(before), ...kept, ...dots(after)].join(""));
}

const unlabelling = (line) =>
  labelledWords(line).map((word) => [word, { kind: "unlabel", mention: line.mention }]);

export async function label(line, choice) {
  const word = await lookUp(choice.concept);
  const sense = word.senses.find((each) => each.sense_id === choice.sense_id);
  if (choice.sense_id && !sense) return announce("That sense is no longer in the glossary.");
  const now = verdictOn(line);
  if (now.isOwn && now.sense_id === choice.sense_id && now.concept === choice.concept) return;
  edit(
    `Tagged ${excerpt(line.mention)} ${sense ? `as ${quoted(sense.sense_id)}` : "with no sense"}`,
    ...unlabelling(line),
    [word, { kind: "label", mention: line.mention, key: sense?.key ?? null }],
  );
}

/** Throws if the definition cannot be used. */
export async function labelAsNew(line, definition) {
  const word = await lookUp(line.concept);
  const added = addition(word, definition);
  edit(
    `Added ${quoted(added.fields.sense_id)} for ${excerpt(line.mention)}`,
    ...unlabelling(line),
    [word, added],
    [word, { kind: "label", mention: line.mention, key: added.key }],
  );
}

export function unlabel(line) {
  const changes = unlabelling(line);
  if (changes.length) edit(`Left ${excerpt(line.mention)} to the model`, ...changes);
}
