// Correcting tags, in a text or in a list of lines: the keys, and the panel of alternatives.

import { $, button, element, link, redraw } from "./dom.js";
import { describe } from "./glossary.js";
import { choicesOf, label, labelAsNew, unlabel, verdictOn } from "./labels.js";
import { newSenseForm } from "./new-sense.js";
import { announce, badge, bar, chance, colour, ownText, quiet, quotation } from "./parts.js";
import { wordAddress } from "./word-heading.js";

const KEYS = [
  ["↓ ↑", "next, previous"],
  ["1–9", "that sense"],
  ["0", "no sense fits"],
  ["Enter", "it is right"],
  ["N", "new sense"],
  ["Del", "leave it to the model"],
  ["U", "undo"],
];

/**
 * Makes the items inside `list` correctable. An item is { node, line }.
 * With `movesOn`, a choice goes on to the next item. Without, Enter first opens the alternatives.
 */
export function corrector(list, { movesOn = false } = {}) {
  let items = [];
  let current;
  let formFor;
  const [choices, adding] = [element("div"), element("div")];
  const keys = element(
    "dl.keys",
    KEYS.filter(([key]) => movesOn || key !== "Enter").map(([key, meaning]) =>
      element("div", element("dt", element("kbd", key)), element("dd", meaning)),
    ),
  );
  const panel = element(
    "aside.chooser.card",
    { "aria-label": "Alternatives" },
    choices,
    adding,
    keys,
  );

  function draw() {
    const stop = current ?? items[0];
    for (const item of items) {
      item.node.tabIndex = item === stop ? 0 : -1;
      item.node.setAttribute(movesOn ? "aria-selected" : "aria-expanded", item === current);
    }
    panel.classList.toggle("idle", !current);
    redraw(
      choices,
      current ? alternatives(current.line) : quiet("Select a word to see its alternatives."),
    );
    if (formFor !== current?.line.concept) {
      formFor = current?.line.concept;
      redraw(
        adding,
        current &&
          newSenseForm(formFor, async (text) => {
            await labelAsNew(current.line, text);
            go(movesOn ? 1 : 0);
          }),
      );
    }
  }

  function alternatives(line) {
    const verdict = verdictOn(line);
    return [
      element(
        "div.chooser-heading",
        element("h2", ownText(), link(wordAddress(line.concept, "senses"), line.concept)),
        verdict.isOwn && button(".plain", "Leave it to the model", () => forget()),
        button(".plain.close", "Close", close),
      ),
      movesOn && quotation(line.mention),
      !line.senses.length && quiet("This word has no senses to choose from yet."),
      (line.senses.length ? choicesOf(line) : []).map((choice) => {
        const isChosen = choice.number === verdict.number;
        return button(
          ".choice",
          [
            badge(choice.number),
            element("bdi", describe(choice)),
            element(
              "span.number",
              verdict.isOwn ? isChosen && "✓ yours" : chance(choice.probability),
            ),
            bar(verdict.isOwn ? Number(isChosen) : choice.probability),
          ],
          () => choose(choice),
          {
            ...colour(choice.number),
            "aria-pressed": isChosen,
            "data-focus": `choice ${choice.number}`,
          },
        );
      }),
    ];
  }

  function go(step) {
    const { node } = items[Math.max(0, Math.min(items.length - 1, items.indexOf(current) + step))];
    node.focus({ preventScroll: true });
    node.scrollIntoView({ block: "nearest" });
  }

  function choose(choice) {
    if (!choice || !current.line.senses.length) return;
    label(current.line, choice).catch((error) => announce(error.message));
    go(movesOn ? 1 : 0);
  }

  function forget() {
    unlabel(current.line);
    go(0);
  }

  function close() {
    go(0);
    current = undefined;
    draw();
  }

  function actionFor({ key, code, target }) {
    // Some keyboards give a digit only with Shift, and some have no Latin letters.
    const plain = /^[a-z\d]$/i.test(key) ? key : (/^(?:Digit|Key)(.)$/.exec(code)?.[1] ?? key);
    if (/^\d$/.test(plain))
      return () => choose(choicesOf(current.line).find((each) => each.number === Number(plain)));
    const forward = target.matches(":dir(rtl)") ? -1 : 1;
    const open = () => ($('[aria-pressed="true"]', panel) ?? $("input", panel)).focus();
    const accept = movesOn ? () => choose(verdictOn(current.line)) : open;
    const inList = {
      arrowdown: () => go(1),
      arrowup: () => go(-1),
      j: () => go(1),
      k: () => go(-1),
      arrowright: () => go(forward),
      arrowleft: () => go(-forward),
      home: () => go(-Infinity),
      end: () => go(Infinity),
      pagedown: () => go(10),
      pageup: () => go(-10),
      enter: accept,
      " ": open,
    };
    const anywhere = {
      n: () => $("input", panel).focus(),
      u: () => $("#undo").click(),
      delete: forget,
      backspace: forget,
    };
    return anywhere[plain.toLowerCase()] ?? (list.contains(target) && inList[plain.toLowerCase()]);
  }

  function select({ target }) {
    current = items.find((item) => item.node.contains(target)) ?? current;
    draw();
  }

  function onkeydown(event) {
    if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
    if (!current) select(event);
    if (!current) return;
    const escape = list.contains(event.target) ? close : () => go(0);
    const action =
      event.key === "Escape" ? escape : !event.target.matches("input") && actionFor(event);
    if (!action) return;
    event.preventDefault();
    action();
  }

  list.addEventListener("focusin", select);
  list.addEventListener("click", (event) => {
    select(event);
    if (current?.node.contains(event.target)) go(0);
  });
  list.onkeydown = panel.onkeydown = onkeydown;
  draw();

  /** Follow the items, after their lines or the user's labels have changed. */
  function update(latest) {
    items = latest;
    current = items.find((item) => item.node === current?.node);
    draw();
  }

  return { panel, update };
}
