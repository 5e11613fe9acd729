// Step 3 of formatting a text: its Markdown becomes elements, and the spans go back in.
// Proofs use Markdown's symbols as mathematics too, so an ambiguous one stays as written.
//
// `context` holds the text's `spans` and `macros`, the `depth` of the lists and quotations
// around this part of it, and how many of those are `quotations`.

// Emphasis opens only at the start of a word, which (a-1)*(b-1)*(c-1) and x^* are not.
const WORD_START = String.raw`(?<![^\s(["“‘—–])`;
const INLINE = new RegExp(
  [
    PLACEHOLDER.source,
    String.raw`(?<![\w*)\]^\ue001])\*\*(?![\s)])(?<strong>(?:[^*]|\*(?!\*))+\*?)(?<!\s)\*\*`,
    String.raw`${WORD_START}\*(?![\s*),])(?<starred>[^*\n]+)(?<![\s(^])\*(?![\w*(])`,
    String.raw`${WORD_START}_(?![\s_{])(?<underscored>[^_\n]+)(?<!\s)_(?![\w{(])`,
    String.raw`\\(?<command>textbf|paragraph|emph|textit|underline|texttt)` +
      String.raw`\{(?<argument>(?:[^{}]|\{[^{}]*\})*)\}`,
    // A line that stops in mid-sentence was only wrapped. Any other line end is the author's.
    String.raw`(?<lineEnd>(?<![a-z,])\n(?![a-z]))`,
  ].join("|"),
  "g",
);
const COMMAND_TAGS = { textbf: "strong", paragraph: "strong", underline: "u", texttt: "code" };

// In a quotation, each further line of a formula begins with the quotation's marks.
function withoutQuoteMarks(text, quotations) {
  const marks = new RegExp(`^(?: *>){${quotations}}`);
  const [first, ...further] = text.split("\n");
  if (!further.every((line) => isBlank(line) || marks.test(line))) return text;
  return [first, ...further.map((line) => line.replace(marks, ""))].join("\n");
}

function spanNode(span, context) {
  if (span.kind === "line end") return element("br");
  if (span.kind === "character") return span.content;
  const content = withoutQuoteMarks(span.content, context.quotations);
  if (span.kind === "box") {
    return element("span", { className: "boxed-words" }, inlineNodes(content, context));
  }
  if (span.kind === "code") return element("code", {}, [content]);
  if (span.kind === "listing") return element("pre", {}, [content.slice(1)]);
  recordMacros(content, context.macros);
  // A definition stays in view, since it can change what the formulas after it mean.
  if (span.kind === "definition") return element("code", {}, [content]);
  const source = withoutQuoteMarks(span.source, context.quotations);
  return formulaNode(source, content, span.kind === "display", context.macros);
}

function inlineNode(found, context) {
  if (found.span) return spanNode(context.spans[found.span], context);
  if (found.lineEnd) return element("br");
  if (found.strong) return element("strong", {}, inlineNodes(found.strong, context));
  const inner = found.starred ?? found.underscored ?? found.argument;
  return element(COMMAND_TAGS[found.command] ?? "em", {}, inlineNodes(inner, context));
}

function inlineNodes(text, context) {
  const nodes = [];
  let done = 0;
  for (const { 0: whole, index, groups } of text.matchAll(INLINE)) {
    nodes.push(text.slice(done, index), inlineNode(groups, context));
    done = index + whole.length;
  }
  nodes.push(text.slice(done));
  return nodes;
}

const MAX_BLOCK_DEPTH = 8;
const ITEM = /^(?<margin>\s*)(?<marker>[-*•]|\d{1,3}[.)]) +/;
const HEADING = /^\s*#+ /;
const DIVIDER = /^\s*(?:-{3,}|\*{3,})\s*$/;
const QUOTED = /^\s*>(?![=\d])/;
const UNDER_TABLE_HEAD = /^(?=.*-)[\s|:-]*\|\s*$/;

const isBlank = (line) => !line.trim();
const isTableRow = (line) => line.trimStart().startsWith("|");
const startsTable = (lines, n) => isTableRow(lines[n]) && UNDER_TABLE_HEAD.test(lines[n + 1] ?? "");
// After a line that stops in mid-sentence, a ">" or a "-" may carry on a calculation.
const isMidSentence = (lines, n) => /[^.:*]$/.test(lines[n - 1]?.trimEnd() ?? "");

// A calculation in plain text has no span that is displayed, or that runs over several lines.
function hasBlockSpan(line, context) {
  const placeholders = [...line.matchAll(new RegExp(PLACEHOLDER, "g"))];
  const spans = placeholders.map(({ groups }) => context.spans[groups.span]);
  return spans.some(({ kind, source }) => kind === "display" || source.includes("\n"));
}

function startsQuotation(lines, n, context) {
  if (!QUOTED.test(lines[n])) return false;
  return !isMidSentence(lines, n) || hasBlockSpan(lines[n - 1] + lines[n], context);
}

function continuesParagraph(lines, n, context) {
  const startsBlock = [ITEM, HEADING, DIVIDER].some((pattern) => pattern.test(lines[n]));
  if (isBlank(lines[n]) || startsBlock) return false;
  return !startsTable(lines, n) && !startsQuotation(lines, n, context);
}

// The line at `start`, and those after it for as long as their positions pass the test.
function linesWhile(lines, start, belongs) {
  let end = start + 1;
  while (end < lines.length && belongs(end)) end += 1;
  return lines.slice(start, end);
}

// Each of these reads one block, and returns its node and how many lines it took.

function listItemAt(lines, start, context) {
  const { 0: opening, groups } = ITEM.exec(lines[start]);
  const isIndented = (n) => lines[n].search(/\S/) > groups.margin.length;
  const runsOn = (n) => !isBlank(lines[n - 1]) && continuesParagraph(lines, n, context);
  const own = linesWhile(lines, start, (n) => isBlank(lines[n]) || isIndented(n) || runsOn(n));
  own[0] = own[0].slice(opening.length);
  const node = element("li", {}, blockNodes(own, { ...context, depth: context.depth + 1 }));
  // An item keeps its author's number, because the text may refer to it.
  if (/\d/.test(groups.marker)) node.style.listStyleType = `"${groups.marker} "`;
  return { node, length: own.length };
}

function quotationAt(lines, start, context) {
  const own = linesWhile(lines, start, (n) => lines[n].trimStart().startsWith(">"));
  const unmarked = own.map((line) => line.replace(/^\s*> ?/, ""));
  const inside = { ...context, depth: context.depth + 1, quotations: context.quotations + 1 };
  return { node: element("blockquote", {}, blockNodes(unmarked, inside)), length: own.length };
}

function tableAt(lines, start, context) {
  function row(line, tag) {
    const cells = line.trim().replace(/^\||\|$/g, "").split("|");
    return element("tr", {}, cells.map((cell) => element(tag, {}, inlineNodes(cell, context))));
  }
  const own = linesWhile(lines, start, (n) => n === start + 1 || isTableRow(lines[n]));
  const [head, , ...body] = own;
  const rows = [row(head, "th"), ...body.map((line) => row(line, "td"))];
  return { node: element("table", {}, rows), length: own.length };
}

function paragraphAt(lines, start, context) {
  const own = linesWhile(lines, start, (n) => continuesParagraph(lines, n, context));
  const text = own.map((line) => line.trim()).join("\n");
  return { node: element("p", {}, inlineNodes(text, context)), length: own.length };
}

function blockAt(lines, start, context) {
  const line = lines[start];
  const mayNest = context.depth < MAX_BLOCK_DEPTH;
  if (DIVIDER.test(line)) return { node: element("hr"), length: 1 };
  if (HEADING.test(line)) {
    return { node: element("h4", {}, inlineNodes(line.replace(HEADING, ""), context)), length: 1 };
  }
  if (mayNest && ITEM.test(line)) return listItemAt(lines, start, context);
  if (mayNest && QUOTED.test(line)) return quotationAt(lines, start, context);
  if (startsTable(lines, start)) return tableAt(lines, start, context);
  return paragraphAt(lines, start, context);
}

function blockNodes(lines, context) {
  const nodes = [];
  let start = 0;
  while (start < lines.length) {
    if (isBlank(lines[start])) {
      start += 1;
      continue;
    }
    const { node, length } = blockAt(lines, start, context);
    const previous = nodes.at(-1)?.localName;
    if (node.localName !== "li") {
      nodes.push(node);
    } else if (previous === "ul") {
      nodes.at(-1).append(node);
    } else {
      const interrupts = previous === "p" && isMidSentence(lines, start);
      const mayBeMinus = interrupts && lines[start].trimStart().startsWith("-");
      nodes.push(element("ul", mayBeMinus ? { className: "dashed" } : {}, [node]));
    }
    start += length;
  }
  return nodes;
}

function formattedNodes(source) {
  const context = { spans: [], macros: new Map(), depth: 0, quotations: 0 };
  const markdown = latexAsMarkdown(extractSpans(source, context.spans));
  return blockNodes(markdown.split("\n"), context);
}
