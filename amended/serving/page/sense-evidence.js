// What is shown of a sense beside its fields.

import { button, element } from "./dom.js";
import { badge, ownText, percent, quotation } from "./parts.js";
import { locate } from "./text.js";

export function titleOf(sense, number) {
  return [
    badge(number),
    sense.is_new &&
      element("span.flag", sense.definition ? "discovered" : "discovered, not yet defined"),
    sense.share != null && element("span.quiet", `${percent(sense.share)} of the word's uses`),
  ];
}

/** What the corpus and WordNet say of a sense. */
export function evidenceFor(concept, sense, use, remove) {
  const words = (label, list) =>
    list?.length > 0 &&
    element(
      "div.words",
      element("span.quiet", label),
      element(
        "ul.chips",
        list.map((each) => element("li", ownText(), each)),
      ),
    );
  return [
    words("Found near", sense.collocates),
    words("Could stand in its place", sense.substitutes),
    sense.examples.map((example) =>
      element(
        "div.example",
        quotation(locate(example, concept)),
        button(".plain", "Remove", () => remove(example), {
          "aria-label": `Remove the example: ${example}`,
        }),
      ),
    ),
    sense.closest?.length > 0 &&
      element(
        "div.words",
        element("span.quiet", "Use one of WordNet's definitions"),
        sense.closest.map(({ definition }) =>
          button(".suggestion", definition, () => use(definition)),
        ),
      ),
  ];
}
