// A word's senses as cards, in which they are named, defined, merged and rejected.

import { address } from "./address.js";
import { server } from "./api.js";
import { $, assign, button, element, field, form, redraw } from "./dom.js";
import { senseWith } from "./edits.js";
import { describe } from "./glossary.js";
import { newSenseForm } from "./new-sense.js";
import { announce, colour, explain, ownText, quiet } from "./parts.js";
import { evidenceFor, titleOf } from "./sense-evidence.js";
import * as senses from "./senses.js";
import { onChange, steps, wordOf } from "./work.js";

const PARTS_OF_SPEECH = ["", "noun", "verb", "adjective", "adverb"];

export function senseEditor(entry, view) {
  const cards = new Map();
  const list = element("div.sense-cards", { tabIndex: -1 });

  // A card is changed in place, since a field is saved just as the focus moves to the next one.
  function draw() {
    const word = wordOf(entry);
    const nodes = word.senses.map((sense, index) => {
      if (!cards.has(sense.key)) cards.set(sense.key, card(entry, sense.key));
      return cards.get(sense.key).show(word, sense, index + 1);
    });
    if (
      nodes.length &&
      nodes.length === list.children.length &&
      nodes.every((node, index) => node === list.children[index])
    )
      return;
    const hadFocus = list.contains(document.activeElement);
    redraw(
      list,
      nodes.length
        ? nodes
        : quiet("This word has no senses. Define one to put it in the glossary."),
    );
    if (hadFocus) list.focus({ preventScroll: true });
  }

  onChange(draw, view);
  draw();
  return [list, newSenseForm(entry.concept, (text) => senses.add(wordOf(entry), text))];
}

function card(entry, key) {
  const [title, evidence, problem] = [element("div"), element("div.evidence"), element("div")];
  const [refusals, unsaved] = [new Map(), new Set()];
  const lines = element("a", { hidden: !server.has.includes("mentions") }, "Review its lines");

  /** Apply one of the changes in senses.js to this sense. Gives the reason if it cannot be. */
  function attempt(change, ...details) {
    const [word, last] = [wordOf(entry), steps().done.at(-1)];
    try {
      if (senseWith(word, key)) change(word, senseWith(word, key), ...details);
    } catch (error) {
      return error.message;
    }
    if (steps().done.at(-1) !== last) announce(`${steps().done.at(-1).summary}.`);
  }

  /** A field's refusal stays for as long as its text does, whatever is done in the other fields. */
  function refuse(source, message) {
    if (refusals.get(source) === message) return;
    if (message) refusals.set(source, message);
    else refusals.delete(source);
    if (source) assign(source, { "aria-invalid": Boolean(message) });
    redraw(
      problem,
      [...refusals.values()].map((each) => explain({ message: each })),
    );
  }

  const act = (change, ...details) => refuse(null, attempt(change, ...details));

  /** A field that is saved when it is left. */
  function control(tag, change, properties, ...children) {
    const node = element(tag, { ...ownText(), autocomplete: "off", ...properties }, children);
    node.onchange = () => {
      unsaved.delete(node);
      const reason = attempt(change, node.value);
      const message = reason && `Not saved. ${reason}`;
      refuse(node, message);
      // The click that leaves a field may leave the view too.
      if (message) announce(message);
    };
    // Text that was saved with Enter and then typed back as it was is no change to the browser.
    node.oninput = () => unsaved.add(node);
    node.onblur = () => (unsaved.has(node) || refusals.has(node)) && node.onchange();
    return node;
  }

  const name = control("input", senses.rename, {
    maxLength: senses.MAX_ID_CHARACTERS,
    autocapitalize: "off",
    spellcheck: false,
  });
  const definition = control("textarea.single", senses.define, {
    rows: 1,
    maxLength: senses.MAX_DEFINITION_CHARACTERS,
    placeholder: "Not defined yet",
  });
  const aliases = control("input", senses.setAliases, {
    autocapitalize: "off",
    placeholder: "one | another",
  });
  const pos = control(
    "select",
    senses.setPartOfSpeech,
    {},
    PARTS_OF_SPEECH.map((value) => element("option", { value }, value || "any")),
  );
  const target = element("select", { "aria-label": "The sense to merge it into" });
  const merging = element(
    "div.row",
    target,
    button("", "Merge", () => act(senses.merge, senseWith(wordOf(entry), target.value))),
  );
  const node = element(
    "section.sense-card",
    element("div.sense-title", title, lines),
    form(
      ".sense-fields",
      () => document.activeElement.onchange?.(),
      field("Definition", definition),
      field("Name", name),
      field("Part of speech", pos),
      field("Other spellings", aliases),
    ),
    problem,
    evidence,
    element(
      "div.actions",
      merging,
      button(".danger", "Reject", () => act(senses.reject)),
    ),
  );

  function use(text) {
    definition.value = text;
    definition.focus();
    definition.onchange();
  }

  let drawn = {};

  /** Only what has changed is drawn again, so that nothing typed or pressed is lost. */
  function show(word, sense, number) {
    const others = word.senses.filter((each) => each !== sense);
    const now = {
      name: sense.sense_id,
      definition: sense.definition ?? "",
      aliases: sense.aliases.join(" | "),
      pos: sense.pos ?? "",
      evidence: JSON.stringify([sense.examples, sense.origins]),
    };
    for (const [part, each] of Object.entries({ name, definition, aliases, pos })) {
      if (now[part] === drawn[part]) continue;
      if (each.value !== now[part]) each.value = now[part];
      refuse(each, undefined);
    }
    if (now.evidence !== drawn.evidence) {
      const hadFocus = evidence.contains(document.activeElement);
      redraw(
        evidence,
        evidenceFor(word.concept, sense, use, (example) => act(senses.removeExample, example)),
      );
      if (hadFocus) ($(".example button", evidence) ?? definition).focus();
    }
    drawn = now;
    refuse(null, undefined);
    const chosen = target.value;
    redraw(
      target,
      element("option", { value: "" }, "Merge into…"),
      others.map((each) =>
        element(
          "option",
          { value: each.key, selected: each.key === chosen },
          `${word.senses.indexOf(each) + 1}. ${describe(each)}`,
        ),
      ),
    );
    merging.hidden = !others.length;
    redraw(title, titleOf(sense, number));
    lines.href = address("review", { name: word.concept, sense: sense.sense_id });
    return assign(node, { ...colour(number), "aria-label": `Sense ${number} of ${word.concept}` });
  }

  return { show };
}
