// Which names could be taken for one another.

const twins = new Map(Object.entries({
  a: "аαɑ", b: "вΒь", c: "сϲ", d: "ԁ", e: "еΕ", g: "ɡ", h: "нһΗ", j: "јϳ", k: "кκ", l: "i1ıіιӏǀł", m: "мΜ", n: "Νη",
  o: "0оοօø", p: "рρ", q: "ԛ", s: "ѕ", t: "тτ", u: "υս", v: "νѵ", w: "ԝ", x: "хχ", y: "уΥγү", z: "Ζ",
}).flatMap(([latin, others]) => [...others].map((other) => [other, latin] as const)));

/** Returns what is left of a name at a glance: no case, accents, spaces, punctuation or common look-alikes. */
export const outline = (name: string): string =>
  [...name.normalize("NFKD")]
    // The marks above U+036F spell words, in Indic scripts for one.
    .filter((c) => !/\p{Default_Ignorable_Code_Point}/u.test(c) && (c > "\u036f" ? /[\p{L}\p{N}\p{M}]/u : /[\p{L}\p{N}]/u).test(c))
    .map((c) => twins.get(c) ?? twins.get(c.toLowerCase()) ?? c.toLowerCase())
    .join("");
