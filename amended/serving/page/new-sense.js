// The box in which a new sense is defined.

import { drafted, fill } from "./address.js";
import { element, field, form } from "./dom.js";
import { explain, ownText } from "./parts.js";
import { MAX_DEFINITION_CHARACTERS } from "./senses.js";

/** `add(definition)` may throw, and the form then says why. */
export function newSenseForm(concept, add) {
  const input = drafted(
    `new sense ${concept}`,
    element("input", {
      ...ownText(),
      placeholder: "Its definition",
      maxLength: MAX_DEFINITION_CHARACTERS,
      autocomplete: "off",
    }),
  );
  const problem = element("div");
  input.addEventListener("input", () => problem.replaceChildren());

  async function send() {
    try {
      await add(input.value);
      fill(input, "");
    } catch (error) {
      problem.replaceChildren(explain(error));
    }
  }

  return form(
    ".new-sense",
    send,
    element("div.row", field("New sense", input), element("button", "Add")),
    problem,
  );
}
