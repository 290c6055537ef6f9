// The server's token. It is asked for whenever the server wants it, and kept until the tab closes.

import { $ } from "./dom.js";
import { read, write } from "./storage.js";

const dialog = $("#unlock");
let token = read("token", "sessionStorage") ?? "";
let asking;

/** A header holds bytes, so whatever was typed goes as UTF-8, less what no header may hold. */
export function authorization() {
  const bytes = new TextEncoder().encode(token.replace(/\p{Cc}/gu, ""));
  return token && `Bearer ${Array.from(bytes, (byte) => String.fromCharCode(byte)).join("")}`;
}

/** Resolves when there is another token to try than the one that was refused. */
export async function askForToken(refused) {
  if (refused !== authorization()) return;
  asking ??= new Promise((resolve) => {
    $(".error", dialog).hidden = !token;
    if (!dialog.open) dialog.showModal();
    $("#token").select();
    $("form", dialog).onsubmit = (event) => {
      event.preventDefault();
      token = $("#token").value.trim();
      write("token", token, "sessionStorage");
      $(".error", dialog).hidden = true;
      asking = undefined;
      dialog.close();
      resolve();
    };
  });
  await asking;
}

// Nothing works without it, so Escape does not put it out of view.
dialog.onclose = () => asking && !dialog.open && dialog.showModal();
