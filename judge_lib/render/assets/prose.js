// Showing the texts of one proof: a case of the report, or an item of the annotator's page.
// Texts are formatted only when they come into view, since a page may hold thousands.

const sources = new Map(all(".prose").map((node) => [node, node.textContent]));
const formattedAs = new Map();

// The line above a proof's texts, which is added when they are first shown.
function toolsOf(proof) {
  if (!one(".tools", proof)) {
    const box = element("input", { type: "checkbox", onchange: () => showTexts([proof]) });
    const label = element("label", {}, [box, " Show the source"]);
    const notice = element("span", { className: "notice" });
    one(".columns", proof).before(element("p", { className: "tools" }, [label, notice]));
    one("aside", proof).tabIndex = 0;
  }
  return one(".tools", proof);
}

function whyFormulasAreSource(count) {
  if (!count) return "";
  if (katexState === "loading") return "Formulas are shown as TeX until KaTeX has been fetched.";
  if (katexState === "failed") {
    return "Formulas are shown as TeX, because KaTeX could not be fetched. Go online and reload.";
  }
  return `KaTeX cannot typeset ${counted(count, "formula")}, shown here as TeX.`;
}

function format(prose, asSource) {
  const source = sources.get(prose);
  const nodes = asSource ? [source] : formattedNodes(source);
  prose.classList.toggle("formatted", !asSource);
  prose.replaceChildren();
  for (const node of nodes) prose.append(node);
}

// Format the unfolded texts of these proofs, which must not be hidden.
function showTexts(proofs) {
  const formatted = [];
  for (const proof of proofs) {
    const tools = toolsOf(proof);
    const asSource = one("input", tools).checked;
    const wanted = asSource ? "source" : `KaTeX ${katexState}`;
    const unfolded = all(".passage[open] > .prose", proof);
    const outdated = unfolded.filter((prose) => formattedAs.get(prose) !== wanted);
    if (!outdated.length) continue;
    for (const prose of outdated) {
      format(prose, asSource);
      formattedAs.set(prose, wanted);
    }
    const untypeset = all(".formula > code", proof).length;
    one(".notice", tools).textContent = whyFormulasAreSource(untypeset);
    formatted.push(...outdated);
  }
  fitFormulas(formatted);
}

for (const passage of all("details.passage")) {
  passage.addEventListener("toggle", () => {
    // A browser also reports each passage that starts unfolded, long before anyone looks at it.
    const proof = passage.closest(".case[open]:not([hidden]), .item.current");
    if (proof && passage.open) showTexts([proof]);
  });
}
