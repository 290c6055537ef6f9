// Small parts that several views show.

import { address, here, pageNumber } from "./address.js";
import { server } from "./api.js";
import { $, assign, button, element, link } from "./dom.js";
import { around } from "./text.js";

const COLOURS = 8;
const NEWS_MILLISECONDS = 5000;
let newsTimer;

export const notice = (...text) => element("p.notice", ...text);
export const quiet = (...text) => element("p.quiet", ...text);
export const cosine = (score) => score.toFixed(2);
export const percent = (share) => `${Math.round(100 * share)}%`;

/** A model is never certain, so rounding must not say that it is. */
export function chance(probability) {
  if (probability >= 0.995) return ">99%";
  return probability < 0.005 ? "<1%" : percent(probability);
}

/** The properties of a node that holds the corpus's or the user's text, in whichever direction. */
export const ownText = () => ({ dir: "auto", lang: server.language });

export function heading(title, lede) {
  return element("div.heading", element("h1", title), quiet(lede));
}

/** A route that the server lacks is no fault of the user's. */
export function explain(error, retry) {
  if (error.status === 404) return notice(error.message);
  const mayPass = retry && !(error.status < 500);
  return element(
    "p.error",
    { role: "alert" },
    error.message,
    " ",
    mayPass && button("", "Try again", retry),
  );
}

/** Say what just happened, for a few seconds. */
export function announce(text) {
  $("#news").textContent = text;
  clearTimeout(newsTimer);
  newsTimer = setTimeout(() => $("#news").replaceChildren(), NEWS_MILLISECONDS);
}

/** The attribute that colours a node as a word's sense with this number. 0 is for no sense. */
export const colour = (number) => ({ "data-colour": number && ((number - 1) % COLOURS) + 1 });

/** A sense's number in its colour, so that colour is never the only sign. */
export const badge = (number) => element("span.badge", colour(number), String(number || "–"));

export function quotation(mention) {
  const [before, word, after] = around(mention);
  return element("blockquote", ownText(), before, word && element("mark", word), after);
}

export function bar(share) {
  const filled = element("span");
  filled.style.width = percent(Math.max(share, 0));
  return element("span.bar", filled);
}

/** Bars for [label, value, note] rows, best first. */
export function ranking(rows, format) {
  return element(
    "ol.ranking",
    rows
      .toSorted((a, b) => b[1] - a[1])
      .map(([label, value, note]) =>
        element(
          "li",
          element("span.label", element("bdi", label), note && element("bdi.quiet", note)),
          element("span.number", format(value)),
          bar(value),
        ),
      ),
  );
}

/** A link among others, of which one is where the user is. */
export function tab(href, isCurrent, ...children) {
  return assign(link(href, ...children), {
    "aria-current": isCurrent ? "true" : null,
    "data-focus": href,
  });
}

/** Links to the pages before and after this one. */
export function pager(total, size) {
  const { view, parameters } = here();
  const [page, pages] = [pageNumber(parameters), Math.max(1, Math.ceil(total / size))];
  const to = (number, text) => link(address(view, { ...parameters, page: number }), text);
  return (
    (pages > 1 || page > 1) &&
    element(
      "nav.pager",
      { "aria-label": "Pages" },
      page > 1 && to(Math.min(page - 1, pages), "Previous"),
      element("span.quiet", `Page ${page} of ${pages}`),
      page < pages && to(page + 1, "Next"),
    )
  );
}
