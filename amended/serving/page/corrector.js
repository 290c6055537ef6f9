// Correcting tags, in a text or in a list of lines: the keys, and the panel of alternatives.

import { $, button, element, link, redraw } from "./dom.js";
import { describe } from "./glossary.js";
import { choicesOf, isOf, label, labelAsNew, unlabel, verdictOn } from "./labels.js";
import { newSenseForm } from "./new-sense.js";
import { announce, badge, bar, chance, colour, ownText, quiet, quotation } from "./parts.js";
import { wordAddress } from "./word-heading.js";
import { onChange } from "./work.js";

const KEYS = [
  ["↓ ↑", "next, previous"],
  ["1–9", "that sense"],
  ["0", "no sense fits"],
  ["Enter", "it is right"],
  ["O", "open, close the group"],
  ["N", "new sense"],
  ["Del", "leave it to the model"],
  ["U", "undo"],
];

/**
 * Makes the items inside `list` correctable. An item is { node, line }.
 * With `movesOn`, a choice goes on to the next item. Without, Enter first opens the alternatives.
 * `open(item)` opens or closes an item's group, and `onselect(item)` hears where the user is.
 */
export function corrector(list, view, { movesOn = false, open, onselect } = {}) {
  let items = [];
  let current;
  let formFor;
  const [choices, adding] = [element("div"), element("div")];
  const keys = element(
    "dl.keys",
    KEYS.filter(([key]) => (movesOn || key !== "Enter") && (open || key !== "O")).map(([key, meaning]) =>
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
            goOn();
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
      line.group ? quiet(`For ${line.group.name}.`) : movesOn && quotation(line.mention),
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
              verdict.isOwn
                ? isChosen && "✓ yours"
                : (line.note?.(choice) ?? chance(choice.probability)),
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
      open &&
        button(
          ".plain.open",
          line.group?.isOpen === false ? "Open the group" : "Close the group",
          () => open(current),
          { "data-focus": "open" },
        ),
    ];
  }

  /** With `onlyIfIdle`, a user who is somewhere already is left there. */
  function focus({ node }, { block = "nearest", onlyIfIdle = false } = {}) {
    // On a phone the alternatives would cover the top of the view before any line is in sight.
    const isBeside = getComputedStyle(panel).position !== "fixed";
    if (onlyIfIdle && !(isBeside && document.activeElement.matches("main, body, .again"))) return;
    node.focus({ preventScroll: true });
    if (!onlyIfIdle) node.scrollIntoView({ block });
  }

  function go(step, from = current) {
    focus(items[Math.max(0, Math.min(items.length - 1, items.indexOf(from) + step))]);
  }

  /** A decision on a group is one on its lines too, so the next thing to judge is past them. */
  function goOn(from = current) {
    go(movesOn ? 1 + items.filter((item) => item.parent === from).length : 0, from);
  }

  function choose(choice) {
    if (!choice || !current.line.senses.length) return;
    label(current.line, choice).catch((error) => announce(error.message));
    goOn();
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

  function actionFor({ key, code, target, repeat }) {
    // Some keyboards give a digit only with Shift, and some have no Latin letters.
    const plain = /^[a-z\d]$/i.test(key) ? key : (/^(?:Digit|Key)(.)$/.exec(code)?.[1] ?? key);
    // A key that is held down would judge line after line.
    if (repeat && /^(\d|Enter)$/.test(plain)) return () => {};
    if (/^\d$/.test(plain))
      return () => choose(choicesOf(current.line).find((each) => each.number === Number(plain)));
    const forward = target.matches(":dir(rtl)") ? -1 : 1;
    const enter = () => ($('[aria-pressed="true"]', panel) ?? $("input", panel)).focus();
    const accept = movesOn ? () => choose(verdictOn(current.line)) : enter;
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
      " ": enter,
    };
    const anywhere = {
      n: () => $("input", panel).focus(),
      o: open && (() => open(current)),
      u: () => $("#undo").click(),
      delete: forget,
      backspace: forget,
    };
    const isOnItem = list.contains(target) && !target.matches("button");
    return anywhere[plain.toLowerCase()] ?? (isOnItem && inList[plain.toLowerCase()]);
  }

  function select({ target }) {
    current = items.find((item) => item.node.contains(target)) ?? current;
    draw();
    if (current) onselect?.(current);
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
  // After an undo, the next key is meant for the line that was put back.
  onChange(({ detail }) => {
    const { undone, redone } = detail ?? {};
    const edits = (undone ?? redone)?.edits.filter((edit) => edit.mention) ?? [];
    const item = items.find(({ line }) => edits.some((edit) => isOf(line, edit)));
    if (item) (undone ? focus : goOn)(item);
  }, view);
  draw();

  /** Follow the items, after their lines or the user's labels have changed. */
  function update(latest) {
    items = latest;
    current = items.find((item) => item.node === current?.node);
    draw();
  }

  return { panel, update, focus };
}
