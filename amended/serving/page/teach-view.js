// Teach a new word: the language model picks the one that fills a blank, and then writes on.

import { recall, remember } from "./address.js";
import { answer } from "./answer.js";
import { post } from "./api.js";
import { element, field, form } from "./dom.js";
import { chance, explain, heading, notice, ownText, quiet, ranking } from "./parts.js";
import { tidy } from "./text.js";

const ROWS = ["First", "Second", "Third"];
const BLANK = /_{3,}/;
const EXAMPLE = {
  word1: "snarp",
  meaning1: "a hot, spicy soup",
  word2: "wuzzle",
  meaning2: "a small, fast car",
  word3: "brell",
  meaning3: "to sing very loudly",
  sentence: "For lunch I ate a big bowl of ___ with bread.",
};

export function teachView(root, parameters, view) {
  const given = recall(EXAMPLE);
  const control = (tag, name, properties) =>
    element(tag, { ...ownText(), name, value: given[name], ...properties });
  const rows = ROWS.map((row, index) => [
    control("input", `word${index + 1}`, { "aria-label": `${row} word`, autocapitalize: "off" }),
    control("input", `meaning${index + 1}`, { "aria-label": `${row} definition` }),
  ]);
  const sentence = control("textarea.single", "sentence", { rows: 2 });

  const { node, ask, clear } = answer(view, async (signal) => {
    const entries = rows
      .map((row) => row.map((input) => tidy(input.value)))
      .filter((entry) => entry.some(Boolean));
    if (!entries.length || !entries.flat().every(Boolean))
      return notice("Give each new word a definition.");
    const words = Object.fromEntries(entries);
    if (Object.keys(words).length < entries.length) return notice("Give each word only once.");
    const text = sentence.value.trim();
    if (!BLANK.test(text)) return notice("Write ___ in the sentence where the word goes.");
    if (entries.length === 1) {
      return [
        notice("With one word there is nothing to choose between. Add another to compare them."),
        continuation(text, entries[0][0], words, signal),
      ];
    }
    const choice = await post("v1/cloze", { text, words }, signal);
    return [
      ranking(
        choice.words.map((each) => [each.word, each.probability]),
        chance,
      ),
      quiet("These are shares among your words. They do not say that any of them fits well."),
      continuation(text, choice.words[0].word, words, signal),
    ];
  });

  const question = form(
    "",
    ask,
    element("fieldset.new-words", element("legend", "New words and what they mean"), rows),
    field("Sentence, with ___ for the blank", sentence),
    element("button.primary", "Choose"),
  );
  question.oninput = () => {
    remember(Object.fromEntries(new FormData(question)));
    clear();
  };
  node.ariaLive = "polite";
  root.append(
    heading(
      "Teach a new word",
      "The language model learns each word from its definition, picks one, and writes on.",
    ),
    element("div.card.columns", question, node),
  );
  ask();
}

/** The sentence with its blank filled, followed by the model's words as they come. */
function continuation(text, word, words, signal) {
  const pieces = text.split(BLANK);
  const written = element("span.written", { "aria-busy": true });
  const quote = element(
    "blockquote",
    ownText(),
    pieces.flatMap((piece) => [element("mark", word), piece]).slice(1),
    written,
  );

  async function write() {
    const request = {
      prompt: pieces.join(word),
      words,
      max_tokens: 24,
      temperature: 0.7,
      top_p: 0.9,
    };
    const { choices } = await post("v1/completions", request, signal);
    for (const each of choices)
      written.append(each.text, each.finish_reason === "length" ? "…" : "");
  }

  write()
    .catch((error) => signal.aborted || quote.after(explain(error)))
    .finally(() => (written.ariaBusy = "false"));
  return quote;
}
