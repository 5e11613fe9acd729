// The report's history. The address is what can be sent to someone: a case or a section, and then
// the filters, as `#ID?KEY=VALUE`. Each entry of the history also keeps what was unfolded and the
// reader's place, so that a reload, Back and Forward return to the very same view.

// Each fold has a name that still holds when the report is written again with other cases.
const folds = new Map();
for (const owner of all("main [id]")) {
  const inside = all("details", owner).filter((node) => node.closest("[id]") === owner);
  const own = owner.matches("details") ? [owner, ...inside] : inside;
  own.forEach((node, number) => folds.set(`${owner.id} ${number}`, { node, atFirst: node.open }));
}

const addressedId = () => location.hash.slice(1).split("?")[0];

function addressOf(id) {
  const query = new URLSearchParams(chosenFilters()).toString();
  return query ? `#${id}?${query}` : `#${id}`;
}

function saveView(address = location.href) {
  const changed = [...folds].filter(([, { node, atFirst }]) => node.open !== atFirst);
  const view = { toggled: changed.map(([name]) => name), place: currentPlace() };
  history.replaceState(view, "", address);
}

// Make a change that Back undoes. `change` returns the new address.
function step(change) {
  saveView();
  history.pushState(null, "");
  saveView(change());
}

function showOpenCases() {
  const open = all(".case[open]:not([hidden])");
  for (const node of open) {
    const tools = toolsOf(node);
    if (!one("a", tools)) tools.prepend(link(`#${node.id}`, "Link to this proof"));
  }
  showTexts(open);
}

function showAddress(address) {
  const [id, query] = address.slice(1).split("?");
  setFilters(new URLSearchParams(query));
  narrowCases();
  const target = document.getElementById(id);
  if (target?.matches(".case")) Object.assign(target, { open: true, hidden: false });
  showOpenCases();
  fitTables();
  return target;
}

function goToAddress(address) {
  const target = showAddress(address);
  if (!target) return;
  one("summary, a", target).focus({ preventScroll: true });
  goToPlace({ id: target.id, share: 0 });
}

function showHistoryEntry() {
  const view = history.state;
  if (!view?.toggled) return goToAddress(location.hash);
  const toggled = new Set(view.toggled);
  for (const [name, { node, atFirst }] of folds) node.open = toggled.has(name) ? !atFirst : atFirst;
  showAddress(location.hash);
  goToPlace(view.place);
}

function toggleCase(node) {
  if (node.open) {
    node.open = false;
    saveView(addressedId() === node.id ? addressOf("cases") : location.href);
    return;
  }
  step(() => {
    node.open = true;
    showOpenCases();
    return addressOf(node.id);
  });
}

function followLink(address) {
  step(() => {
    goToAddress(address);
    return address;
  });
}

function applyFilters({ target }) {
  function change() {
    narrowCases();
    showOpenCases();
    return addressOf("cases");
  }
  // A browser may report one choice twice, and the letters of one search make one step.
  const before = new URLSearchParams(location.hash.split("?")[1]);
  if ((before.get(target.name) ?? "") === target.value) return;
  const typesOn = target.name === "search" && before.has("search") && addressedId() === "cases";
  if (typesOn) saveView(change());
  else step(change);
}

addEventListener("click", (event) => {
  const anchor = event.target.closest("a[href^='#']");
  const summary = event.target.closest(".case > summary");
  const wantsNewTab = event.ctrlKey || event.metaKey || event.shiftKey;
  if (summary) {
    event.preventDefault();
    toggleCase(summary.parentElement);
  } else if (anchor && !wantsNewTab) {
    event.preventDefault();
    followLink(anchor.hash);
  }
});
// The browser's own search opens a case too.
for (const { node } of cases) node.addEventListener("toggle", showOpenCases);
filterBar?.addEventListener("input", applyFilters);
filterBar?.addEventListener("change", applyFilters);
addEventListener("popstate", showHistoryEntry);
whenPlaceChanges(() => saveView());
katexSettled.then(() => {
  keepingPlace(() => {
    if (chosenFilters().search) narrowCases();
    showOpenCases();
  });
});

// While a page loads, Firefox jumps to the element in its address, even on a reload.
const placeBeforeReload = history.state?.place;

function undoJump() {
  const top = document.getElementById(addressedId())?.getBoundingClientRect().top;
  if (placeBeforeReload && Math.abs(top) < 1) goToPlace(placeBeforeReload);
}
addEventListener("DOMContentLoaded", () => setTimeout(undoJump));
addEventListener("load", () => setTimeout(undoJump));

fillFilters();
showHistoryEntry();
