// The last step in reading a text: its Markdown becomes elements, and the pieces go back in.
// Proofs use Markdown's marks as mathematics too, so a mark that may be either stays as written.
//
// `reading` holds the text's `pieces` and `macros`, the `depth` of the lists and quotations
// around this part of it, and how many of those are `quotations`.

// Emphasis opens only at the start of a word, which (a-1)*(b-1)*(c-1) and x^* are not.
const WORD_START = String.raw`(?<![^\s(["“‘—–])`;
const INLINE = new RegExp(
  [
    MARKER.source,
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

function pieceNode(piece, reading) {
  if (piece.kind === "line end") return element("br");
  if (piece.kind === "character") return piece.content;
  const content = withoutQuoteMarks(piece.content, reading.quotations);
  if (piece.kind === "box") {
    return element("span", { className: "boxed-words" }, inlineNodes(content, reading));
  }
  if (piece.kind === "code") return element("code", {}, [content]);
  if (piece.kind === "listing") return element("pre", {}, [content.slice(1)]);
  learnMacros(content, reading.macros);
  // A definition stays in view, since it can change what the formulas after it mean.
  if (piece.kind === "definition") return element("code", {}, [content]);
  const source = withoutQuoteMarks(piece.source, reading.quotations);
  return formulaNode(source, content, piece.kind === "display", reading.macros);
}

function inlineNode(found, reading) {
  if (found.piece) return pieceNode(reading.pieces[found.piece], reading);
  if (found.lineEnd) return element("br");
  if (found.strong) return element("strong", {}, inlineNodes(found.strong, reading));
  const inner = found.starred ?? found.underscored ?? found.argument;
  return element(COMMAND_TAGS[found.command] ?? "em", {}, inlineNodes(inner, reading));
}

function inlineNodes(text, reading) {
  const nodes = [];
  let done = 0;
  for (const { 0: whole, index, groups } of text.matchAll(INLINE)) {
    nodes.push(text.slice(done, index), inlineNode(groups, reading));
    done = index + whole.length;
  }
  nodes.push(text.slice(done));
  return nodes;
}

const DEEPEST_BLOCK = 8;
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

// A calculation in plain text has no piece that is displayed, or that runs over several lines.
function holdsLargePiece(line, reading) {
  const markers = [...line.matchAll(new RegExp(MARKER, "g"))];
  const pieces = markers.map(({ groups }) => reading.pieces[groups.piece]);
  return pieces.some(({ kind, source }) => kind === "display" || source.includes("\n"));
}

function startsQuotation(lines, n, reading) {
  if (!QUOTED.test(lines[n])) return false;
  return !isMidSentence(lines, n) || holdsLargePiece(lines[n - 1] + lines[n], reading);
}

function continuesParagraph(lines, n, reading) {
  const startsBlock = [ITEM, HEADING, DIVIDER].some((pattern) => pattern.test(lines[n]));
  if (isBlank(lines[n]) || startsBlock) return false;
  return !startsTable(lines, n) && !startsQuotation(lines, n, reading);
}

// The line at `start`, and those after it for as long as their positions pass the test.
function linesWhile(lines, start, belongs) {
  let end = start + 1;
  while (end < lines.length && belongs(end)) end += 1;
  return lines.slice(start, end);
}

// Each of these reads one block, and returns its node and how many lines it took.

function listItemAt(lines, start, reading) {
  const { 0: opening, groups } = ITEM.exec(lines[start]);
  const isIndented = (n) => lines[n].search(/\S/) > groups.margin.length;
  const runsOn = (n) => !isBlank(lines[n - 1]) && continuesParagraph(lines, n, reading);
  const own = linesWhile(lines, start, (n) => isBlank(lines[n]) || isIndented(n) || runsOn(n));
  own[0] = own[0].slice(opening.length);
  const node = element("li", {}, blockNodes(own, { ...reading, depth: reading.depth + 1 }));
  // An item keeps its author's number, because the text may refer to it.
  if (/\d/.test(groups.marker)) node.style.listStyleType = `"${groups.marker} "`;
  return { node, length: own.length };
}

function quotationAt(lines, start, reading) {
  const own = linesWhile(lines, start, (n) => lines[n].trimStart().startsWith(">"));
  const unmarked = own.map((line) => line.replace(/^\s*> ?/, ""));
  const inside = { ...reading, depth: reading.depth + 1, quotations: reading.quotations + 1 };
  return { node: element("blockquote", {}, blockNodes(unmarked, inside)), length: own.length };
}

function tableAt(lines, start, reading) {
  function row(line, tag) {
    const cells = line.trim().replace(/^\||\|$/g, "").split("|");
    return element("tr", {}, cells.map((cell) => element(tag, {}, inlineNodes(cell, reading))));
  }
  const own = linesWhile(lines, start, (n) => n === start + 1 || isTableRow(lines[n]));
  const [head, , ...body] = own;
  const rows = [row(head, "th"), ...body.map((line) => row(line, "td"))];
  return { node: element("table", {}, rows), length: own.length };
}

function paragraphAt(lines, start, reading) {
  const own = linesWhile(lines, start, (n) => continuesParagraph(lines, n, reading));
  const text = own.map((line) => line.trim()).join("\n");
  return { node: element("p", {}, inlineNodes(text, reading)), length: own.length };
}

function blockAt(lines, start, reading) {
  const line = lines[start];
  const mayNest = reading.depth < DEEPEST_BLOCK;
  if (DIVIDER.test(line)) return { node: element("hr"), length: 1 };
  if (HEADING.test(line)) {
    return { node: element("h4", {}, inlineNodes(line.replace(HEADING, ""), reading)), length: 1 };
  }
  if (mayNest && ITEM.test(line)) return listItemAt(lines, start, reading);
  if (mayNest && QUOTED.test(line)) return quotationAt(lines, start, reading);
  if (startsTable(lines, start)) return tableAt(lines, start, reading);
  return paragraphAt(lines, start, reading);
}

function blockNodes(lines, reading) {
  const nodes = [];
  let start = 0;
  while (start < lines.length) {
    if (isBlank(lines[start])) {
      start += 1;
      continue;
    }
    const { node, length } = blockAt(lines, start, reading);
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
  const reading = { pieces: [], macros: new Map(), depth: 0, quotations: 0 };
  const markdown = latexAsMarkdown(holdPieces(source, reading.pieces));
  return blockNodes(markdown.split("\n"), reading);
}
