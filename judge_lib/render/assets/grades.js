// The grader's grades and notes: where they are kept, and the file that they are saved in.

const drawId = one("#booklet").dataset.draw;
const FIELDS = ["grade", "note"];

// All pages that are opened from disk may share one store, so each key names the spot check.
// Each grade has its own key, so that two tabs cannot overwrite each other's work.
const storeKey = (name) => `spot-check/${drawId}/${name}`;
const unstored = new Map(); // What the browser refused to keep lasts until the page is closed.

// A page from disk that touches the store too soon is now and then given an empty one by Chromium,
// which also keeps nothing. So the page first waits for the browser to answer some other question.
let store = null;
const storeOpened = (async () => {
  await navigator.storage?.persisted().catch(() => {});
  try {
    store = localStorage;
  } catch {
    // The browser allows no store, so everything stays in `unstored`.
  }
})();

function recall(name) {
  if (unstored.has(name)) return unstored.get(name);
  try {
    return JSON.parse(store.getItem(storeKey(name)));
  } catch {
    return null;
  }
}

function keep(name, value) {
  try {
    store.setItem(storeKey(name), JSON.stringify(value));
    unstored.delete(name);
  } catch {
    unstored.set(name, value);
  }
}

// This browser is one grader. The name is random, and tells `report` which files are one person's.
function nameTheGrader() {
  if (recall("grader")) return;
  const [random] = crypto.getRandomValues(new BigUint64Array(1));
  keep("grader", `grader-${random.toString(36)}`);
}

// The page may come with grades and notes that were given earlier, each under its grader.
const givenTo = (item) => JSON.parse(item.dataset.given);
const isOthers = ({ grader }) => grader !== recall("grader");
const entryName = (item, grader, field) => `${item.dataset.number}/${grader}/${field}`;

// Whose grade of an item is shown, and changed: this browser's own if it has one, and else an
// earlier grader's, unless the reader is giving a second opinion.
function graderOf(item) {
  const own = recall("grader");
  if (recall("second-opinion")) return own;
  const earlier = givenTo(item).map(({ grader }) => grader);
  const isKept = (grader) => FIELDS.some((field) => recall(entryName(item, grader, field)));
  if (isKept(own) || earlier.includes(own)) return own;
  return earlier.find(isKept) ?? earlier[0] ?? own;
}

// A `field` is one of FIELDS, and its value is text, which is empty until it is given.
// What was typed in this browser wins over the page's value, unless that is news: a value that this
// browser has neither seen on an earlier page nor saved.
function entryOf(item, field) {
  const grader = graderOf(item);
  const onPage = givenTo(item).find((given) => given.grader === grader)?.[field] ?? "";
  const kept = recall(entryName(item, grader, field));
  const isNews = onPage !== "" && !kept?.known.includes(onPage);
  return kept && !isNews ? kept : { value: onPage, known: [onPage], isTyped: false };
}

const valueOf = (item, field) => entryOf(item, field).value;
const keepEntry = (item, field, entry) => keep(entryName(item, graderOf(item), field), entry);

function setValue(item, field, value) {
  keepEntry(item, field, { ...entryOf(item, field), value, isTyped: true });
}

function markAsSaved(item, field) {
  const entry = entryOf(item, field);
  if (entry.known.includes(entry.value)) return;
  keepEntry(item, field, { ...entry, known: [...entry.known, entry.value] });
}

// This is `csv_line` of text.py: an apostrophe keeps a spreadsheet from running a cell.
function csvCell(text) {
  const guarded = /^'*(?:\s*[=+\-@]|[\t\r])/.test(text) ? `'${text}` : text;
  return /[,;"\t\r\n]|^ /.test(guarded) ? `"${guarded.replaceAll('"', '""')}"` : guarded;
}

// data/graders.py says what `report` makes of the last three columns.
const COLUMNS = ["item", "human_score", "note", "draw", "grader", "saved", "as_saved"];

function rowOf(item, time) {
  const [grade, note] = FIELDS.map((field) => entryOf(item, field));
  const cells = [item.dataset.number, grade.value, note.value, drawId];
  const isTyped = grade.isTyped || note.isTyped;
  if (!isTyped && grade.value === "") return [...cells, "", "", ""];
  // The word also keeps a spreadsheet from taking the time for a date, and rewriting it.
  const saved = `${isTyped ? "graded" : "copied"} ${time}`;
  return [...cells, graderOf(item), saved, grade.value];
}

function sheetOf(items, time = "") {
  const rows = [COLUMNS, ...items.map((item) => rowOf(item, time))];
  return rows.map((row) => `${row.map(csvCell).join(",")}\n`).join("");
}

const isSaved = (items) => recall("saved") === sheetOf(items);

function saveSheet(items) {
  const time = new Date().toISOString();
  // The byte-order mark tells Excel that the notes are UTF-8.
  const file = new Blob(["\ufeff", sheetOf(items, time)], { type: "text/csv" });
  element("a", { href: URL.createObjectURL(file), download: "grades.csv" }).click();
  keep("saved", sheetOf(items));
  for (const item of items) {
    for (const field of FIELDS) markAsSaved(item, field);
  }
}
