// The annotator's scores and notes: how the browser stores them, and the CSV file that it saves.

const checkId = one("#booklet").dataset.check;
let annotator = null; // The name of the person who is grading in this tab.

// Storage

// All pages that are opened from disk may share one localStorage, so each key names the spot check.
const storePrefix = `spot-check/${checkId}/`;
const notStored = new Map(); // Values that the browser rejected last until the page is closed.

// Chromium sometimes gives an empty, non-persistent localStorage to a page from disk that asks too
// early. Waiting for the answer to another storage request avoids that.
let store = null;
const storeOpened = (async () => {
  await navigator.storage?.persisted().catch(() => {});
  try {
    store = localStorage;
  } catch {
    // Storage is disabled, so everything goes in `notStored`.
  }
})();

function load(key) {
  if (notStored.has(key)) return notStored.get(key);
  try {
    return JSON.parse(store.getItem(storePrefix + key));
  } catch {
    return null;
  }
}

function save(key, value) {
  try {
    store.setItem(storePrefix + key, JSON.stringify(value));
    notStored.delete(key);
  } catch {
    notStored.set(key, value);
  }
}

// Each annotator has their own keys, so two people who share a browser see only their own work.
const ownKey = (key) => `annotators/${encodeURIComponent(annotator.toLowerCase())}/${key}`;
const loadOwn = (key) => (annotator ? load(ownKey(key)) : null);

function saveOwn(key, value) {
  if (annotator) save(ownKey(key), value);
}

// An entry is an item's "score" or "note", with the time of its last change. Each has its own key,
// so that two tabs cannot overwrite each other's work. A cleared score is "" with a time.
const entryOf = (number, field) => loadOwn(`${number}/${field}`) ?? { value: "", time: "" };

function setEntry(number, field, value) {
  saveOwn(`${number}/${field}`, { value, time: new Date().toISOString() });
}

// Grades that 0.3.0's page left in this browser. It stored the browser's random id under "grader",
// and each entry under "ITEM/ID/grade" or "ITEM/ID/note", with the values already saved in `known`.

function unclaimedOldEntries() {
  if (!store || load("claimed")) return [];
  const keys = Object.keys(store).filter((key) => key.startsWith(storePrefix));
  return keys.flatMap((key) => {
    const match = /^(\d+)\/([^/]+)\/(grade|note)$/.exec(key.slice(storePrefix.length));
    if (!match) return [];
    const [oldKey, number, id, field] = match;
    const { value, known } = load(oldKey);
    const isOwnId = id === load("grader");
    // A change to another id's grade counts under that id once it is saved, so not here as well.
    if (!isOwnId && known.includes(value)) return [];
    return { number, field: field === "grade" ? "score" : "note", value, isOwnId };
  });
}

function claimOldEntries() {
  const entries = unclaimedOldEntries().sort((a, b) => b.isOwnId - a.isOwnId);
  if (!entries.length) return;
  for (const { number, field, value } of entries) {
    if (!entryOf(number, field).time) setEntry(number, field, value);
  }
  saveOwn("former-id", load("grader"));
  save("claimed", true);
}

// The saved file. annotation/annotators.py explains its columns.

// As in text.py's `csv_line`, an apostrophe stops a spreadsheet from running a cell as a formula.
function csvCell(text) {
  const escaped = /^'*(?:\s*[=+\-@]|[\t\r])/.test(text) ? `'${text}` : text;
  return /[,;"\t\r\n]|^ /.test(escaped) ? `"${escaped.replaceAll('"', '""')}"` : escaped;
}

const csvLine = (cells) => `${cells.map(csvCell).join(",")}\n`;

function rowOf(number) {
  const score = entryOf(number, "score");
  const note = entryOf(number, "note");
  const formerId = loadOwn("former-id");
  // The word before each time also stops a spreadsheet from reformatting it as a date.
  return {
    item: number,
    human_score: score.value,
    note: note.value,
    draw: checkId,
    grader: annotator,
    saved: score.time && `${score.value === "" ? "cleared" : "graded"} ${score.time}`,
    as_saved: score.value,
    note_saved: note.time && `noted ${note.time}`,
    ...(formerId && { former_grader: formerId }),
  };
}

// The time of the annotator's last change to these items, or "" if there has been none.
function lastChange(numbers) {
  const entries = numbers.flatMap((number) => [entryOf(number, "score"), entryOf(number, "note")]);
  return entries.reduce((latest, { time }) => (time > latest ? time : latest), "");
}

const hasUnsavedChanges = (numbers) => lastChange(numbers) > (loadOwn("download")?.covers ?? "");

// Such as grades-ann-lee-20270102-153012.csv, with the time in UTC.
function downloadName() {
  const words = annotator.toLowerCase().match(/[\p{L}\p{M}\p{N}]+/gu);
  const time = new Date().toISOString().slice(0, 19).replace(/[-:]/g, "").replace("T", "-");
  return `grades-${words.join("-")}-${time}.csv`;
}

// Download a row for each of these items, and return the file's name.
function downloadGrades(numbers) {
  const rows = numbers.map(rowOf);
  const lines = [Object.keys(rows[0]), ...rows.map(Object.values)].map(csvLine);
  // The byte-order mark tells Excel that the file is UTF-8.
  const file = new Blob(["\ufeff", ...lines], { type: "text/csv" });
  const name = downloadName();
  element("a", { href: URL.createObjectURL(file), download: name }).click();
  saveOwn("download", { name, covers: lastChange(numbers) });
  return name;
}
