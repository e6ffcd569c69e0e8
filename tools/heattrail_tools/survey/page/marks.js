// The user's marks: kept in the browser, placed on visits, and read from and written to CSV.
// A mark is { verdict, name, checked_at, file }. It is kept under the best view that it was made
// on, "recording:frame:x:y", since visits get other numbers when the survey is run again.

const STORED = "heattrail mark ";
const BEST_VIEW = /^[0-9a-f]{12}(:-?\d+){3}$/;
const MARK_COLUMNS = ["verdict", "name", "checked_at"];

const isSet = (mark) => Boolean(mark.verdict || mark.name);
const age = (mark) => Date.parse(mark.checked_at) || 0;

class Marks {
  #all = new Map();
  #onVisit = new Map(); // the best views whose marks lie on each visit
  #byView;
  #legs = new Map(); // by recording
  #onUnkept;

  constructor(visits, identities, onUnkept) {
    this.#onUnkept = onUnkept;
    this.#byView = new Map(visits.map((visit) => [visit.best_view, visit]));
    for (const identity of identities) this.#legs.set(identity, []);
    for (const visit of visits) {
      for (const [identity, ...leg] of visit.trail) this.#legs.get(identity).push([visit, ...leg]);
    }
    try {
      for (const key of Object.keys(localStorage)) this.restore(key);
    } catch {
      onUnkept();
    }
  }

  // A browser may have one store for all pages on the disk, and so for other surveys too.
  restore(key) {
    const view = key?.startsWith(STORED) ? key.slice(STORED.length) : "";
    const stored = this.#legs.has(view.split(":")[0]) && localStorage.getItem(key);
    if (stored) this.#take(view, JSON.parse(stored));
  }

  // `dispute` holds the marks of visits that have become this one, if they differ.
  of(visit) {
    const marks = this.#views(visit).map((view) => this.#all.get(view));
    const given = (field) => [...new Set(marks.map((mark) => mark[field]).filter(Boolean))].sort();
    const [verdicts, names, times] = MARK_COLUMNS.map(given);
    if (verdicts[1] || names[1]) return { verdict: "", name: "", dispute: marks.filter(isSet) };
    return { verdict: verdicts[0] ?? "", name: names[0] ?? "", checked_at: times.at(-1) };
  }

  change(visit, fields) {
    const { verdict, name } = this.of(visit), checked_at = new Date().toISOString();
    for (const view of new Set([visit.best_view, ...this.#views(visit)])) {
      this.#keep(view, { verdict, name, ...fields, checked_at, file: visit.file });
    }
  }

  // Marks that no visit shows, as rows of the table.
  get strays() {
    const undisputed = [...this.#onVisit].filter(([visit]) => !this.of(visit).dispute);
    const shown = new Set(undisputed.flatMap(([, views]) => views));
    const strays = [...this.#all].filter(([view, mark]) => isSet(mark) && !shown.has(view));
    return strays.map(([best_view, mark]) => ({ ...mark, best_view }));
  }

  table(visits, columns) {
    const header = [...columns, ...MARK_COLUMNS];
    const rows = [...visits.map((visit) => ({ ...this.of(visit), ...visit })), ...this.strays];
    const lines = rows.map((row) => header.map((column) => csvCell(row[column])));
    // Without the byte order mark, Excel garbles a name such as kākā.
    return `\ufeff${[header, ...lines].join("\n")}\n`;
  }

  // Of two marks on one view the later wins. A spreadsheet changes a mark but not its time, so at
  // a tie the later file wins.
  load(bytes, saved_ms) {
    const found = markedRows(bytes);
    for (const { best_view, ...mark } of found) {
      const known = this.#all.get(best_view);
      const lead = known ? age(mark) - age(known) || saved_ms - (known.saved_ms ?? 0) : 1;
      if (lead > 0) this.#keep(best_view, { ...mark, saved_ms });
    }
    return found.filter(isSet).length;
  }

  // The same recording may have been surveyed twice, as a copy.
  #views(visit) {
    return this.#onVisit.get(this.#byView.get(visit.best_view)) ?? [];
  }

  #keep(view, mark) {
    this.#take(view, mark);
    try {
      localStorage.setItem(STORED + view, JSON.stringify(mark));
    } catch {
      this.#onUnkept();
    }
  }

  #take(view, mark) {
    const visit = !this.#all.has(view) && (this.#byView.get(view) ?? this.#visitAt(view));
    if (visit) this.#onVisit.set(visit, [...this.#views(visit), view]);
    this.#all.set(view, mark);
  }

  // Where two visits pass the place, a guess could mark the wrong animal.
  #visitAt(view) {
    const [identity, ...place] = view.split(":"), [frame, x, y] = place.map(Number);
    const there = new Set();
    for (const [visit, first, last, left, top, right, bottom] of this.#legs.get(identity) ?? []) {
      const isNear = left <= x && x <= right && top <= y && y <= bottom;
      if (isNear && first <= frame && frame <= last) there.add(this.#byView.get(visit.best_view));
    }
    return there.size === 1 ? [...there][0] : null;
  }
}

// A spreadsheet takes this for a formula, unless an apostrophe comes first. Text that has such
// apostrophes of its own gets one more, so that it reads back as it was.
const FORMULA = /^'*\s*[-=+@]/;

function csvCell(value) {
  if (typeof value !== "string" || !value) return value ?? "";
  return `"${FORMULA.test(value) ? "'" : ""}${value.replaceAll('"', '""')}"`;
}

function csvRows(text, separator) {
  const cell = `(?:"((?:[^"]|"")*)"|([^${separator}\r\n]*))(${separator}|\r\n|\r|\n|$)`;
  const rows = [[]];
  for (const [, quoted, bare, end] of text.matchAll(new RegExp(cell, "g"))) {
    const value = quoted?.replaceAll('""', '"') ?? bare;
    rows.at(-1).push((FORMULA.test(value) ? value.replace(/^'/, "") : value).trim());
    if (end !== separator) rows.push([]);
  }
  return rows;
}

// From a saved table, which may since have been through a spreadsheet.
function markedRows(bytes) {
  let text;
  try {
    text = new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    throw new Error("It is not UTF-8 text. Save it as “CSV UTF-8”.");
  }
  const rows = csvRows(text, text.match(/([,;\t]) *"?verdict/i)?.[1] ?? ",");
  const titles = rows.map((row) => row.map((title) => title.toLowerCase()));
  const needed = ["best_view", "verdict", "name"];
  const top = titles.findIndex((row) => needed.every((column) => row.includes(column)));
  if (top < 0) throw new Error(`It needs the columns ${needed.join(", ")} of a saved table.`);
  return rows.slice(top + 1).flatMap((row, index) => {
    const [best_view, typed, name, checked_at, file] = [...needed, "checked_at", "file"].map(
      (column) => row[titles[top].indexOf(column)] ?? "");
    const verdict = typed.toLowerCase(), where = `Row ${top + index + 2}`;
    if (!(verdict || name || checked_at)) return [];
    if (!BEST_VIEW.test(best_view)) throw new Error(`${where} has lost its best_view.`);
    if (!["real", "false", ""].includes(verdict)) {
      throw new Error(`${where} has the verdict “${typed}”. Write real or false.`);
    }
    return [{ best_view, verdict, name, checked_at, file }];
  });
}
