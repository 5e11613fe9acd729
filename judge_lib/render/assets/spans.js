// Step 1 of formatting a text: extract its spans (formulas, code and macro definitions), so
// that nothing in them is parsed as Markdown. Each span leaves a placeholder of private-use
// characters. No text can contain those, because document.py escapes them.

const PLACEHOLDER = /\ue000(?<span>\d+)\ue001/;

function matchAt(stickyPattern, text, start) {
  stickyPattern.lastIndex = start;
  return stickyPattern.exec(text);
}

// Map the position of each opening brace to that of the brace which closes it.
function bracePairs(text) {
  const pairs = new Map();
  const open = [];
  for (const { 0: token, index } of text.matchAll(/\\[^]|[{}]/g)) {
    if (token === "{") open.push(index);
    if (token === "}" && open.length) pairs.set(open.pop(), index);
  }
  return pairs;
}

const ENVIRONMENT_NAMES =
  "equation|align(?:ed)?(?:at)?|gather(?:ed)?|multline|eqnarray|cases|array|.?matrix";
const ENVIRONMENT = new RegExp(
  String.raw`(?<content>\\begin\{(?<name>(?:${ENVIRONMENT_NAMES})\*?)\}` +
    String.raw`(?:(?!\\begin\{\k<name>\})[^])*?\\end\{\k<name>\})`,
  "y",
);

// The spans that a pattern can find. Each pattern gives up at the next opening of its own kind,
// so that one which is never closed swallows nothing.
const DELIMITED = [
  ["listing", /(?<=^[ >]*)```.*(?<content>(?:\n(?![ >]*```).*)*)\n[ >]*``` *$/my],
  // A backtick before a letter opens one of LaTeX's `quotations', and so it closes no code.
  ["code", /(?<!`)`(?<content>[^`\n]+)`(?![`\w])/y],
  ["line end", /\\\\/y],
  ["character", /\\(?<content>[$%&#_*])/y],
  ["display", /\$\$(?<content>(?:[^$\\]|\\[^]|\$(?!\$))+)\$\$/y],
  ["display", /\\\[(?<content>(?:[^\\]|\\[^[\]])+)\\\]/y],
  ["display", ENVIRONMENT],
  ["inline", /\\\((?<content>(?:[^\\]|\\[^()])+)\\\)/y],
];

function delimitedAt(text, start) {
  for (const [kind, pattern] of DELIMITED) {
    const found = matchAt(pattern, text, start);
    if (found) return { kind, content: found.groups?.content, end: pattern.lastIndex };
  }
  return null;
}

const BETWEEN_DOLLARS = /\\(?:text[a-z]*|[fhm]box|boxed|tag)\{|\\begin|\\[^]|[$`]|\n[ \t>]*\n/g;
const OTHER_OPENINGS = ["`", "\\(", "\\["];

// The position of the dollar sign that ends a formula, or null if the formula never ends.
function closingDollar(text, start, braces) {
  let inEnvironment = false;
  BETWEEN_DOLLARS.lastIndex = start + 1;
  for (let found; (found = BETWEEN_DOLLARS.exec(text)); ) {
    const [token] = found;
    if (token === "$") return found.index;
    if (token === "\\begin") inEnvironment = true;
    const endsParagraph = token.startsWith("\n") && !inEnvironment;
    if (endsParagraph || OTHER_OPENINGS.includes(token)) return null;
    // Words inside a formula may hold formulas of their own.
    const endOfWords = braces.get(BETWEEN_DOLLARS.lastIndex - 1);
    if (endOfWords) BETWEEN_DOLLARS.lastIndex = endOfWords;
  }
  return null;
}

function dollarsAt(text, start, braces) {
  if (text[start] !== "$") return null;
  const close = closingDollar(text, start, braces);
  if (close === null || close === start + 1) return null;
  const content = text.slice(start + 1, close);
  const after = text.charAt(close + 1);
  // In "$20 and $30, so $t$", the second sign starts a price, and the third starts a formula.
  const startsPrice = /\d/.test(after);
  const startsFormula = /^\d[^]*\s$/.test(content) && /[^\s.,;:)]/.test(after);
  return startsPrice || startsFormula ? null : { kind: "inline", content, end: close + 1 };
}

// Models often box an answer without putting it in a formula.
function boxedAt(text, start, braces) {
  if (!text.startsWith("\\boxed{", start)) return null;
  const close = braces.get(start + "\\boxed".length);
  return close ? { kind: "inline", content: text.slice(start, close + 1), end: close + 1 } : null;
}

function definitionSpanAt(text, start, braces) {
  const definition = definitionAt(text, start, braces);
  if (!definition) return null;
  return { kind: "definition", content: text.slice(start, definition.end), end: definition.end };
}

// The sentence in a formula such as \boxed{all even $n$}, or null if it is any other formula.
function boxedSentence({ kind, content }) {
  if (kind !== "inline" && kind !== "display") return null;
  const tex = content.trim();
  if (!/^\\boxed\{[^{}$]*\$/.test(tex)) return null;
  const open = "\\boxed".length;
  return bracePairs(tex).get(open) === tex.length - 1 ? tex.slice(open + 1, -1) : null;
}

// Return the text with a placeholder for each span, and add the spans to `spans`.
function extractSpans(text, spans, inBox = false) {
  const braces = bracePairs(text);
  let masked = "";
  let done = 0;
  for (const { index: start } of text.matchAll(/\\[^]|[$`]/g)) {
    if (start < done) continue;
    const span =
      delimitedAt(text, start) ??
      dollarsAt(text, start, braces) ??
      boxedAt(text, start, braces) ??
      definitionSpanAt(text, start, braces);
    if (!span) continue;
    const sentence = inBox ? null : boxedSentence(span);
    const box = sentence && { kind: "box", content: extractSpans(sentence, spans, true) };
    spans.push({ ...(box || span), source: text.slice(start, span.end) });
    masked += `${text.slice(done, start)}\ue000${spans.length - 1}\ue001`;
    done = span.end;
  }
  return masked + text.slice(done);
}
