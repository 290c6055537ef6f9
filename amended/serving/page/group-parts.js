// A group of tags, and its lines, as the corrector takes them and as they are shown.

import { assign, element, redraw } from "./dom.js";
import { numberOf } from "./edits.js";
import { describe } from "./glossary.js";
import { verdictOn } from "./labels.js";
import { badge, bar, chance, colour, ownText } from "./parts.js";
import { context } from "./review-parts.js";
import { around, counted, quoted } from "./text.js";

const LINES_SHOWN = 3;

const mentionOf = ({ text, start, end }) => ({ text, start, end });

/** `shares` has a figure for each stored `sense_id`, whatever the user has since made of that sense. */
function judged(word, shares, note) {
  const byNumber = [0, ...word.senses.map(() => 0)];
  for (const [id, share] of shares) byNumber[numberOf(word, id)] += share;
  const best = byNumber.indexOf(Math.max(...byNumber));
  return {
    concept: word.concept,
    sense_id: word.senses[best - 1]?.sense_id ?? null,
    senses: word.senses.map((sense, index) => ({
      concept: word.concept,
      sense_id: sense.sense_id,
      definition: describe(sense),
      number: index + 1,
      probability: byNumber[index + 1],
    })),
    none_probability: byNumber[0],
    note: (choice) => choice.probability > 0 && note(choice.probability),
  };
}

export function asGroup({ id, counts, lines, document }, word, isOpen) {
  const size = Object.values(counts).reduce((sum, count) => sum + count, 0);
  const shares = Object.entries(counts).map(([senseId, count]) => [senseId, count / size]);
  const [first] = lines;
  // One label settles a whole expression. A passage's lines get one each.
  const targets = (first.holds_for ? [first] : lines).map((line) => ({
    mention: mentionOf(line),
    ...(line.holds_for && { holds_for: line.holds_for }),
  }));
  const title = first.holds_for ?? around(first)[1];
  const place = first.holds_for ? "" : document;
  const name = `${counted(size, "use")} of ${quoted(title)}${place && ` in ${quoted(place)}`}`;
  return {
    ...judged(word, shares, (share) => counted(Math.round(share * size), "tag")),
    mention: mentionOf(first),
    group: { id, size, title, place, name, targets, isOpen },
  };
}

export function asMember(line, parent, word) {
  const shares = [[line.sense_id, line.probability]];
  return { ...judged(word, shares, chance), mention: mentionOf(line), parent };
}

export function paintGroup({ node, line, group, members }) {
  const verdict = verdictOn(line);
  const { size, title, place } = line.group;
  const isSettled = !size && !verdict.isOwn;
  const odd = verdict.isOwn ? 0 : size - Math.round(verdict.probability * size);
  assign(node, {
    ...colour(verdict.number),
    "aria-description": `${describe(verdict)}${verdict.isOwn ? ", your choice" : ""}`,
    "data-done": verdict.isOwn || isSettled ? "" : null,
  });
  redraw(
    node,
    element(
      "span.verdict",
      !isSettled && badge(verdict.number),
      element("span.number", (verdict.isOwn || isSettled) && "✓"),
    ),
    element(
      "span.group-title",
      element("bdi.headword", ownText(), title),
      place && element("span.quiet", "in ", element("bdi", place)),
      element("span.quiet.number", isSettled ? "settled line by line" : counted(size, "use")),
      odd > 0 && element("span.flag", `${odd.toLocaleString("en")} tagged otherwise`),
    ),
    !members && element("span.sample", group.lines.slice(0, LINES_SHOWN).map(context)),
  );
}

export function progress({ doubtful, tags, is_sample: isSample }) {
  const left = `${isSample ? "About " : ""}${counted(doubtful, "doubtful tag")} left`;
  return [
    element("p", element("strong", left), `, of ${counted(tags, "tag")} in all.`),
    bar(1 - doubtful / (tags || 1)),
  ];
}
