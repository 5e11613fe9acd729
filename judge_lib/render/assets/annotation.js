// The annotation page. It shows one item at a time, and records a score only when it is confirmed.

const items = all(".item");
const itemNumbers = items.map((item) => item.dataset.number);
const nameBox = one("#name");
const scoreBox = one("#score");
const noteBox = one("#note");
let current = null; // The item in view, or null on the closing screen.

const scoreOf = (item) => entryOf(item.dataset.number, "score").value;
const noteOf = (item) => entryOf(item.dataset.number, "note").value;

// The page knows that such an item has a grade, but not whose it is or what it is.
const isGradedElsewhere = (item) =>
  "hasGrade" in item.dataset && !entryOf(item.dataset.number, "score").time;
const isSkipped = (item) => isGradedElsewhere(item) && !loadOwn("second-opinion");
const isToDo = (item) => scoreOf(item) === "" && !isSkipped(item);

// Display

function showStatus(...parts) {
  one("#status").className = "";
  one("#status").replaceChildren(...parts);
}

function showError(message) {
  showStatus(message);
  one("#status").className = "notice";
}

function showSession() {
  const gradedElsewhere = items.filter(isGradedElsewhere).length;
  one("#naming").hidden = Boolean(annotator);
  one("#grading").hidden = !annotator || !current;
  one("#session").hidden = !annotator;
  one("#save").disabled = !annotator;
  one("#annotator").textContent = annotator;
  one("#graded-before").hidden = gradedElsewhere === 0;
  one("#second-opinion").checked = Boolean(loadOwn("second-opinion"));
  one("#second-opinion-label").textContent =
    `Give a blind second opinion on the ${counted(gradedElsewhere, "item")} already graded, ` +
    "which you would otherwise skip.";
}

function closingAdvice() {
  if (hasUnsavedChanges(itemNumbers)) return "Press Save, and send that file back.";
  const download = loadOwn("download");
  return download ? `Send back ${download.name}, which is in your downloads.` : "";
}

function showProgress() {
  const left = items.filter(isToDo).length;
  const graded = items.filter((item) => scoreOf(item) !== "").length;
  one("#count").textContent = graded + left ? `${graded} of ${graded + left} graded` : "";
  Object.assign(one("progress"), { max: graded + left || 1, value: graded });
  one("#not-stored").hidden = notStored.size === 0;
  one("#closing-count").textContent = left
    ? `You have ${counted(left, "item")} left to grade.`
    : "Every item has a grade. Thank you.";
  one("#closing-advice").textContent = closingAdvice();
}

function stateOf(item) {
  if (scoreOf(item) !== "") return `${scoreOf(item)} of ${item.dataset.max}`;
  return isSkipped(item) ? "already graded" : "to do";
}

function showList() {
  one("#list ul").replaceChildren();
  for (const item of items) {
    const anchor = link(addressOf(item), `Item ${item.dataset.number}: ${stateOf(item)}`);
    one("#list ul").append(element("li", { className: isToDo(item) ? "to-do" : "" }, [anchor]));
  }
}

function scalePrompt(item) {
  const { max, pass } = item.dataset;
  const passMark = `A pass is ${pass} or more.`;
  if (scoreOf(item) !== "") return `You gave ${scoreOf(item)} of ${max}. ${passMark}`;
  return `${isSkipped(item) ? "Already graded. " : ""}Score from 0 to ${max}. ${passMark}`;
}

// Highlight the score that awaits confirmation, or else the one that is recorded.
function showChoice() {
  const pending = scoreBox.value.trim();
  const chosen = pending || scoreOf(current);
  for (const button of all("#buttons button")) {
    button.setAttribute("aria-pressed", button.value === chosen);
  }
  one("#confirm").disabled = !pending;
}

// Show whatever depends on the stored grades. A score that awaits confirmation is left in its box.
function refresh() {
  showSession();
  showProgress();
  if (one("#list").open) showList();
  if (!current) return;
  one("#scale").textContent = scalePrompt(current);
  one("#clear").hidden = scoreOf(current) === "";
  if (noteBox.value !== noteOf(current)) noteBox.value = noteOf(current);
  showChoice();
}

function scoreButtons(item) {
  return JSON.parse(item.dataset.buttons).map((score) => {
    const className = Number(score) >= Number(item.dataset.pass) ? "passing" : "";
    return element("button", { type: "button", value: score, className }, [score]);
  });
}

// A screen reader starts at the heading, and keys scroll the page while no box has the focus.
function resetFocus() {
  const target = annotator ? one("h2", current ?? one("#closing")) : nameBox;
  target.focus({ preventScroll: true });
}

function show(item) {
  current?.classList.remove("current");
  current = item;
  current?.classList.add("current");
  one("#where").textContent = item ? `Item ${item.dataset.number}` : "The end";
  one("#closing").hidden = Boolean(item);
  one("#previous").disabled = item === items[0];
  one("#next").disabled = !item;
  one("#list").open = !item && items.some(isToDo);
  one("#buttons").replaceChildren(...(item ? scoreButtons(item) : []));
  scoreBox.value = "";
  refresh();
  if (item) showTexts([item]);
  resetFocus();
}

// Navigation. The address names the item, so that Back returns to the one before.

// An address is not an element's id, or the browser would scroll there, past the instructions.
const addressOf = (item) => (item ? `#item=${item.dataset.number}` : "#end");

// The item with that address, null for the closing screen, or undefined if there is no such item.
const itemAt = (address) => [...items, null].find((item) => addressOf(item) === address);

function savePlace() {
  const help = one("#help").open;
  saveOwn("place", { address: addressOf(current), place: currentPlace(), help });
}

function showFromTop(item) {
  if (annotator) one("#help").open = false;
  showStatus();
  show(item);
  goToPlace({ pixels: 0 });
  savePlace();
}

function moveTo(item) {
  history.pushState(null, "", addressOf(item));
  showFromTop(item);
}

function moveBy(steps) {
  const screens = [...items, null];
  const target = screens[screens.indexOf(current) + steps];
  if (target !== undefined) moveTo(target);
}

// Open at `address`, or else where the annotator left off. The spot check may have grown since, so
// the first item to do replaces the closing screen, or an item that someone else has graded.
function resume(address) {
  const last = loadOwn("place");
  const wanted = itemAt(address || last?.address);
  const item = wanted && !isSkipped(wanted) ? wanted : (items.find(isToDo) ?? null);
  const isSameScreen = last?.address === addressOf(item);
  one("#help").open = !last || (isSameScreen && last.help);
  history.replaceState(null, "", addressOf(item));
  showStatus();
  show(item);
  goToPlace(isSameScreen ? last.place : { pixels: 0 });
  savePlace();
}

// The annotator

function askForName() {
  annotator = null;
  nameBox.value = "";
  one("#claim-old-grades").checked = true;
  one("#old-grades").hidden = unclaimedOldEntries().length === 0;
  resume();
}

function chooseAnnotator(name) {
  annotator = name.normalize("NFKC").trim().replace(/\s+/g, " ");
  save("annotator", annotator);
  if (one("#claim-old-grades").checked) claimOldEntries();
  resume();
}

// Grading

// The typed score in its plain form, or null if it is not a score on the item's scale.
function parseScore(typed, item) {
  const text = typed.normalize("NFKC").trim().replace(",", ".");
  const isValid = /^(0|[1-9]\d*)(\.\d+)?$/.test(text) && Number(text) <= Number(item.dataset.max);
  return isValid ? String(Number(text)) : null;
}

function confirmScore() {
  if (scoreBox.value.trim() === "") return;
  const item = current;
  const { number, max } = item.dataset;
  const score = parseScore(scoreBox.value, item);
  if (score === null) {
    showError(`Not recorded: the score must be a number from 0 to ${max}.`);
    scoreBox.focus();
    scoreBox.select();
    return;
  }
  setEntry(number, "score", score);
  const nextToDo = items.slice(items.indexOf(item)).find(isToDo) ?? items.find(isToDo);
  moveTo(nextToDo ?? null);
  showStatus(`You gave item ${number} a score of ${score}. `, link(addressOf(item), "Change"));
}

// A character that is typed outside the boxes goes into one of them. Only a digit can begin a
// score, so that a number in a note is never taken for one.
function boxFor(key) {
  if (!annotator) return nameBox;
  if (!current) return null;
  return /^\d$/.test(key) ? scoreBox : noteBox;
}

// Words that begin with a number, such as "2 is wrong", are a note too.
function moveScoreToNote() {
  setEntry(current.dataset.number, "note", `${noteBox.value} ${scoreBox.value}`.trimStart());
  scoreBox.value = "";
  refresh();
  noteBox.focus();
}

function onKey(event) {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  const isInBox = [nameBox, scoreBox, noteBox].includes(target);
  const isEditing = isInBox && !(target === scoreBox && scoreBox.value === "");

  if (target === noteBox && (key === "Escape" || (key === "Enter" && !event.shiftKey))) {
    event.preventDefault();
    resetFocus();
  } else if (key === "Escape" && current) {
    scoreBox.value = "";
    showChoice();
    resetFocus();
  } else if (key === "Enter" && !target.matches("a, button, input, summary, textarea")) {
    confirmScore();
  } else if ((key === "ArrowLeft" || key === "ArrowRight") && !isEditing) {
    event.preventDefault();
    if (!event.repeat) moveBy(key === "ArrowLeft" ? -1 : 1);
  } else if (/^\S$/u.test(key) && !isInBox) {
    const box = boxFor(key);
    box?.focus();
    if (box === scoreBox) scoreBox.select(); // The digit replaces a score that was tapped.
  }
}

addEventListener("keydown", onKey);
scoreBox.addEventListener("input", () => {
  if (/\p{L}/u.test(scoreBox.value)) moveScoreToNote();
  else showChoice();
});
noteBox.addEventListener("input", () => {
  setEntry(current.dataset.number, "note", noteBox.value);
  showProgress();
});
one("#buttons").addEventListener("click", ({ target }) => {
  if (target.localName !== "button") return;
  scoreBox.value = target.value;
  showChoice();
  one("#confirm").focus();
});
one("#grading").addEventListener("submit", (event) => {
  event.preventDefault();
  confirmScore();
});
one("#clear").addEventListener("click", () => {
  setEntry(current.dataset.number, "score", "");
  showStatus();
  show(current);
});
one("#naming").addEventListener("submit", (event) => {
  event.preventDefault();
  chooseAnnotator(nameBox.value);
});
one("#switch").addEventListener("click", () => {
  save("annotator", null);
  askForName();
});
one("#second-opinion").addEventListener("change", ({ target }) => {
  saveOwn("second-opinion", target.checked);
  resume("#end");
});
one("#save").addEventListener("click", () => {
  const name = downloadGrades(itemNumbers);
  if (scoreBox.value.trim() === "") showStatus(`Saved ${name}.`);
  else showError("Saved without this item's new score, which you have not confirmed.");
  showProgress();
  resetFocus();
});
one("#previous").addEventListener("click", () => moveBy(-1));
one("#next").addEventListener("click", () => moveBy(1));
one("#list").addEventListener("toggle", showList);
addEventListener("click", (event) => {
  const anchor = event.target.closest("a[href^='#item']");
  if (!anchor) return;
  event.preventDefault();
  moveTo(itemAt(anchor.hash));
});
addEventListener("popstate", () => {
  const item = itemAt(location.hash);
  if (item !== undefined) showFromTop(item);
});
addEventListener("beforeunload", (event) => {
  if (notStored.size && hasUnsavedChanges(itemNumbers)) event.preventDefault();
});

// Printing: every item, unfolded, with a line for its score.

let beforePrinting = null;

addEventListener("beforeprint", () => {
  const folded = all("#help:not([open]), details.passage:not([open])");
  beforePrinting = { folded, place: currentPlace() };
  for (const node of folded) node.open = true;
  for (const item of items) {
    one(".paper-score", item).textContent = scoreOf(item);
    one(".paper-note", item).textContent = noteOf(item);
  }
  document.body.classList.add("printing"); // A hidden formula cannot be measured.
  showTexts(items);
});
addEventListener("afterprint", () => {
  document.body.classList.remove("printing");
  for (const node of beforePrinting.folded) node.open = false;
  setTimeout(goToPlace, 0, beforePrinting.place); // Firefox lays nothing out during this event.
});

storeOpened.then(() => {
  annotator = load("annotator");
  if (annotator) resume(location.hash);
  else askForName();
  whenPlaceChanges(savePlace);
  // Another tab has changed something. Listening opens the store, so it cannot start any earlier.
  addEventListener("storage", ({ key }) => {
    if (!key?.endsWith("/place")) refresh();
  });
  katexSettled.then(() => keepingPlace(() => showTexts(current ? [current] : [])));
});
