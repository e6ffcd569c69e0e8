// The list of visits, and the clip that opens over it. This follows marks.js in one script.

const PAGE_VISITS = 60;
const KEYS = { r: "[value=real]", f: "[value=false]", arrowleft: "#earlier", arrowright: "#later" };
const $ = (selector, within = document) => within.querySelector(selector);
const [about, ...rows] = JSON.parse($("#content").textContent);
const visits = rows.map(([cells, trail, picture]) =>
  ({ ...Object.fromEntries(about.columns.map((name, i) => [name, cells[i]])), trail, picture }));
const marks = new Marks(visits, about.identities, () => { $("#unkept").hidden = false; });
const dialog = $("dialog"), video = $("video");
// `listed` stands until a filter changes, so that a visit does not vanish as it is marked.
let listed = [], first = 0, playing = 0;

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function clock(seconds) {
  const parts = [seconds / 3600, seconds / 60 % 60, seconds % 60].map(Math.floor);
  return parts.map((part, index) => String(part).padStart(index ? 2 : 1, "0")).join(":");
}

const date = (stamp) => stamp && `${stamp.slice(0, 19).replace("T", " ")} UTC`;
const joined = (...parts) => parts.filter(Boolean).join(" · ");
const degrees = (title, value) => value !== null && `${title} ${value.toFixed(1)} °C`;

function card(visit) {
  const made = Object.assign($("template").content.firstElementChild.cloneNode(true), { visit });
  const until = visit.end_file === visit.file ? "" : `${visit.end_file}, `;
  made.ariaLabel = `Visit ${visit.visit}`;
  $("h2", made).textContent = joined(made.ariaLabel, visit.label);
  $(".facts", made).innerText = [
    date(visit.recorded_start),
    `${visit.duration_s.toFixed(1)} s · path ${visit.path_px} px`,
    degrees("Peak", visit.temp_max_c),
    degrees("Median", visit.temp_median_c),
    degrees("Background", visit.temp_background_c),
  ].filter(Boolean).join("\n");
  $(".file", made).textContent =
    `${visit.file}, ${clock(visit.start_s)} to ${until}${clock(visit.end_s)}`;
  if (visit.picture) $("img", made).src = `data:image/jpeg;base64,${visit.picture}`;
  $(".play", made).onclick = () => play(listed.indexOf(visit));
  for (const button of made.querySelectorAll("[value]")) {
    button.onclick = () =>
      change(visit, { verdict: marks.of(visit).verdict === button.value ? "" : button.value });
  }
  $("input", made).oninput = ({ target }) => change(visit, { name: target.value.trim() });
  $("input", made).onfocus = offerNames;
  $("input", made).onkeyup = ({ key, target }) => { if (key === "Enter") target.blur(); };
  return made;
}

function change(visit, fields) {
  marks.change(visit, fields);
  showMarks();
}

function offerNames() {
  const names = new Set(visits.map((visit) => marks.of(visit).name).filter(Boolean));
  $("#names").replaceChildren(...[...names].sort().map((value) => element("option", { value })));
}

function showMarks() {
  for (const shown of document.querySelectorAll("article")) {
    const { verdict, name, dispute } = marks.of(shown.visit), input = $("input", shown);
    shown.className = verdict;
    for (const button of shown.querySelectorAll("[value]")) {
      button.ariaPressed = button.value === verdict;
    }
    if (input.value.trim() !== name) input.value = name;
    const earlier = dispute?.map((mark) => `${mark.verdict} ${mark.name}`.trim()).join("; ");
    $(".warning", shown).textContent = dispute ? `Its parts were marked differently: ${earlier}.` : "";
  }
  const verdicts = visits.map((visit) => marks.of(visit).verdict), strays = marks.strays.length;
  const count = (wanted) => verdicts.filter((verdict) => verdict === wanted).length;
  $("#tally").textContent = `${count("real")} real, ${count("false")} false, ${count("")} to check`;
  $("#strays").textContent = strays ? "Earlier marks that fit no single visit of this survey: " +
    `${strays}. They are kept, and saved at the end of the table without a visit number.` : "";
}

function list() {
  const { words, verdict, order, ...least } = Object.fromEntries(new FormData($("form")));
  const limits = Object.entries(least).filter(([, value]) => value !== "");
  const parts = words.toLowerCase().split(/\s+/), [key, direction] = order.split(" ");
  listed = visits.filter((visit) => {
    const mark = marks.of(visit);
    const text = joined(visit.file, visit.end_file, visit.label, mark.name, date(visit.recorded_start));
    return ["all", mark.verdict].includes(verdict) &&
      parts.every((part) => text.toLowerCase().includes(part)) &&
      limits.every(([column, value]) => visit[column] !== null && visit[column] >= Number(value));
  });
  // What is unknown comes last, in either direction.
  listed.sort(({ [key]: a }, { [key]: b }) =>
    (a === null) - (b === null) || direction * ((a > b) - (a < b)));
  showFrom(0);
}

function showFrom(index) {
  first = index;
  const shown = listed.slice(first, first + PAGE_VISITS);
  $("main").replaceChildren(...shown.map(card));
  $("#range").textContent =
    listed.length ? `${first + 1} to ${first + shown.length} of ${listed.length}` : "No visits";
  $("#previous").disabled = first === 0;
  $("#next").disabled = first + PAGE_VISITS >= listed.length;
  showMarks();
}

function turn(pages) {
  showFrom(first + pages * PAGE_VISITS);
  $("form").scrollIntoView();
}

function play(index) {
  const visit = listed[index];
  if (!visit) return;
  playing = index;
  $("#no-clip").hidden = true;
  video.src = visit.clip?.split("/").map(encodeURIComponent).join("/") ?? "";
  $("#playing").replaceChildren(card(visit));
  $("#earlier").disabled = index === 0;
  $("#later").disabled = index === listed.length - 1;
  showMarks();
  if (!dialog.open) dialog.showModal();
}

function load(name, bytes, saved_ms) {
  try {
    $("#loaded").textContent = `Marks read from ${name}: ${marks.load(bytes, saved_ms)}.`;
    $("#unread").textContent = "";
  } catch (error) {
    $("#unread").textContent = `No marks were read from ${name}. ${error.message}`;
    $("#loaded").textContent = "";
  }
}

function fill(section, items) {
  section.hidden = !items.length;
  $("summary", section).append(`: ${items.length}`);
  for (const item of items) $("ul", section).append(element("li", {}, ...[item].flat()));
}

const recordings = (wanted) => about.recordings.filter(wanted).map(([file, start, seconds, , fault]) =>
  [element("b", {}, file), element("small", {}, joined(date(start), seconds && clock(seconds), fault))]);

document.title = $("h1").textContent = about.title;
$("#summary").textContent = about.summary;
fill($("#damage"), recordings(([, , , , fault]) => fault));
fill($("#notes"), about.notes);
fill($("#empty"), recordings(([, , , count]) => count === 0));
$("form").oninput = list;
$("#previous").onclick = () => turn(-1);
$("#next").onclick = () => turn(1);
$("#earlier").onclick = () => play(playing - 1);
$("#later").onclick = () => play(playing + 1);
$("#close").onclick = () => dialog.close();
video.onerror = () => { $("#no-clip").hidden = false; };
dialog.onclose = () => {
  video.pause();
  $("#playing").replaceChildren();
  showFrom(playing - playing % PAGE_VISITS);
  $(".play", $("main").children[playing - first]).focus();
};
document.onkeydown = (event) => {
  const button = KEYS[event.key?.toLowerCase()];
  const isShortcut = event.ctrlKey || event.metaKey || event.altKey;
  if (dialog.open && button && !isShortcut && !event.target.matches("input, video")) {
    $(button, dialog).click();
  }
};
$("#save").onclick = () => {
  const table = new Blob([marks.table(visits, about.columns)], { type: "text/csv" });
  element("a", { href: URL.createObjectURL(table), download: about.checkedName }).click();
};
$("#load").onclick = () => $("#table").click();
$("#table").onchange = async ({ target }) => {
  const [file] = target.files;
  load(file.name, await file.arrayBuffer(), file.lastModified);
  target.value = "";
  list();
};
window.onstorage = ({ key }) => {
  marks.restore(key);
  showMarks();
};
if (about.checked) {
  const [base64, saved_ms] = about.checked;
  load(about.checkedName, Uint8Array.from(atob(base64), (byte) => byte.charCodeAt()), saved_ms);
}
list();
