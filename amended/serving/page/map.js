// A word's neighbours on a map. Where there is no room for one, the style sheet makes them a list.

import { address } from "./address.js";
import { arrange } from "./arrange.js";
import { element, link } from "./dom.js";
import { cosine } from "./parts.js";

const drawn = (tag) => document.createElementNS("http://www.w3.org/2000/svg", tag);
const wording = (neighbour) => neighbour.wording ?? "";

/** What tells a neighbour from the other senses of its word: its definition, from where they differ. */
function gloss(neighbour, neighbours) {
  const others = neighbours.filter(
    (each) => each.concept === neighbour.concept && each !== neighbour,
  );
  if (!others.length) return null;
  if (others.some((other) => wording(other) === wording(neighbour))) return neighbour.sense_id;
  const words = wording(neighbour).split(" ");
  const shared = Math.max(
    ...others.map((other) => words.findIndex((word, at) => word !== wording(other).split(" ")[at])),
  );
  return shared > 2 ? `… ${words.slice(shared).join(" ")}` : wording(neighbour);
}

export function neighbourMap(name, neighbours) {
  const lines = neighbours.map(() => drawn("line"));
  const drawing = Object.assign(drawn("svg"), { ariaHidden: "true" });
  drawing.append(...lines);
  const labels = [
    element("strong", { dir: "auto" }, name),
    ...neighbours.map((each) => {
      const difference = gloss(each, neighbours);
      const label = link(
        address("word", { name: each.concept, sense: each.sense_id }),
        element("bdi", each.concept),
        " ",
        element("small", cosine(each.score)),
        difference && element("span.gloss", { dir: "auto" }, difference),
      );
      return Object.assign(label, { title: wording(each) });
    }),
  ];
  const map = element("div.map", drawing, labels);
  new ResizeObserver(() => {
    const sizes = labels.map((label) => ({ width: label.offsetWidth, height: label.offsetHeight }));
    const places = arrange(neighbours, sizes, map.clientWidth, map.clientHeight);
    places.forEach(({ x, y }, index) => {
      Object.assign(labels[index].style, { left: `${x}px`, top: `${y}px` });
      const ends = { x1: places[0].x, y1: places[0].y, x2: x, y2: y };
      for (const end of Object.entries(ends)) lines[index - 1]?.setAttribute(...end);
    });
  }).observe(map);
  return map;
}
