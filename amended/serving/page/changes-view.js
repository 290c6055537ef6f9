// What `compare` found: the words that changed most, and each sense's share on each side.

import { address, pageNumber } from "./address.js";
import { answer } from "./answer.js";
import { get, server } from "./api.js";
import { element, link } from "./dom.js";
import { numberOf } from "./edits.js";
import { describe, lookUp } from "./glossary.js";
import { badge, colour, heading, ownText, pager, percent, quiet, quotation } from "./parts.js";
import { counted } from "./text.js";
import { wordAddress } from "./word-heading.js";
import { onChange } from "./work.js";

const WORDS_A_PAGE = 20;
const SENTENCES_A_SIDE = 2;
const OF_SENSES = ["changed", "stable"];
const UNREMARKABLE = ["stable", "no verdict", "too few mentions", "edited since"];

export async function changesView(root, parameters, view) {
  const { node, ask } = answer(view, async (signal) => {
    const { sides, total, words } = await get(
      "v1/changes",
      { page: pageNumber(parameters), page_size: WORDS_A_PAGE },
      signal,
    );
    const cards = await Promise.all(
      words.map(async (change) => card(change, await lookUp(change.concept), sides)),
    );
    return [cards, pager(total, WORDS_A_PAGE)];
  });
  onChange(ask, view);
  root.append(
    heading(
      "What changed",
      "Change, from 0 to 1, is how far a word's uses differ. p is how often its senses' shares would " +
        "differ this much if its documents were dealt to the sides at random, and q is p corrected " +
        "for the number of tests. How common the word is has a test of its own.",
    ),
    node,
  );
  await ask();
}

function card(change, word, sides) {
  const found = change.senses.map((sense) => {
    const number = numberOf(word, sense.sense_id);
    const label = number ? describe(word.senses[number - 1]) : sense.label;
    return { ...sense, number, label, isRejected: sense.sense_id !== null && !number };
  });
  const senses = [...Map.groupBy(found, (sense) => sense.number || sense).values()]
    .map((same) => same.reduce(merged))
    .sort((a, b) => (a.number || Infinity) - (b.number || Infinity));
  const odds = (name, value) =>
    value != null && `${name} ${value < 0.001 ? "< 0.001" : `= ${value.toFixed(3)}`}`;
  // The test was of the senses that the run had.
  const isOutdated =
    change.p_value != null && (senses.length < found.length || found.some((e) => e.isRejected));
  const status = isOutdated && OF_SENSES.includes(change.status) ? "edited since" : change.status;
  const { shift, uses = change.mentions } = change.frequency ?? {};
  const figures = [
    change.change != null && `change ${change.change.toFixed(2)}`,
    !isOutdated && [odds("p", change.p_value), odds("q", change.q_value)],
  ].flat();
  return element(
    "section.card.change",
    element(
      "div.change-title",
      element("h2", ownText(), link(wordAddress(change.concept, "senses"), change.concept)),
      element(UNREMARKABLE.includes(status) ? "span.quiet" : "span.flag", status),
      element("span.quiet", figures.filter(Boolean).join(" · ")),
    ),
    shift && quiet(`${howCommon(change.frequency)} (${odds("q", change.frequency.q_value)}).`),
    status === "no verdict" && quiet("Its uses lie in too few documents to rule out chance."),
    isOutdated &&
      quiet("You merged or rejected senses. To test these, compare again with your glossary."),
    element(
      "div.sides",
      sides.map((side, index) => [
        element(
          "span",
          element("bdi", side),
          " ",
          element("small", counted(uses[index], "use")),
        ),
        element(
          "div.shares",
          { "aria-hidden": true },
          senses.map((sense) => share(sense, index)),
        ),
      ]),
    ),
    senses.map((sense) => evidence(sense, sides, change, word)),
  );
}

function howCommon({ shift, factor }) {
  if (shift === "new") return "It is all but absent at first";
  if (shift === "gone") return "It is all but absent at the end";
  const times = Math.max(factor, 1 / factor).toFixed(1);
  return `For the amount of text, it is ${times} times ${shift} later`;
}

/** Two senses that the user made one. It was gained or lost only if both were. */
function merged(one, other) {
  const sum = (field) => one[field].map((value, side) => value + other[field][side]);
  return {
    ...one,
    counts: sum("counts"),
    shares: sum("shares"),
    examples: one.examples.map((some, side) => [...some, ...other.examples[side]]),
    trend: one.trend === other.trend ? one.trend : null,
  };
}

function share(sense, side) {
  const node = element(
    "span",
    colour(sense.number),
    sense.shares[side] >= 0.04 && String(sense.number || "–"),
  );
  node.style.width = `${100 * sense.shares[side]}%`;
  return node;
}

function evidence(sense, sides, { mentions, status }, word) {
  const shares = sense.shares.map((each, side) => (mentions[side] ? percent(each) : "no uses"));
  const isMain = ["new", "gone"].includes(status) && Math.max(...sense.shares) >= 0.5;
  const lines = { name: word.concept, sense: word.senses[sense.number - 1]?.sense_id ?? "" };
  return element(
    "details",
    { open: (Boolean(sense.trend) || isMain) && !sense.isRejected },
    element(
      "summary",
      element(
        "span.sense",
        badge(sense.number),
        element(
          "span",
          element("bdi", sense.label),
          " ",
          sense.trend && element("span.flag", sense.trend),
          " ",
          sense.isRejected && element("span.flag", "rejected"),
        ),
        element("span.number", shares.join(" → ")),
      ),
    ),
    element(
      "div.by-side",
      sides.map((side, index) =>
        element(
          "div",
          element("h3", element("bdi", side), ` (${counted(sense.counts[index], "use")})`),
          sense.examples[index].length
            ? sense.examples[index].slice(0, SENTENCES_A_SIDE).map(quotation)
            : quiet("Not found here."),
        ),
      ),
    ),
    server.has.includes("mentions") &&
      !sense.isRejected &&
      element("p.further", link(address("review", lines), "See more of its sentences")),
  );
}
