// Connects to the server, and shows the view that the address names.
//
// A view is `async (root, parameters, signal)`. It fills `root`; `signal` is aborted when it is left.

import { address, here, note, rewrite } from "./address.js";
import { newest, pause } from "./answer.js";
import { connect, server } from "./api.js";
import { changesView } from "./changes-view.js";
import { $, assign, element, ignoreSecondClicks, link, redraw } from "./dom.js";
import { findView } from "./find-view.js";
import { glossaryView } from "./glossary-view.js";
import { groupsView } from "./groups-view.js";
import { openHeader } from "./header.js";
import { explain, notice } from "./parts.js";
import { reviewView } from "./review-view.js";
import { discoveredView, sensesView } from "./senses-view.js";
import { tagView } from "./tag-view.js";
import { teachView } from "./teach-view.js";
import { tidy } from "./text.js";
import { verifyView } from "./verify-view.js";
import { wordView } from "./word-view.js";
import { workView } from "./work-view.js";
import { onChange, openWork, steps } from "./work.js";

const RETRY_MILLISECONDS = 2000;

// Those with a title are in the menu, if the server has what they need. The others are of one word.
const VIEWS = new Map([
  ["groups", { show: groupsView, title: "Review", needs: "groups" }],
  ["tag", { show: tagView, title: "Tag a text", needs: "space" }],
  ["glossary", { show: glossaryView, title: "Glossary", needs: "space" }],
  ["discovered", { show: discoveredView, title: "New senses", needs: "discovered" }],
  ["changes", { show: changesView, title: "What changed", needs: "changes" }],
  ["find", { show: findView, title: "Find the word" }],
  ["verify", { show: verifyView, title: "Tell senses apart" }],
  ["teach", { show: teachView, title: "Teach a new word" }],
  ["work", { show: workView, title: "Your work", needs: "space" }],
  ["word", { show: wordView }],
  ["senses", { show: sensesView }],
  ["review", { show: reviewView }],
]);

const enter = newest(new AbortController().signal);

/** The view that has most to say about this run. */
function home() {
  const has = (what) => server.has.includes(what);
  if (has("changes")) return address("changes");
  if (has("discovered")) return address("discovered");
  if (has("groups")) return address("groups");
  if (has("glossary")) return address("tag");
  if (server.concept) return address("word", { name: server.concept });
  return address(has("space") ? "verify" : "teach");
}

// Its links are made once, since the click that leaves a field also counts an edit.
function openMenu() {
  const count = element("span.flag");
  redraw(
    $("header nav"),
    [...VIEWS]
      .filter(([, { title, needs }]) => title && (!needs || server.has.includes(needs)))
      .map(([name, { title }]) => link(address(name), title, name === "work" && [" ", count])),
  );
  const showCount = () =>
    assign(count, { textContent: steps().done.length, hidden: !steps().done.length });
  onChange(showCount);
  showCount();
}

async function show() {
  const { view: name, parameters } = here();
  const view = VIEWS.get(name);
  const word = tidy(parameters.name ?? "");
  if (!view || !(view.title || word)) {
    rewrite(home());
    return show();
  }
  const main = $("main");
  const chosen = main.contains(document.activeElement) && document.activeElement.dataset.focus;
  main.focus({ preventScroll: true }); // This also saves a field that was being edited.
  const signal = enter();
  const root = element("div.view", { id: name, "aria-busy": true });
  main.replaceChildren(root);
  scrollTo(0, 0);
  document.title = `${view.title ?? `${word} (${name})`} · amended`;
  for (const each of $("header nav").children)
    assign(each, { "aria-current": each.hash === address(name) ? "page" : null });
  try {
    await view.show(root, { ...parameters, name: word || undefined }, signal);
  } catch (error) {
    root.append(explain(error, show));
  }
  root.ariaBusy = "false";
  if (signal.aborted) return;
  if (history.state?.scrollY && !history.state.place) scrollTo(0, history.state.scrollY);
  if (chosen && name === "word" && document.activeElement === main)
    $(`[data-focus="${CSS.escape(chosen)}"]`, root)?.focus();
}

async function start() {
  redraw($("main"), notice("Connecting…"));
  for (let isConnected = false; !isConnected;) {
    isConnected = await connect().then(
      () => true,
      (error) => {
        redraw($("main"), explain(error));
        return pause(RETRY_MILLISECONDS);
      },
    );
  }
  $("#versions").textContent = server.models.map((id) => `· ${id}`).join(" ");
  openWork();
  openHeader();
  openMenu();
  addEventListener("hashchange", show);
  // A view is drawn too late for the browser itself to bring Back to the same place.
  $("main").onclick = ({ target }) => target.closest("a") && note({ scrollY });
  ignoreSecondClicks($("main"));
  await show();
}

start();
