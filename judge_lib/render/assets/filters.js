// Filtering the report's list of cases, and saying what the list then shows.

const filterBar = one("search");
const controls = all("search [name]");
const cases = all(".case").map((node) => ({ node, tags: JSON.parse(node.dataset.tags) }));
const settings = JSON.parse(filterBar?.dataset.settings ?? "{}");

function chosenFilters() {
  const filled = controls.filter((control) => control.value);
  return Object.fromEntries(filled.map((control) => [control.name, control.value]));
}

function ensureOption(select, value) {
  const exists = [...select.options].some((option) => option.value === value);
  if (!exists) select.add(new Option(value, value));
}

function setFilters(query) {
  for (const control of controls) {
    const value = query.get(control.name) ?? "";
    if (control.options) ensureOption(control, value);
    control.value = value;
  }
}

function showStatus(remarks) {
  const listed = cases.filter(({ node }) => !node.hidden).length;
  const sentences = [`Showing ${listed} of the ${cases.length} proofs on this page.`, ...remarks];
  if (!listed && chosenFilters().search) {
    sentences.push("The search reads the source text, so write a formula in TeX, such as \\neq 0.");
  }
  const status = one("[role=status]", filterBar);
  status.replaceChildren(sentences.join(" "));
  const omitted = one("#cases section");
  if (omitted) status.append(" ", link(`#${omitted.id}`, "See what the page omits."));
}

// Show only these systems' verdicts and reasons beside a proof, or everyone's if `judges` is null.
function showVerdictsOf(caseNode, judges) {
  for (const passage of all("[data-judges]", caseNode)) {
    const isShown = (judge) => !judges || judges.includes(judge);
    passage.hidden = !JSON.parse(passage.dataset.judges).some(isShown);
  }
}

function filterCases() {
  if (!filterBar) return;
  const { defaultKind, judgeNotes, baseline, baselineKinds } = settings;
  const { search = "", ...wanted } = chosenFilters();
  const remarks = [];
  // Every case has a verdict from every judge, so a judge alone would filter nothing.
  if (wanted.judge && !wanted.kind && defaultKind) {
    wanted.kind = defaultKind;
    remarks.push(`These are the ${defaultKind}s of ${wanted.judge}; choose a kind to see others.`);
  }
  const comparesWithBaseline = Object.hasOwn(baselineKinds, wanted.kind ?? "");
  if (comparesWithBaseline) remarks.push(baselineKinds[wanted.kind]);
  else if (Object.hasOwn(judgeNotes, wanted.judge ?? "")) remarks.push(judgeNotes[wanted.judge]);

  const isWanted = (tag) => Object.entries(wanted).every(([key, value]) => tag[key] === value);
  const pattern = searchPattern(search);
  for (const { node, tags } of cases) {
    const matching = tags.filter(isWanted);
    const passesFilters = matching.length > 0 || Object.keys(wanted).length === 0;
    const compared = [baseline, ...matching.map((tag) => tag.judge)];
    showVerdictsOf(node, comparesWithBaseline ? compared : null);
    node.hidden = !(passesFilters && showMatches(node, pattern));
  }
  showStatus(remarks);
}

function fillFilters() {
  const tags = cases.flatMap((each) => each.tags);
  const naturalOrder = new Intl.Collator("en", { numeric: true }).compare;
  for (const select of all("search select")) {
    const values = new Set(tags.flatMap((tag) => tag[select.name] ?? []));
    for (const value of [...values].sort(naturalOrder)) select.add(new Option(value, value));
  }
  if (filterBar) filterBar.hidden = false;
}
