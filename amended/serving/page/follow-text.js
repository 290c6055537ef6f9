// A correction that was made in a typed text stays with its sentence while that is edited.

import { place } from "./edits.js";
import { unlabel } from "./labels.js";
import { around } from "./text.js";
import { editedWords, moveLabels } from "./work.js";

const REPLACED_CHARACTERS = 30;

function sharedStart(one, other) {
  let count = 0;
  while (count < one.length && one[count] === other[count]) count += 1;
  return count;
}

const backwards = (text) => [...text].reverse().join("");
const sharedEnd = (one, other) => sharedStart(backwards(one), backwards(other));

/** With less than half of it left, a sentence was replaced, and its correction is still of use. */
const isEditOf = (old, text) => 2 * (sharedStart(old, text) + sharedEnd(old, text)) >= old.length;

/** How much of what touches the word is the same, which tells two uses in a sentence apart. */
function likeness(one, other) {
  const [[before, , after], [nowBefore, , nowAfter]] = [one, other].map(around);
  return sharedEnd(before, nowBefore) + sharedStart(after, nowAfter);
}

/** Given the tags `before` and `after` an edit, and the text as it is now. */
export function followEdits(before, after, text) {
  const [had, has] = [before, after].map((lines) => new Set(lines.map((e) => place(e.mention))));
  const fresh = new Set(after.filter((line) => !had.has(place(line.mention))));
  for (const line of before) {
    const { mention } = line;
    const word = editedWords().find((each) => each.own.get(place(mention))?.isTyped);
    if (!word) continue;
    if (has.has(place(mention))) {
      // Its punctuation or spacing may be new.
      const same = after.filter((each) => place(each.mention) === place(mention));
      const { text: labelled } = word.own.get(place(mention)).mention;
      if (same.every((each) => each.mention.text !== labelled)) moveLabels(mention, same[0].mention);
      continue;
    }
    const [heir] = [...fresh]
      .filter((each) => each.senses.some((sense) => sense.concept === word.concept))
      .filter((each) => isEditOf(mention.text, each.mention.text))
      .sort((a, b) => likeness(mention, b.mention) - likeness(mention, a.mention));
    if (heir) {
      fresh.delete(heir);
      moveLabels(mention, heir.mention);
    } else if (isLeftIn(text, mention)) unlabel(line);
  }
}

/** Whether the sentence is still there, although its word is not. */
function isLeftIn(text, mention) {
  const [before, , after] = around(mention);
  const isAfterNear = (rest) => rest.slice(0, REPLACED_CHARACTERS + after.length).includes(after);
  const isLeft = before ? text.split(before).slice(1).some(isAfterNear) : text.includes(after);
  return isLeft && 2 * (before + after).length >= mention.text.length;
}
