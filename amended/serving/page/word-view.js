// Explore a word: its senses, and the sentences, neighbours and properties of the one that is shown.

import { address } from "./address.js";
import { answer } from "./answer.js";
import { get } from "./api.js";
import { assign, element, link } from "./dom.js";
import { numberOf } from "./edits.js";
import { describe, lookUp, withWordings } from "./glossary.js";
import { neighbourMap } from "./map.js";
import { badge, cosine, notice, quiet, quotation, tab } from "./parts.js";
import { didYouMean, wordHeading } from "./word-heading.js";
import { onChange } from "./work.js";

const SENTENCES = 5;

export async function wordView(root, { name, sense: asked, by }, view) {
  const { node, ask } = answer(view, async (signal) => {
    const whole = await get("v1/concepts", { name }, signal);
    if (!whole.concept && by !== "name") {
      const { senses } = await lookUp(name);
      const verb = senses.length ? "see" : "define";
      const guess = link(
        address("word", { name, by: "name" }),
        "Guess its neighbours from its name alone",
      );
      return [
        didYouMean(name, whole.suggestions),
        element("p", guess, ", or ", link(address("senses", { name }), `${verb} its senses`), "."),
      ];
    }
    const word = await lookUp(whole.concept ?? name);
    const senses = whole.senses.filter((sense) => sense.sense_id);
    const shown = senses.find((sense) => sense.sense_id === asked) ?? senses[0];
    const found = shown
      ? await get("v1/concepts", { name, sense_id: shown.sense_id }, signal)
      : whole;
    found.neighbours = await withWordings(found.neighbours);
    return [
      !whole.concept && notice("The run does not have this word, so this goes by its name alone."),
      senses.length &&
        element(
          "nav.senses",
          { "aria-label": "Senses" },
          senses.map((sense, index) => senseLink(word, name, sense, index, sense === shown)),
        ),
      entry(whole.concept ?? name, found, shown ? "in this sense" : "with this word"),
    ];
  });
  onChange(ask, view);
  root.append(wordHeading(name), element("div.card", node));
  await ask();
}

/** One of the run's senses, in the words that the user has since given it. */
function senseLink(word, name, sense, index, isShown) {
  const given = word.entry.senses.find((each) => each.sense_id === sense.sense_id);
  const number = given ? numberOf(word, sense.sense_id) : index + 1;
  const own = given && word.senses.find((each) => each.key === sense.sense_id);
  const text = describe(own ?? given ?? sense);
  const href = address("word", { name, sense: sense.sense_id });
  return assign(
    tab(
      href,
      isShown,
      badge(number),
      element("bdi", text),
      given && !own && element("span.flag", number ? "merged" : "rejected"),
    ),
    { className: "sense" },
  );
}

function entry(name, { examples, neighbours, properties }, which) {
  return element(
    "div.columns",
    element(
      "section",
      element("h2", "Best sentences"),
      examples.length
        ? examples.slice(0, SENTENCES).map(quotation)
        : quiet(`The corpus has no sentence ${which}.`),
      properties.length && [
        element("h2", "Likely properties"),
        element(
          "ul.chips",
          properties.map((each) =>
            element("li", element("bdi", each.property), " ", element("small", cosine(each.score))),
          ),
        ),
      ],
    ),
    element(
      "section",
      element("h2", "Neighbours"),
      neighbours.length ? neighbourMap(name, neighbours) : quiet("There are none."),
    ),
  );
}
