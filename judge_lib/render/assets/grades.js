// The grader's grades and notes: where they are kept, and the file that they are saved in.

const drawId = one("#booklet").dataset.draw;

// All pages that are opened from disk may share one store, so each key names the spot check.
// Each grade has its own key, so that two tabs cannot overwrite each other's work.
const storeKey = (name) => `spot-check/${drawId}/${name}`;
const unstored = new Map(); // What the browser refused to keep lasts until the page is closed.

function recall(name) {
  if (unstored.has(name)) return unstored.get(name);
  try {
    return JSON.parse(localStorage.getItem(storeKey(name)));
  } catch {
    return null;
  }
}

function keep(name, value) {
  try {
    localStorage.setItem(storeKey(name), JSON.stringify(value));
    unstored.delete(name);
  } catch {
    unstored.set(name, value);
  }
}

// A `field` is "grade" or "note", and its value is text, which is empty until it is given.
// The page may come with a value. What was typed in this browser wins over that, unless the page's
// value is news: one that this browser has neither seen on an earlier page nor saved.
function entryOf(item, field) {
  const onPage = item.dataset[field];
  const kept = recall(`${item.dataset.number}/${field}`);
  const isNews = onPage !== "" && !kept?.known.includes(onPage);
  return kept && !isNews ? kept : { value: onPage, known: [onPage] };
}

const valueOf = (item, field) => entryOf(item, field).value;

function setValue(item, field, value) {
  keep(`${item.dataset.number}/${field}`, { ...entryOf(item, field), value });
}

function markAsSaved(item, field) {
  const { value, known } = entryOf(item, field);
  if (known.includes(value)) return;
  keep(`${item.dataset.number}/${field}`, { value, known: [...known, value] });
}

// This is `csv_line` of text.py: an apostrophe keeps a spreadsheet from running a cell.
function csvCell(text) {
  const guarded = /^'*(?:\s*[=+\-@]|[\t\r])/.test(text) ? `'${text}` : text;
  return /[,;"\t\r\n]|^ /.test(guarded) ? `"${guarded.replaceAll('"', '""')}"` : guarded;
}

function sheetOf(items) {
  const rows = [["item", "human_score", "note", "draw"]];
  for (const item of items) {
    rows.push([item.dataset.number, valueOf(item, "grade"), valueOf(item, "note"), drawId]);
  }
  return rows.map((row) => `${row.map(csvCell).join(",")}\n`).join("");
}

const isSaved = (items) => recall("saved") === sheetOf(items);

function saveSheet(items) {
  const sheet = sheetOf(items);
  // The byte-order mark tells Excel that the notes are UTF-8.
  const file = new Blob(["\ufeff", sheet], { type: "text/csv" });
  element("a", { href: URL.createObjectURL(file), download: "grades.csv" }).click();
  keep("saved", sheet);
  for (const item of items) {
    markAsSaved(item, "grade");
    markAsSaved(item, "note");
  }
}
