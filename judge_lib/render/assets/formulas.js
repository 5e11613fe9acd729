// Typesetting with KaTeX. A formula that cannot be typeset is shown as its source, with the reason.

let katexState = "loading"; // It becomes "ready" or "failed".

// Resolves once `katexState` has changed. Every font is fetched at the start, because printing
// cannot wait for one, and so that the requests say nothing about the formulas.
const katexSettled = (async () => {
  const loaded = (tag) =>
    new Promise((resolve, reject) => {
      const isIt = ({ target }) => target.localName === tag && target.integrity;
      document.addEventListener("load", (event) => isIt(event) && resolve(event.target), true);
      document.addEventListener("error", (event) => isIt(event) && reject(), true);
    });
  async function styleAndFonts() {
    const link = await loaded("link");
    link.media = "all";
    getComputedStyle(document.body).color; // Reading a style makes the browser list the fonts.
    await Promise.all([...document.fonts].map((font) => font.load()));
  }
  try {
    await Promise.all([loaded("script"), styleAndFonts()]);
    katexState = "ready";
  } catch {
    katexState = "failed";
  }
})();

// Commands of LaTeX that KaTeX lacks.
const SUPPLIED_MACROS = {
  "\\qed": "\\square",
  "\\qedhere": "\\quad\\square",
  "\\label": "\\quad\\text{[#1]}",
  "\\ref": "\\text{[#1]}",
  "\\eqref": "\\text{[#1]}",
  "\\mbox": "\\text{#1}",
  "\\ensuremath": "#1",
  "\\*": "*",
};

// LaTeX allows no blank line in an environment of rows. Where one stands between two rows, and
// nothing else separates them, it is a "\\" that was lost when the text was copied.
function withRowBreaks(tex) {
  const hasRows = /\\begin\{(?:align|cases|array|gather)/.test(tex);
  if (!hasRows || tex.includes("\\\\")) return tex;
  const chunks = tex.trim().split(/\n\s*\n/);
  let joined = chunks[0];
  for (const next of chunks.slice(1)) {
    const opened = joined.split("\\begin{").length - joined.split("\\end{").length;
    const atFirstRow = /\\begin(?:\{[^{}]*\})+\s*$/.test(joined);
    const atLastRow = /^\s*\\end/.test(next);
    joined += opened > 0 && !atFirstRow && !atLastRow ? `\\\\\n${next}` : `\n${next}`;
  }
  return joined;
}

function forKatex(tex) {
  return (
    withRowBreaks(tex)
      // To TeX a bare % starts a comment, which would hide the rest of the line from the reader.
      .replace(/\\[^]|%/g, (token) => (token === "%" ? "\\%" : token))
      .replace(/\\(begin|end)\{multline\*?\}/g, "\\$1{gathered}")
      .replace(/\\begin\{eqnarray\*?\}/g, "\\begin{darray}{rcl}")
      .replace(/\\end\{eqnarray\*?\}/g, "\\end{darray}")
  );
}

// KaTeX allocates memory for every column that alignat asks for, and a formula's own definitions
// can grow without bound. So the count must be a small literal, and definitions are rejected.
function rejectUnbounded(tex) {
  const defines = /\\(?:[gex]?def|(?:future)?let|(?:new|renew|provide)command)(?![a-zA-Z])/;
  const hiddenEnvironment = /\\begin(?![a-zA-Z])(?!\s*\{[a-zA-Z]+\*?\})/;
  const manyColumns = /\\begin\s*\{align(?:ed)?at\*?\}(?!\s*\{\d\d?\})/;
  if (defines.test(tex)) throw new Error("It defines a command.");
  if (hiddenEnvironment.test(tex) || manyColumns.test(tex)) throw new Error("It may be too wide.");
}

function typesetInto(node, tex, displayMode, macros) {
  if (katexState !== "ready") throw new Error("KaTeX has not loaded.");
  const expanded = forKatex(expandMacros(tex, macros));
  rejectUnbounded(expanded);
  katex.render(expanded, node, {
    displayMode,
    strict: "ignore",
    maxSize: 20,
    macros: { ...SUPPLIED_MACROS },
    trust: ({ command }) => {
      throw new Error(`${command} is not allowed.`);
    },
  });
}

function formulaNode(source, tex, displayMode, macros) {
  const node = element("span", { className: displayMode ? "formula displayed" : "formula" });
  try {
    typesetInto(node, tex, displayMode, macros);
  } catch (error) {
    node.replaceChildren(element("code", { title: error.message }, [source]));
  }
  return node;
}

// A formula breaks between its terms. If one term is wider than the column, prose.css shrinks the
// formula to fit, using the widths measured here. They apply to any window, and to print.
const ALWAYS_FITS = 10; // ems

function measureFormula(formula, prose) {
  const em = parseFloat(getComputedStyle(formula).fontSize);
  const widths = (selector) => all(selector, formula).map((part) => part.offsetWidth / em);
  const widestTerm = Math.max(0, ...widths(".katex-html > .base"));
  const [number] = widths(".katex-html > .tag");
  const numberWidth = number ? number + 1 : 0;
  const ems = widestTerm + numberWidth;
  if (ems < ALWAYS_FITS && !number) return null;
  const indent = prose.clientWidth - (formula.closest("p, h4") ?? prose).clientWidth;
  return { formula, ems, numberWidth, indent };
}

function fitFormulas(texts) {
  // All are measured before any is changed, so that the browser lays the page out only once.
  const measures = texts.flatMap((prose) =>
    all(".formula", prose).flatMap((formula) => measureFormula(formula, prose) ?? []),
  );
  for (const { formula, ems, numberWidth, indent } of measures) {
    formula.classList.add("fitted");
    formula.style.cssText = `--ems: ${ems}; --number: ${numberWidth}; --indent: ${indent}px`;
  }
}
