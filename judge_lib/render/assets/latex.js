// Step 2 of formatting a text: rewrite LaTeX's text mode as Markdown that means the same.
// A command that is not known here stays as it was written.

const LIST_COMMAND = new RegExp(
  String.raw`\\(?:(?<edge>begin|end)\{(?<kind>itemize|enumerate|description)\}` +
    String.raw`|item\b *(?:\[(?<label>[^[\]\n]*)\])?)\s*`,
  "g",
);
const MAX_LIST_DEPTH = 8;
const STATEMENTS = "proof|solution|theorem|lemma|claim|proposition|corollary|definition|remark";
const STATEMENT_BEGINS = new RegExp(String.raw`\\begin\{(${STATEMENTS})\*?\}\s*`, "g");
const STATEMENT_ENDS = new RegExp(String.raw`\\end\{(?:${STATEMENTS})\*?\}`, "g");

function listsAsMarkdown(text) {
  const openLists = [];
  return text.replace(LIST_COMMAND, (whole, ...details) => {
    const { edge, kind, label } = details.at(-1);
    if (edge === "begin") openLists.push({ kind, items: 0 });
    if (edge === "end") openLists.pop();
    if (edge) return "\n\n";
    const list = openLists.at(-1);
    if (!list) return whole;
    const margin = "  ".repeat(Math.min(openLists.length - 1, MAX_LIST_DEPTH));
    if (label) return `\n${margin}• ${label} `;
    list.items += 1;
    return list.kind === "enumerate" ? `\n${margin}${list.items}. ` : `\n${margin}• `;
  });
}

const capitalised = (word) => word[0].toUpperCase() + word.slice(1);

function latexAsMarkdown(text) {
  return listsAsMarkdown(text)
    .replace(/\\(?:sub)*section\*?\{([^{}]*)\}/g, "\n# $1\n")
    .replace(/\\end\{proof\}|\\qed\b/g, "∎")
    .replace(STATEMENT_BEGINS, (_, name) => `\n\n**${capitalised(name)}.** `)
    .replace(STATEMENT_ENDS, "\n\n")
    .replace(/\\(?:begin|end)\{center\}/g, "\n\n")
    .replace(/\\(?:eqref|ref|label)\{([^{}]*)\}/g, "[$1]")
    .replace(/``([^`]+?)''/g, "“$1”")
    .replace(/\\l?dots\b/g, "…")
    .replace(/\\(?:noindent|smallskip|medskip|bigskip)\b/g, "");
}
