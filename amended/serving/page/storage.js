// The browser's storage, which may be full, forbidden or damaged.

export const keyOf = (name) => `amended ${name}`;

/** The names of the values that begin so. */
export function namesFrom(start) {
  try {
    return Object.keys(localStorage)
      .filter((key) => key.startsWith(keyOf(start)))
      .map((key) => key.slice(keyOf("").length));
  } catch {
    return [];
  }
}

export function read(name, area = "localStorage") {
  try {
    return JSON.parse(window[area].getItem(keyOf(name)));
  } catch {
    return null;
  }
}

/** Whether the value could be saved. */
export function write(name, value, area = "localStorage") {
  try {
    window[area].setItem(keyOf(name), JSON.stringify(value));
    return true;
  } catch {
    return false;
  }
}
