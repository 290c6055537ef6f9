// Find the word for a description.

import { address, recall, remember } from "./address.js";
import { answer } from "./answer.js";
import { post, server } from "./api.js";
import { element, field, form, link } from "./dom.js";
import { withWordings } from "./glossary.js";
import { cosine, heading, notice, ownText, ranking } from "./parts.js";

export function findView(root, parameters, view) {
  const { description } = recall({
    description: server.definition ?? "a small boat that you paddle",
  });
  const input = element("textarea.single", { ...ownText(), rows: 2, value: description });

  const { node, ask, askAfterTyping } = answer(view, async (signal) => {
    if (!input.value.trim()) return notice("Describe something to find the word for it.");
    const { concepts } = await post("v1/search", { definition: input.value }, signal);
    if (!concepts.length) return notice("This run has no concepts.");
    return ranking(
      (await withWordings(concepts)).map(({ concept, sense_id: sense, score, wording }) => [
        link(address("word", { name: concept, sense }), concept),
        score,
        wording,
      ]),
      cosine,
    );
  });

  input.oninput = () => {
    remember({ description: input.value });
    askAfterTyping();
  };
  node.ariaLive = "polite";
  root.append(
    heading("Find the word", "Describe something in your own words."),
    element(
      "div.card.columns",
      form("", ask, field("Description", input), element("button.primary", "Find")),
      node,
    ),
  );
  remember({ description });
  ask();
}
