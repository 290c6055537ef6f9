// The server's glossary, a word or a page at a time.

import { get } from "./api.js";
import { editedWords, wordOf } from "./work.js";

const LARGEST_PAGE = 1000;
const entries = new Map();

/** A word as it is now. One that the glossary lacks has no senses yet. */
export async function lookUp(name) {
  if (!entries.has(name)) entries.set(name, get("v1/glossary", { name }));
  const { words } = await entries.get(name).catch((error) => {
    entries.delete(name);
    throw error;
  });
  const known = [...words, ...editedWords().map((word) => word.entry)];
  const entry =
    known.find(({ concept }) => concept === name) ??
    words[0] ??
    known.find(({ concept }) => concept.toLowerCase() === name.toLowerCase());
  return wordOf(entry ?? { concept: name, senses: [], examples: [] });
}

/** The words that only the user's edits put in the glossary. */
export const addedWords = () =>
  editedWords().filter((word) => !word.entry.senses.length && word.senses.length);

/** Every word as it is now. */
export async function allWords(signal) {
  const words = [];
  for (let page = 1; ; page += 1) {
    const reply = await get("v1/glossary", { page, page_size: LARGEST_PAGE }, signal);
    words.push(...reply.words.map(wordOf));
    if (page * LARGEST_PAGE >= reply.total) return [...words, ...addedWords()];
  }
}

/** What a sense is shown as: its definition, or failing that whatever is known of it. */
export function describe(sense) {
  const isRenamed = sense.key !== undefined && sense.key !== sense.sense_id;
  return sense.definition ?? (isRenamed ? null : sense.label) ?? sense.sense_id;
}

/** The run's senses, each with the `wording` that the glossary now has for it, if it has any. */
export function withWordings(senses) {
  return Promise.all(
    senses.map(async (sense) => {
      const word = sense.sense_id && (await lookUp(sense.concept));
      const known = word && word.senses.find((each) => each.key === sense.sense_id);
      return { ...sense, wording: describe(known || sense) };
    }),
  );
}

/**
 * Give the senses of some tags the labels that the glossary has for them. Their words are then at
 * hand, so correcting a tag needs no server.
 */
export async function addLabels(tags) {
  await Promise.all(
    tags
      .flatMap((tag) => tag.senses)
      .map(async (sense) => {
        const known = (await lookUp(sense.concept)).senses.find(
          (each) => each.sense_id === sense.sense_id,
        );
        sense.label = known && describe(known);
      }),
  );
  return tags;
}
