// The report page's navigation.
//
// The address, `#ID?KEY=VALUE`, names a case or a section and the filters, so it can be shared.
// Following a link or changing a filter adds a history entry; folding and unfolding does not. Each
// entry stores what is unfolded and the scroll position, so that a reload, Back and Forward restore
// the same view.

// Each fold has a name that stays the same when the report is written again with other cases.
const folds = new Map();
for (const owner of all("main [id]")) {
  const inside = all("details", owner).filter((node) => node.closest("[id]") === owner);
  const own = owner.matches("details") ? [owner, ...inside] : inside;
  own.forEach((node, number) => folds.set(`${owner.id} ${number}`, { node, wasOpen: node.open }));
}

const addressedId = () => location.hash.slice(1).split("?")[0];

function addressOf(id) {
  const query = new URLSearchParams(chosenFilters()).toString();
  return query ? `#${id}?${query}` : `#${id}`;
}

function saveView(address = location.href) {
  const changed = [...folds].filter(([, { node, wasOpen }]) => node.open !== wasOpen);
  const view = { toggled: changed.map(([name]) => name), place: currentPlace() };
  history.replaceState(view, "", address);
}

// Make a change that Back undoes. `change` returns the new address.
function pushView(change) {
  saveView();
  history.pushState(null, "");
  saveView(change());
}

function showOpenCases() {
  const open = all(".fold[open] > .case[open]:not([hidden])");
  for (const node of open) {
    const tools = toolsOf(node);
    if (!one("a", tools)) tools.prepend(link(`#${node.id}`, "Link to this proof"));
  }
  showTexts(open);
}

// Unlike decodeURIComponent, this accepts a stray % in an address that was typed by hand.
function percentDecoded(text) {
  return new URLSearchParams(`text=${text.replace(/[+&]/g, encodeURIComponent)}`).get("text");
}

// The case or section with this id. For an unknown case it is the list, which then says so.
function findTarget(id) {
  const wanted = percentDecoded(id);
  const target = all("main [id]").find((node) => percentDecoded(node.id) === wanted);
  one("#cases .unknown")?.remove();
  if (target || !wanted.startsWith("case-") || !filterBar) return target;
  const message = `This page has no proof with the id “${wanted.slice("case-".length)}”.`;
  filterBar.before(element("p", { className: "notice unknown", role: "alert" }, [message]));
  return one("#cases");
}

function unfold(target) {
  const innermost = target.matches(".case") ? target : one(":scope > .fold", target);
  for (let node = innermost; node; node = node.parentElement.closest("details")) node.open = true;
}

// Apply an address's filters, and return the element that it names.
function applyAddress(address) {
  const [id, query] = address.slice(1).split("?");
  setFilters(new URLSearchParams(query));
  filterCases();
  const target = findTarget(id);
  if (target) target.hidden = false;
  return target;
}

function showUnfolded() {
  showOpenCases();
  fitTables();
}

function goToAddress(address) {
  const target = applyAddress(address);
  if (target) unfold(target);
  showUnfolded();
  if (!target) return;
  one("summary", target)?.focus({ preventScroll: true });
  goToPlace({ id: target.id, share: 0 });
}

function restoreView() {
  const view = history.state;
  if (!view?.toggled) return goToAddress(location.hash);
  const toggled = new Set(view.toggled);
  for (const [name, { node, wasOpen }] of folds) node.open = toggled.has(name) ? !wasOpen : wasOpen;
  applyAddress(location.hash);
  showUnfolded();
  goToPlace(view.place);
}

function toggleCase(node) {
  node.open = !node.open;
  showOpenCases();
  if (node.open) saveView(addressOf(node.id));
  else saveView(addressedId() === node.id ? addressOf("cases") : location.href);
}

function followLink(address) {
  function change() {
    goToAddress(address);
    return address;
  }
  if (address === location.hash) saveView(change());
  else pushView(change);
}

function onFilterInput({ target }) {
  function change() {
    one("#cases .unknown")?.remove();
    filterCases();
    showOpenCases();
    return addressOf("cases");
  }
  // A browser may report one choice twice, and the letters of one search make one history entry.
  const before = new URLSearchParams(location.hash.split("?")[1]);
  if ((before.get(target.name) ?? "") === target.value) return;
  const continuesSearch = target.name === "search" && target.value && before.has("search");
  if (continuesSearch && addressedId() === "cases") saveView(change());
  else pushView(change);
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
// A case can also be opened by the browser's own search.
for (const { node } of cases) {
  node.addEventListener("toggle", () => {
    showMatches(node, searchPattern(chosenFilters().search ?? ""));
    showOpenCases();
  });
}
one("#cases > .fold")?.addEventListener("toggle", showOpenCases);
filterBar?.addEventListener("input", onFilterInput);
filterBar?.addEventListener("change", onFilterInput);
addEventListener("popstate", restoreView);
whenPlaceChanges(() => saveView());
katexSettled.then(() => keepingPlace(showOpenCases));

// While a page loads, Firefox jumps to the element in its address, even on a reload.
const placeBeforeReload = history.state?.place;

function undoJump() {
  const top = document.getElementById(addressedId())?.getBoundingClientRect().top;
  if (placeBeforeReload && Math.abs(top) < 1) goToPlace(placeBeforeReload);
}
addEventListener("DOMContentLoaded", () => setTimeout(undoJump));
addEventListener("load", () => setTimeout(undoJump));

fillFilters();
restoreView();
