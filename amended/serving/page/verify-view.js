// Tell senses apart: which of some definitions a word has in one sentence.

import { recall, remember } from "./address.js";
import { answer } from "./answer.js";
import { post } from "./api.js";
import { button, element, field, form, redraw } from "./dom.js";
import { follow, overlaps, whole, wordsOf } from "./mark.js";
import { chance, heading, notice, ownText, quiet, quotation, ranking } from "./parts.js";
import { spanOf, tidy } from "./text.js";

const EXAMPLE = {
  sentence: "A crane lifted the steel beams onto the roof.",
  mark: "2-7",
  definitions:
    "a machine for raising heavy things\na tall bird that wades in marshes\nto stretch out one's neck",
};

export function verifyView(root, parameters, view) {
  const given = recall(EXAMPLE);
  const sentence = element("textarea.single", { ...ownText(), rows: 2, value: given.sentence });
  const definitions = element("textarea", { ...ownText(), rows: 3, value: given.definitions });
  const words = element("div.pick", {
    ...ownText(),
    role: "toolbar",
    "aria-label": "The word in question",
  });
  const [from, to] = given.mark.split("-").map(Number);
  let text = sentence.value;
  let mark = whole(text, { from, to });

  const { node, ask, askAfterTyping } = answer(view, async (signal) => {
    const lines = [...new Set(definitions.value.split("\n").map(tidy).filter(Boolean))];
    const marked = whole(text, mark);
    if (!marked) return notice("Select a word or a phrase of the sentence.");
    if (!lines.length) return notice("Write at least one definition.");
    const span = spanOf(text, marked.from, marked.to);
    const verdict = await post("v1/verify", { ...span, definitions: lines }, signal);
    const rows = verdict.senses.map((each) => [each.definition, each.probability]);
    return [
      quotation(span),
      ranking([...rows, [element("i", "none of these"), verdict.none_probability]], chance),
    ];
  });

  function changed(askNowOrSoon) {
    const all = wordsOf(text);
    const stop = all.findLast((word) => mark && overlaps(word, mark)) ?? all[0];
    redraw(
      words,
      all.map((word) =>
        button("", text.slice(word.from, word.to), (event) => pick(word, event.shiftKey), {
          "aria-pressed": Boolean(mark) && overlaps(word, mark),
          "data-focus": word.from,
          tabIndex: word === stop ? 0 : -1,
        }),
      ),
    );
    remember({
      sentence: text,
      mark: mark ? `${mark.from}-${mark.to}` : "",
      definitions: definitions.value,
    });
    askNowOrSoon();
  }

  function pick(word, extend) {
    mark =
      extend && mark
        ? { from: Math.min(mark.from, word.from), to: Math.max(mark.to, word.to) }
        : word;
    changed(ask);
  }

  words.onkeydown = (event) => {
    const step =
      { ArrowRight: 1, ArrowLeft: -1 }[event.key] * (words.matches(":dir(rtl)") ? -1 : 1);
    const next = [...words.children].indexOf(event.target) + step;
    if (!words.children[next] || event.altKey || event.metaKey) return;
    event.preventDefault();
    words.children[next].focus();
    pick(wordsOf(text)[next], event.shiftKey);
  };
  sentence.oninput = () => {
    mark = follow(mark, text, sentence.value, sentence.selectionEnd);
    text = sentence.value;
    changed(askAfterTyping);
  };
  sentence.onselect = () => {
    const selected = whole(text, { from: sentence.selectionStart, to: sentence.selectionEnd });
    // All of it is selected in order to be replaced.
    const isAll = sentence.selectionEnd - sentence.selectionStart === text.length;
    // The event comes once more as the box is left, which must not undo a click on a word.
    const isActive =
      document.activeElement === sentence && sentence.selectionStart < sentence.selectionEnd;
    if (!selected || isAll || !isActive) return;
    mark = selected;
    changed(askAfterTyping);
  };
  definitions.oninput = () => changed(askAfterTyping);
  node.ariaLive = "polite";
  root.append(
    heading("Tell senses apart", "Try definitions on one sentence, with no glossary."),
    element(
      "div.card.columns",
      form(
        "",
        ask,
        field("Sentence", sentence),
        words,
        quiet(
          "Pick a word. For a phrase, select it in the sentence, or hold Shift and pick its other end.",
        ),
        field("Definitions, one on each line", definitions),
        element("button.primary", "Compare"),
      ),
      node,
    ),
  );
  changed(ask);
}
