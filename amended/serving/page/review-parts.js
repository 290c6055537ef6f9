// The lines under review, and what is said about them.

import { address } from "./address.js";
import { assign, element, redraw } from "./dom.js";
import { describe } from "./glossary.js";
import { verdictOn } from "./labels.js";
import { badge, chance, colour, notice, ownText, tab } from "./parts.js";
import { around, counted } from "./text.js";

const NOTICEABLE = 0.02;

/** A request cannot take a word's last sense away, so that is done here. */
export function asLine({ text, start, end, ...line }, word) {
  const bare = !word.senses.length && { senses: [], sense_id: null, none_probability: 1 };
  return { ...line, ...bare, concept: word.concept, mention: { text, start, end } };
}

/** A mention on one line, with its word in the middle. */
export function context(mention) {
  const [before, word, after] = around(mention);
  return element(
    "span.context",
    ownText(),
    element("span.before", element("span", before)),
    element("mark", word),
    element("span.after", after),
  );
}

export function paintLine(item) {
  const verdict = verdictOn(item.line);
  const certainty = verdict.isOwn
    ? "✓"
    : item.line.senses.length > 0 && chance(verdict.probability);
  const hasMoved = item.was != null && !verdict.isOwn;
  if (!item.verdict) {
    item.verdict = element("span.verdict");
    item.node.append(item.verdict, context(item.line.mention));
  }
  const meaning = `${describe(verdict)}${verdict.isOwn ? ", your choice" : ""}`;
  assign(item.node, {
    ...colour(verdict.number),
    "aria-description": meaning,
    "data-moved": hasMoved ? "" : null,
  });
  redraw(
    item.verdict,
    badge(verdict.number),
    element("span.number", certainty),
    hasMoved && element("small", `was ${item.was || "–"}`),
  );
}

/** Links that show the lines of one sense, with how many there are. */
export function filters(word, counts, parameters) {
  const all = Object.values(counts).reduce((sum, count) => sum + count, 0);
  const countOf = (id) => (Object.hasOwn(counts, id) ? counts[id] : 0);
  const to = (sense, sign, text, count) =>
    assign(
      tab(
        address("review", { ...parameters, sense }),
        sense === parameters.sense,
        sign,
        element("bdi", text),
        element("small", String(count)),
      ),
      { className: "sense" },
    );
  return word.senses.length
    ? [
        to(undefined, element("span.badge", "∗"), "All lines", all),
        word.senses.map((sense, index) =>
          to(sense.sense_id, badge(index + 1), describe(sense), countOf(sense.sense_id)),
        ),
        to("", badge(0), "No sense fits", countOf("")),
      ]
    : notice("This word has no senses yet. Select a line, and define the sense that it uses.");
}

export function extent(shown, { total, counts, in_corpus: inCorpus }) {
  const reviewed = Object.values(counts).reduce((sum, count) => sum + count, 0);
  const sample =
    inCorpus > reviewed
      ? ` These are from a sample: the corpus has ${inCorpus.toLocaleString("en")}.`
      : "";
  return `${shown} of ${counted(total, "line")}.${sample}`;
}

/** What a correction did to the lines that the user has not judged. */
export function lesson(before, after) {
  if (!after.length) return "You have judged every line shown.";
  const moved = after.filter((line, index) => line.sense_id !== before[index].sense_id).length;
  const gains = after.map((line, index) =>
    line.sense_id === before[index].sense_id ? line.probability - before[index].probability : 0,
  );
  const [surer, lessSure] = [1, -1].map(
    (sign) => gains.filter((gain) => sign * gain >= NOTICEABLE).length,
  );
  return `${moved} of the other ${counted(after.length, "line")} changed sense; ${surer} grew surer, ${lessSure} less sure.`;
}
