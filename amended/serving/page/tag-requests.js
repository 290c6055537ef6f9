// What the view of a tagged text asks the server.

import { get, post, server } from "./api.js";
import { asRequest } from "./edits.js";
import { addLabels } from "./glossary.js";
import { editedWord, editedWords } from "./work.js";

const SAMPLE_SIZE = 3;

/** Something to begin with: a clear sentence for each sense of a few words that have several. */
export async function sample(signal) {
  async function sentence(name, { sense_id, examples }) {
    if (examples.length || !server.has.includes("concepts")) return examples[0];
    return (await get("v1/concepts", { name, sense_id, k: 1 }, signal)).examples[0]?.text;
  }
  const { words } = await get("v1/glossary", {}, signal);
  const chosen = words
    .toSorted((a, b) => (b.senses.length > 1) - (a.senses.length > 1))
    .slice(0, SAMPLE_SIZE);
  const paragraphs = await Promise.all(
    chosen.map(({ concept, senses }) =>
      Promise.all(
        senses.slice(0, SAMPLE_SIZE).map((sense) => sentence(concept, sense).catch(() => null)),
      ),
    ),
  );
  return paragraphs
    .map((each) => each.filter(Boolean).join(" "))
    .filter(Boolean)
    .join("\n\n");
}

/** A request carries only the edits that bear on its text, so most parts need no second one. */
export async function tagsOf(text, replies, signal) {
  async function ask(words) {
    const body = { text, ...asRequest(words) };
    if (!body.amendments && !server.has.includes("glossary")) return [];
    const key = JSON.stringify(body);
    if (!replies.has(key)) {
      const { tags } = await post("v1/tag", body, signal);
      replies.set(key, await addLabels(tags.map((tag) => ({ ...tag, isTyped: true }))));
    }
    return replies.get(key);
  }
  const spellings = (senses) => String(senses.length && senses.flatMap((sense) => sense.aliases));
  const respelt = (word) => spellings(word.senses) !== spellings(word.entry.senses);
  const found = await ask(editedWords().filter(respelt));
  const concepts = new Set(found.flatMap((tag) => tag.senses.map((sense) => sense.concept)));
  const tags = await ask(
    editedWords().filter((word) => respelt(word) || concepts.has(word.concept)),
  );
  // A request cannot take a word out of the glossary.
  return tags.filter((tag) => editedWord(tag.concept)?.senses.length !== 0);
}
