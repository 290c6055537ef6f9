// The controls that every view has above it: looking up a word, undo and redo.

import { drafted, fill } from "./address.js";
import { pause } from "./answer.js";
import { get, server } from "./api.js";
import { $, assign, element, redraw } from "./dom.js";
import { announce } from "./parts.js";
import { tidy } from "./text.js";
import { wordAddress } from "./word-heading.js";
import { isSaved, onChange, redo, steps, undo } from "./work.js";

export function openHeader() {
  openLookUp();
  openUndo();
  $("#skip").onclick = () => $("main").focus();
  $("header").hidden = false;
}

function openLookUp() {
  const input = drafted("look up", $("#look-up input"));
  $("#look-up").hidden = !server.has.includes("space");
  $("#look-up").onsubmit = (event) => {
    event.preventDefault();
    const name = tidy(input.value);
    if (!name) return;
    fill(input, "");
    location.hash = wordAddress(name);
  };
  input.oninput = async () => {
    const search = tidy(input.value);
    await pause(150);
    if (!search || search !== tidy(input.value) || !server.has.includes("glossary")) return;
    const reply = await get("v1/glossary", { search, page_size: 8 }).catch(() => null);
    redraw(
      $("#words"),
      reply?.words.map(({ concept }) => element("option", { value: concept })),
    );
  };
}

function openUndo() {
  const say = (verb, step) =>
    announce(step ? `${verb}: ${step.summary}.` : "There is no such step.");
  $("#undo").onclick = () => say("Undone", undo());
  $("#redo").onclick = () => say("Redone", redo());

  addEventListener("keydown", (event) => {
    // In a box of text, these keys undo typing.
    if (
      !(event.ctrlKey || event.metaKey) ||
      event.altKey ||
      event.target.matches("input, textarea")
    )
      return;
    const id = { z: event.shiftKey ? "#redo" : "#undo", y: "#redo" }[event.key.toLowerCase()];
    if (!id) return;
    event.preventDefault();
    $(id).click();
  });
  addEventListener("beforeunload", (event) => {
    document.activeElement?.blur(); // A field that is being edited is saved when it is left.
    if (!isSaved) event.preventDefault();
  });

  function draw() {
    const { done, undone } = steps();
    // A button that is really disabled would drop the focus when the last step is undone.
    assign($("#undo"), { "aria-disabled": !done.length, title: done.at(-1)?.summary });
    assign($("#redo"), { "aria-disabled": !undone.length, title: undone[0]?.summary });
    $("#unsaved").hidden = isSaved;
  }
  onChange(draw);
  draw();
}
