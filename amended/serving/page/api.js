// Requests to the server.

import { askForToken, authorization } from "./token.js";

/** What the server holds. `connect` fills it in before any view is shown. */
export const server = { run: "", language: "en", has: [], models: [] };

export async function connect() {
  const status = await get("page/status");
  const { run, language, has, concept, definition } = status.space ?? {};
  Object.assign(server, {
    run: run ?? "",
    language: language ?? "en",
    has: [...(has ?? []), ...Object.keys(status)],
    models: Object.values(status).map((each) => each.model.id),
    concept,
    definition,
  });
}

export async function get(path, query = {}, signal = undefined) {
  const given = Object.entries(query).filter(([, value]) => value != null);
  return (await send(`${path}?${new URLSearchParams(given)}`, { signal })).json();
}

export async function post(path, body, signal) {
  return (await send(path, posting(body, signal))).json();
}

function posting(body, signal) {
  // Half of a surrogate pair is no text to the server. Its replacement is as long.
  const wellFormed = (_, value) => (typeof value === "string" ? value.toWellFormed() : value);
  return { method: "POST", body: JSON.stringify(body, wellFormed), signal };
}

async function send(path, options) {
  const sent = authorization();
  const headers = { "Content-Type": "application/json", ...(sent && { Authorization: sent }) };
  const response = await fetch(path, { ...options, headers }).catch(() => {
    throw new Error("The server cannot be reached. Is it still running?");
  });
  if (response.ok) return response;
  if (response.status === 401) {
    await askForToken(sent);
    return send(path, options);
  }
  const reply = await response.json().catch(() => null);
  const message = reply?.error?.message ?? `The server answered ${response.status}.`;
  throw Object.assign(new Error(message), { status: response.status });
}
