// Take the work away: the files to download, and the steps that led to them.

import { here, pageNumber } from "./address.js";
import { answer } from "./answer.js";
import { FILES, save } from "./csv.js";
import { button, element, link, redraw } from "./dom.js";
import { senseWith } from "./edits.js";
import { allWords, describe } from "./glossary.js";
import { remove } from "./labels.js";
import { heading, notice, ownText, pager, quiet, quotation } from "./parts.js";
import { counted, quoted } from "./text.js";
import { wordAddress } from "./word-heading.js";
import { earlierWork, editedWords, onChange, redo, steps, undo } from "./work.js";

const COMMANDS = `amended tag texts/ --glossary glossary.csv --examples examples.csv
amended teach glossary.csv --model LANGUAGE_MODEL --out my-gpt2`;
const STEPS_SHOWN = 200;

export function workView(root, parameters, view) {
  const onlyEdited = element("input", { type: "checkbox" });
  const list = element("section", { tabIndex: -1 });
  const labels = element("section.card.corrections", { tabIndex: -1 });
  let wanted;

  const { node, ask, clear } = answer(view, async (signal) => {
    const name = wanted;
    const content = FILES[name](onlyEdited.checked ? editedWords() : await allWords(signal));
    if (!content) return notice(`There is nothing to put in ${name} yet.`);
    save(name, content);
    return quiet(`${name} is in your downloads.`);
  });

  const download = (name) =>
    button(".primary", `Download ${name}`, () => {
      wanted = name;
      ask();
    });

  function draw() {
    const hadFocus = list.contains(document.activeElement);
    redraw(list, history());
    if (hadFocus && !list.contains(document.activeElement)) list.focus();
    const wasInLabels = labels.contains(document.activeElement);
    redraw(labels, corrections());
    if (wasInLabels) labels.focus({ preventScroll: true });
    clear();
  }

  onChange(draw, view);
  node.ariaLive = "polite";
  root.append(
    heading(
      "Your work",
      "Your edits are kept in this browser only. The server's files never change.",
    ),
    element(
      "div.card.columns",
      element(
        "section",
        element("h2", "Download"),
        element(
          "p",
          "The glossary has every sense as you have left it. The examples are the sentences and groups that you tagged.",
        ),
        element("div.actions", Object.keys(FILES).map(download)),
        element("label.check", onlyEdited, "Only the words that I edited"),
        node,
        element("pre", COMMANDS),
      ),
      list,
    ),
    labels,
    ...earlierWork().map(earlier),
  );
  draw();
}

/** Such edits are not laid over this glossary, whose senses may be others, but are not lost either. */
function earlier({ count, time, words }) {
  const files = Object.entries(FILES)
    .map(([name, write]) => [name, write(words)])
    .filter(([, content]) => content);
  return element(
    "section.card",
    element("h2", "Edits to another glossary"),
    quiet(
      `${counted(count, "edit")}, the last on ${new Date(time).toLocaleString()}. The files hold the edited words only.`,
    ),
    element(
      "div.actions",
      files.map(([name, content]) =>
        button("", `Download that ${name}`, () => save(name, content)),
      ),
    ),
  );
}

/** Each can be removed alone, although its sentence may be in no text on the page any more. */
function corrections() {
  const all = editedWords().flatMap((word) => [...word.own.values()].map((label) => [word, label]));
  const page = pageNumber(here().parameters);
  return [
    element("h2", "Corrections"),
    quiet(all.length ? `${counted(all.length, "example")} of yours.` : "You have made none."),
    all.slice((page - 1) * STEPS_SHOWN, page * STEPS_SHOWN).map(([word, label]) => {
      const sense = senseWith(word, label.key);
      return element(
        "div.example",
        element(
          "div",
          quotation(label.mention),
          element(
            "p.quiet",
            label.holds_for && `Every ${quoted(label.holds_for)}: `,
            sense ? element("bdi", ownText(), describe(sense)) : "No sense fits",
          ),
        ),
        button(".plain", "Remove", () => remove(word, label), {
          "aria-label": `Remove the correction: ${label.holds_for ?? label.mention.text}`,
        }),
      );
    }),
    pager(all.length, STEPS_SHOWN),
  ];
}

function history() {
  const { done, undone } = steps();
  return [
    element("h2", "Edits"),
    quiet(
      done.length
        ? `${counted(done.length, "edit")} to ${counted(editedWords().length, "word")}, the latest first.`
        : "There are none yet.",
    ),
    element(
      "div.actions",
      done.length && button("", "Undo all", () => undo(done.length), { "data-focus": "all" }),
      undone.length &&
        button("", `Redo ${counted(undone.length, "edit")}`, () => redo(undone.length), {
          "data-focus": "all",
        }),
    ),
    element(
      "ol.steps",
      { reversed: true, start: done.length },
      done
        .slice(-STEPS_SHOWN)
        .reverse()
        .map(({ summary, edits }) =>
          element(
            "li",
            element("bdi", link(wordAddress(edits.at(-1).concept, "senses"), edits.at(-1).concept)),
            `: ${summary}`,
          ),
        ),
    ),
  ];
}
