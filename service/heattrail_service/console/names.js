import { h } from "./dom.js";

const STEM_LENGTH = 58; // of 64, which leaves room for a number

export const nameInput = (properties) =>
  h("input", {
    pattern: "[A-Za-z0-9_\\-]{1,64}",
    oninput: ({ target }) => {
      const isBad = target.validity.patternMismatch;
      const advice = `Use A to Z, a to z, 0 to 9, - and _. Try ${freeName(target.value, [])}.`;
      target.setCustomValidity(isBad ? advice : "");
    },
    autocomplete: "off",
    spellcheck: false,
    ...properties,
  });

/** A valid name like `wanted` that is not among `taken`. */
export function freeName(wanted, taken) {
  const words = wanted.normalize("NFKD").replace(/\p{M}/gu, "").match(/[\w-]+/g) ?? ["stream"];
  const [stem, used] = [words.join("-").slice(0, STEM_LENGTH), new Set(taken)];
  let name = stem;
  for (let number = 2; used.has(name); number++) name = `${stem}-${number}`;
  return name;
}
