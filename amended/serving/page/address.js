// Every view has an address, such as #/review?name=bank, and what is typed into it is remembered.

import { server } from "./api.js";
import { read, write } from "./storage.js";

export function address(view, parameters = {}) {
  const query = String(
    new URLSearchParams(Object.entries(parameters).filter(([, value]) => value != null)),
  );
  return `#/${view}${query && `?${query}`}`;
}

export function here() {
  const [, view = "", query = ""] = /^#\/([^?]*)\??(.*)/.exec(location.hash) ?? [];
  return { view, parameters: Object.fromEntries(new URLSearchParams(query)) };
}

export const pageNumber = (parameters) => Math.max(1, Number.parseInt(parameters.page, 10) || 1);

/** Change the address with no step for Back, and with no new view. */
export function rewrite(href) {
  try {
    history.replaceState(history.state, "", href);
  } catch {
    // Safari refuses this when it is done often. The draft still has what was typed.
  }
}

/** Note something with this step of the browser's history, for when Back or a reload returns to it. */
export function note(values) {
  try {
    history.replaceState({ ...history.state, ...values }, "");
  } catch {
    // As above.
  }
}

export const keepPlace = (place) => note({ place });
export const keptPlace = () => history.state?.place;

const draftName = (name) => `draft ${server.run} ${name}`;

/** Each tab has its own drafts. A new tab begins with the latest of any. */
function keepDraft(name, value) {
  write(draftName(name), value, "sessionStorage");
  write(draftName(name), value);
}

/** What a view's form opens with: the address's values, or the last ones typed, or the defaults. */
export function recall(defaults) {
  const { view, parameters } = here();
  return { ...defaults, ...(Object.keys(parameters).length ? parameters : draftOf(view)) };
}

/** Put a form's values in the address, and keep them for the next visit. */
export function remember(values) {
  const { view } = here();
  keepDraft(view, values);
  rewrite(address(view, values));
}

export const draftOf = (name) => read(draftName(name), "sessionStorage") ?? read(draftName(name));

/** Keep the text of a control that has no place in the address. */
export function drafted(name, control) {
  control.value = draftOf(name) ?? control.value;
  write(draftName(name), control.value, "sessionStorage");
  control.addEventListener("input", () => keepDraft(name, control.value));
  return control;
}

/** Change a control's text as typing would. */
export function fill(control, text) {
  control.value = text;
  control.dispatchEvent(new Event("input", { bubbles: true }));
}
