// The grader's page: one item at a time, and one key or tap for its grade.

const items = all(".item");
const markBox = one("#mark");
const noteBox = one("#note");
let current = null; // The item in view. It is null on the closing screen.

const gradeOf = (item) => valueOf(item, "grade");
const ungraded = () => items.filter((item) => gradeOf(item) === "");
const fullMarks = (item) => Number(item.dataset.most);
const say = (...parts) => one("#said").replaceChildren(...parts);

// Showing

function showProgress() {
  const left = ungraded().length;
  const graded = items.length - left;
  one("#count").textContent = `${graded} of ${items.length} graded`;
  Object.assign(one("progress"), { max: items.length, value: graded });
  one("#unkept").hidden = unstored.size === 0;
  one("#closing-count").textContent = left
    ? `You have ${counted(left, "item")} left to grade.`
    : "Every item has a grade. Thank you.";
  one("#closing-advice").textContent = isSaved(items)
    ? "Send back grades.csv, which is now among your downloads."
    : "Press Save grades.csv, and send that file back.";
}

function showList() {
  const entries = items.map((item) => {
    const grade = gradeOf(item);
    const words = grade === "" ? "not graded" : `${grade} of ${item.dataset.most}`;
    const anchor = link(addressOf(item), `Item ${item.dataset.number}: ${words}`);
    return element("li", { className: grade === "" ? "to-do" : "" }, [anchor]);
  });
  one("#list ul").replaceChildren();
  for (const entry of entries) one("#list ul").append(entry);
}

function showScale() {
  const grade = gradeOf(current);
  const buttons = JSON.parse(current.dataset.marks).map((mark) => {
    const passes = Number(mark) >= Number(current.dataset.pass);
    const button = element("button", { type: "button", value: mark }, [mark]);
    button.classList.toggle("passing", passes);
    button.setAttribute("aria-pressed", mark === grade);
    return button;
  });
  one("#marks").replaceChildren(...buttons);
  const { number, most, pass } = current.dataset;
  const given = grade === "" ? `Grade item ${number} out of` : `Item ${number} has ${grade} of`;
  one("#scale").textContent = `${given} ${most}. A pass is ${pass} or more.`;
  one("#clear").hidden = grade === "";
  markBox.value = "";
  noteBox.value = valueOf(current, "note");
}

function showGrades() {
  showProgress();
  if (one("#list").open) showList();
  if (current) showScale();
}

function show(item) {
  current?.classList.remove("current");
  current = item;
  current?.classList.add("current");
  one("#where").textContent = item ? `Item ${item.dataset.number}` : "The end";
  one("#closing").hidden = Boolean(item);
  one("#grading").hidden = !item;
  one("#previous").disabled = item === items[0];
  one("#next").disabled = !item;
  one("#list").open = !item;
  showGrades();
  if (item) showTexts([item]);
  // The keys work only while no box has the focus, and a screen reader starts at the heading.
  one("h2", item ?? one("#closing")).focus({ preventScroll: true });
}

// Moving. The address names the item, so that Back returns to the one before.

// It is no element's id, or the browser would scroll there, past the instructions.
const addressOf = (item) => (item ? `#item=${item.dataset.number}` : "#end");

function savePlace() {
  keep("place", { address: addressOf(current), place: currentPlace(), help: one("#help").open });
}

function showFromTop(item) {
  one("#help").open = false;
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

// The item with that address, null for the closing screen, or undefined if there is no such item.
const itemAt = (address) => [...items, null].find((item) => addressOf(item) === address);

function resume() {
  one("#earlier").hidden = !items.flatMap(givenTo).some(isOthers);
  one("#second-opinion").checked = Boolean(recall("second-opinion"));
  const last = recall("place");
  const firstToDo = ungraded()[0] ?? null;
  const wanted = itemAt(location.hash || last?.address);
  // After the closing screen, a spot check that has grown goes on with its new items.
  const item = wanted ?? firstToDo;
  const isSameScreen = last?.address === addressOf(item);
  one("#help").open = !last || (isSameScreen && last.help);
  history.replaceState(null, "", addressOf(item));
  show(item);
  goToPlace(isSameScreen ? last.place : { pixels: 0 });
  savePlace();
}

// Grading

function give(typed) {
  const item = current;
  const text = typed.trim().replace(",", ".");
  if (text.startsWith(".")) {
    say("A grade begins with a digit. To give one such as 6.5, choose Other first.");
    markBox.select();
    return;
  }
  const isNumber = /^\d+\.?\d*$/.test(text);
  if (!isNumber || Number(text) > fullMarks(item)) {
    say(`Item ${item.dataset.number} needs a number from 0 to ${item.dataset.most}.`);
    markBox.select();
    return;
  }
  const grade = String(Number(text));
  setValue(item, "grade", grade);
  const words = `Item ${item.dataset.number} got ${grade} of ${item.dataset.most}. `;
  say(words, link(addressOf(item), "Change"));
  const toDo = ungraded();
  const later = toDo.find((other) => items.indexOf(other) > items.indexOf(item));
  moveTo(later ?? toDo[0] ?? null);
}

// A key is a whole grade, unless another mark on the scale begins with it, as 10 begins with 1.
// A stray ".5" after a grade waits in the box too, so that it is never the next item's grade.
function beginGrade(key) {
  const beginsLonger = key !== "0" && Number(`${key}0`) <= fullMarks(current);
  const beginsFraction = "halves" in current.dataset && Number(key) < fullMarks(current);
  if (/\d/.test(key) && !beginsLonger && !beginsFraction) return give(key);
  markBox.focus();
  markBox.value = key;
  say("Type the rest of the grade, or press Enter.");
}

function onKeyInBox(event) {
  const endsNote = event.target === noteBox && event.key === "Enter" && !event.shiftKey;
  if (event.isComposing || !(endsNote || event.key === "Escape")) return;
  event.preventDefault();
  markBox.value = "";
  event.target.blur();
}

function actionOf(key) {
  if (key === "ArrowLeft") return () => moveBy(-1);
  if (key === "ArrowRight") return () => moveBy(1);
  if (current && /^[\d.,]$/.test(key)) return () => beginGrade(key);
  if (current && key.toLowerCase() === "n") return () => noteBox.focus();
  return null;
}

addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  // A key that is held down would grade proofs that nobody has read.
  if (event.repeat && event.target === markBox && /^\d$/.test(event.key)) event.preventDefault();
  if (event.target === markBox || event.target === noteBox) return onKeyInBox(event);
  const action = actionOf(event.key);
  if (!action) return;
  event.preventDefault();
  if (!event.repeat) action();
});

one("#marks").addEventListener("click", ({ target, detail: clicks }) => {
  // The second click of a double click would land on the next item.
  if (target.localName === "button" && clicks <= 1) give(target.value);
});
one("#other").addEventListener("submit", (event) => {
  event.preventDefault();
  give(markBox.value);
});
markBox.addEventListener("input", () => {
  // Nothing can follow full marks, so 10 out of 10 needs no Enter.
  if (markBox.value === current.dataset.most) give(markBox.value);
});
noteBox.addEventListener("input", () => {
  setValue(current, "note", noteBox.value);
  showProgress();
});
one("#clear").addEventListener("click", () => {
  setValue(current, "grade", "");
  say();
  showGrades();
});
one("#save").addEventListener("click", () => {
  saveSheet(items);
  say(`Saved grades.csv, with ${counted(items.length - ungraded().length, "grade")}.`);
  showProgress();
});
one("#second-opinion").addEventListener("change", ({ target }) => {
  keep("second-opinion", target.checked);
  say();
  const firstToDo = ungraded()[0] ?? null;
  history.replaceState(null, "", addressOf(firstToDo));
  show(firstToDo);
  savePlace();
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
  const hasWork = [...unstored.keys()].some((name) => /\/(?:grade|note)$/.test(name));
  if (hasWork && !isSaved(items)) event.preventDefault();
});

// Printing: every item, unfolded, with a line for its grade.

let beforePrinting = null;

addEventListener("beforeprint", () => {
  const folded = all("#help:not([open]), details.passage:not([open])");
  beforePrinting = { folded, place: currentPlace() };
  for (const node of folded) node.open = true;
  for (const item of items) {
    one(".paper-grade", item).textContent = gradeOf(item);
    one(".paper-note", item).textContent = valueOf(item, "note");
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
  nameTheGrader();
  resume();
  whenPlaceChanges(savePlace);
  // Listening to the store touches it too, so this cannot be done any sooner.
  addEventListener("storage", ({ key }) => {
    // Another tab of this spot check has given a grade or a note.
    if (key !== storeKey("place")) showGrades();
  });
  katexSettled.then(() => keepingPlace(() => showTexts(current ? [current] : [])));
});
