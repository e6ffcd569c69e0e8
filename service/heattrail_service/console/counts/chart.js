import { h } from "../dom.js";

const MOST_TICKS = 6;

// The service gives the site's times with their offsets, so their digits are shown as they are.
const dayName = (time, options = { weekday: "short" }) =>
  new Date(time.slice(0, 10)).toLocaleDateString(undefined, {
    ...options,
    day: "numeric",
    month: "short",
    timeZone: "UTC",
  });
const hourName = (time) => time.slice(11, 16);

/** `series` are `[word, label]`. The table has the same numbers, for a finger or a screen reader. */
export function chartAndTable({ bins, by }, series) {
  const highest = Math.max(
    1,
    ...bins.flatMap(({ counts }) => series.map(([word]) => counts[word])),
  );
  const names = binNames(bins, by);
  const stride = Math.ceil(bins.length / MOST_TICKS);
  const spansDays = by === "day" || bins.length > 25;
  const columns = bins.map(({ since, counts }, index) => {
    const bars = series.map(([word]) => {
      const bar = h("i", { className: counts[word] ? "some" : "" });
      bar.style.height = `${(100 * counts[word]) / highest}%`;
      return bar;
    });
    const figures = series.map(([word, label]) => `${label}: ${counts[word]}`);
    const tick = [by !== "day" && hourName(since), spansDays && dayName(since, {})].filter(Boolean);
    const title = [names[index], ...figures].join("\n");
    return h("div", { title }, ...bars, index % stride === 0 && h("span", {}, tick.join("\n")));
  });
  const chart = h("div.bars", { role: "img", ariaLabel: "A chart of the table below" }, ...columns);
  chart.dataset.highest = highest.toLocaleString();

  const line = (tag, cells) => h("tr", {}, ...cells.map((cell) => h(tag, {}, cell)));
  const rows = bins.map(({ counts }, index) =>
    line("td", [names[index], ...series.map(([word]) => counts[word].toLocaleString())]),
  );
  const head = line("th", [by === "day" ? "Day" : "From", ...series.map(([, label]) => label)]);
  return [chart, h("table", {}, head, ...rows)];
}

function binNames(bins, by) {
  const met = new Set();
  return bins.map(({ since }) => {
    if (by === "day") return dayName(since, { weekday: "short", year: "numeric" });
    const name = `${dayName(since)}, ${hourName(since)}`;
    if (met.has(name)) return `${name} again`; // the clocks went back
    met.add(name);
    return name;
  });
}
