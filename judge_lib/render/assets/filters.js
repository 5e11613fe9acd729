// Narrowing the report's list of cases, and saying what the list then shows.

const filterBar = one("search");
const controls = all("search [name]");
const cases = all(".case").map((node) => ({ node, tags: JSON.parse(node.dataset.tags) }));
const { usualKind, judgeNotes } = JSON.parse(filterBar?.dataset.about ?? "{}");

function chosenFilters() {
  const filled = controls.filter((control) => control.value);
  return Object.fromEntries(filled.map((control) => [control.name, control.value]));
}

function offer(select, value) {
  const offered = [...select.options].some((option) => option.value === value);
  if (!offered) select.add(new Option(value, value));
}

function setFilters(query) {
  for (const control of controls) {
    const value = query.get(control.name) ?? "";
    if (control.options) offer(control, value);
    control.value = value;
  }
}

function describeList(remarks) {
  const shown = cases.filter(({ node }) => !node.hidden).length;
  const sentences = [`Showing ${shown} of the ${cases.length} on this page.`, ...remarks];
  const status = one("[role=status]", filterBar);
  status.replaceChildren(sentences.join(" "));
  const leftOut = one("#cases section");
  if (leftOut) status.append(" ", link(`#${leftOut.id}`, "See what is left out."));
}

function narrowCases() {
  if (!filterBar) return;
  const { search = "", ...wanted } = chosenFilters();
  const remarks = [];
  // Every case has a verdict of every judge, so a judge alone would narrow nothing.
  if (wanted.judge && !wanted.kind && usualKind) {
    wanted.kind = usualKind;
    remarks.push(`These are the ${usualKind}s of ${wanted.judge}; choose a kind to see others.`);
  }
  if (Object.hasOwn(judgeNotes, wanted.judge ?? "")) remarks.push(judgeNotes[wanted.judge]);
  const fits = (tag) => Object.entries(wanted).every(([key, value]) => tag[key] === value);
  const holdsPhrase = holding(search);
  for (const { node, tags } of cases) {
    const tagged = fits({}) || tags.some(fits);
    node.hidden = !(tagged && holdsPhrase(node));
  }
  describeList(remarks);
}

function fillFilters() {
  const tags = cases.flatMap((each) => each.tags);
  const order = new Intl.Collator("en", { numeric: true }).compare;
  for (const select of all("search select")) {
    const values = new Set(tags.flatMap((tag) => tag[select.name] ?? []));
    for (const value of [...values].sort(order)) select.add(new Option(value, value));
  }
  if (filterBar) filterBar.hidden = false;
}
