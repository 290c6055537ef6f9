// Saying which sense an occurrence has. A `line` is a tag as the server gives it, or a group of tags.

import { labelKey, senseWith } from "./edits.js";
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

/** Whether a label, or the edit that made it, is of this very line or group. */
export const isOf = (line, label) =>
  line.group ? label.group === line.group.id : labelKey(label) === labelKey(line);

/** The user's labels of a line, each as [word, label]. */
function labelsOf(line) {
  return conceptsOf(line)
    .map(editedWord)
    .filter(Boolean)
    .flatMap((word) =>
      (line.group ? [...word.own.values()] : [word.own.get(labelKey(line))])
        .filter((label) => label && isOf(line, label))
        .map((label) => [word, label]),
    );
}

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
  const own = labelsOf(line);
  const [[word, label] = []] = own.length || !line.parent ? own : labelsOf(line.parent);
  const concept = word?.concept ?? line.concept;
  const senseId = word ? senseWith(word, label.key)?.sense_id : line.sense_id;
  const choices = choicesOf(line);
  const choice = choices.find((each) => each.sense_id === senseId && each.concept === concept);
  return { ...(choice ?? choices.at(-1)), isOwn: Boolean(word) };
}

export function excerpt(mention) {
  const [before, word, after] = around(mention).map((piece) => [...piece]);
  const dots = (piece) => (piece.length > CONTEXT_CHARACTERS ? ["…"] : []);
  const kept = [
    ...before.slice(-CONTEXT_CHARACTERS),
    ...word,
    ...after.slice(0, CONTEXT_CHARACTERS),
  ];
  return quoted([...dots(before), ...kept, ...dots(after)].join(""));
}

const nameOf = (line) => line.group?.name ?? excerpt(line.mention);
const targetOf = ({ mention, holds_for, group }) => ({ mention, holds_for, group });

const unlabelling = (line) =>
  labelsOf(line).map(([word, label]) => [word, { kind: "unlabel", ...targetOf(label) }]);

/** A group's decision leaves alone the lines that were set apart. */
function labelling(line, word, key) {
  const { group, mention, isTyped } = line;
  const earlier = labelsOf(line).map(([, label]) => targetOf(label));
  const open = group?.targets.filter((target) => !word.own.has(labelKey(target)));
  const targets = group
    ? (earlier.length ? earlier : open).map((target) => ({ ...target, group: group.id }))
    : [{ mention, isTyped }];
  return targets.map((target) => [word, { kind: "label", ...target, key }]);
}

export async function label(line, choice) {
  const word = await lookUp(choice.concept);
  const sense = word.senses.find((each) => each.sense_id === choice.sense_id);
  if (choice.sense_id && !sense) return announce("That sense is no longer in the glossary.");
  const now = verdictOn(line);
  const isSame = now.sense_id === choice.sense_id && now.concept === choice.concept;
  const changes = labelling(line, word, sense?.key ?? null);
  if ((isSame && labelsOf(line).length) || !changes.length || line.group?.size === 0) return;
  edit(
    `Tagged ${nameOf(line)} ${sense ? `as ${quoted(sense.sense_id)}` : "with no sense"}`,
    ...unlabelling(line),
    ...changes,
  );
}

/** Throws if the definition cannot be used. */
export async function labelAsNew(line, definition) {
  const word = await lookUp(line.concept);
  const added = addition(word, definition);
  edit(
    `Added ${quoted(added.fields.sense_id)} for ${nameOf(line)}`,
    ...unlabelling(line),
    [word, added],
    ...labelling(line, word, added.key),
  );
}

export function unlabel(line) {
  const changes = unlabelling(line);
  if (changes.length) edit(`Left ${nameOf(line)} to the model`, ...changes);
}

/** Take back one label, whether or not its sentence is in sight. */
export function remove(word, label) {
  const name = label.holds_for ? `every ${quoted(label.holds_for)}` : excerpt(label.mention);
  edit(`Left ${name} to the model`, [word, { kind: "unlabel", ...targetOf(label) }]);
}
