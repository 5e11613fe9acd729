// A text's own macros. They are expanded here and not by KaTeX, so that their growth is bounded,
// and so that formulas.js can check the very formula that KaTeX will read.

const MAX_EXPANSIONS = 1000;
const MAX_EXPANDED_LENGTH = 50000;

const NAME = String.raw`\s*\{?(?<name>\\[a-zA-Z]+)\}?\s*`;
const COMMAND_HEAD = String.raw`\\(?:(?:new|renew|provide)command|DeclareRobustCommand)\*?${NAME}`;

// Each way to define a macro: how it begins, how many groups in braces follow, and what it means.
// A macro has a `body`, a `count` of arguments, and perhaps a `fallback` for an optional one.
const DEFINITIONS = [
  {
    head: String.raw`${COMMAND_HEAD}(?:\[(?<count>\d)\](?:\[(?<fallback>[^[\]]*)\])?)?`,
    groups: 1,
    meaning: ({ count = 0, fallback }, [body]) => ({ body, count: Number(count), fallback }),
  },
  {
    head: String.raw`\\[gex]?def${NAME}(?<parameters>(?:#\d)*)`,
    groups: 1,
    meaning: ({ parameters }, [body]) => ({ body, count: parameters.length / 2 }),
  },
  {
    head: String.raw`\\NewDocumentCommand${NAME}\{(?<required>[m ]*)\}`,
    groups: 1,
    meaning: ({ required }, [body]) => ({ body, count: required.split("m").length - 1 }),
  },
  {
    head: String.raw`\\DeclareMathOperator(?<star>\*?)${NAME}`,
    groups: 1,
    meaning: ({ star }, [word]) => ({ body: `\\operatorname${star}{${word}}`, count: 0 }),
  },
  {
    head: String.raw`\\DeclarePairedDelimiter${NAME}`,
    groups: 2,
    meaning(_, [left, right]) {
      return { body: `\\left${left}#1\\right${right}`, count: 1, sized: true };
    },
  },
  {
    head: String.raw`\\let${NAME}=?\s*(?<alias>\\[a-zA-Z]+)`,
    groups: 0,
    meaning: ({ alias }) => ({ alias }),
  },
].map((way) => ({ ...way, head: new RegExp(way.head, "y") }));

// The contents of `count` groups in braces, and where they end. It is null if one is missing.
function groupsAt(text, start, count, braces) {
  const contents = [];
  let end = start;
  while (contents.length < count) {
    const open = end + matchAt(/\s*/y, text, end)[0].length;
    if (!braces.has(open)) return null;
    contents.push(text.slice(open + 1, braces.get(open)));
    end = braces.get(open) + 1;
  }
  return { contents, end };
}

function definitionAt(text, start, braces) {
  for (const { head, groups, meaning } of DEFINITIONS) {
    const found = matchAt(head, text, start);
    const rest = found && groupsAt(text, head.lastIndex, groups, braces);
    if (!rest) continue;
    return { ...meaning(found.groups, rest.contents), name: found.groups.name, end: rest.end };
  }
  return null;
}

// This stands for the backslash of a command that keeps KaTeX's meaning, whatever is defined later.
const BUILT_IN = "\ue002";

function currentMeaning(command, macros) {
  return macros.get(command) ?? { body: command.replace("\\", BUILT_IN), count: 0 };
}

function recordMacros(tex, macros) {
  const braces = bracePairs(tex);
  for (const { index } of tex.matchAll(/\\[^]/g)) {
    const macro = definitionAt(tex, index, braces);
    if (macro) macros.set(macro.name, macro.alias ? currentMeaning(macro.alias, macros) : macro);
  }
}

// Split the text that follows a macro's name into its arguments and the rest.
function takeArguments(macro, text) {
  const values = [];
  // A pair of delimiters may be given a size, as in \abs*{x} or \abs[\big]{x}. Here all stretch.
  let rest = macro.sized ? text.replace(/^(?:\*|\[\\[a-zA-Z]+\])/, "") : text;
  if (macro.fallback !== undefined) {
    const optional = /^\s*\[([^\]]*)\]/.exec(rest);
    values.push(optional ? optional[1] : macro.fallback);
    if (optional) rest = rest.slice(optional[0].length);
  }
  while (values.length < macro.count) {
    rest = rest.trimStart();
    const close = bracePairs(rest).get(0);
    const taken = close ? rest.slice(0, close + 1) : /^(?:\\[a-zA-Z]+|\\?[^{}])/u.exec(rest)?.[0];
    if (!taken) throw new Error("A macro lacks an argument.");
    values.push(close ? taken.slice(1, -1) : taken);
    rest = rest.slice(taken.length);
  }
  return { values, rest };
}

// A space keeps a command at the end of some TeX from running into a letter that follows.
const terminated = (tex) => (/[\\\ue002][a-zA-Z]+$/.test(tex) ? `${tex} ` : tex);

function bodyWith(macro, values) {
  const uses = macro.body.split("#").length - 1;
  const longest = Math.max(0, ...values.map((value) => value.length));
  if (uses * longest > MAX_EXPANDED_LENGTH) throw new Error("Its macros make it too long.");
  // Splitting leaves the parameters at the odd positions.
  const parts = macro.body.split(/(?<!\\)#(\d)/);
  const filled = parts.map((part, n) => (n % 2 ? (values[part - 1] ?? `#${part}`) : part));
  return filled.map(terminated).join("");
}

function firstUse(tex, macros) {
  for (const command of tex.matchAll(/\\(?:[a-zA-Z]+|[^])/g)) {
    if (macros.has(command[0])) return command;
  }
  return null;
}

function expandMacros(tex, macros) {
  let expanded = tex;
  for (let step = 0; step < MAX_EXPANSIONS; step++) {
    const use = firstUse(expanded, macros);
    if (!use) return expanded.replaceAll(BUILT_IN, "\\");
    const macro = macros.get(use[0]);
    const before = expanded.slice(0, use.index);
    const { values, rest } = takeArguments(macro, expanded.slice(use.index + use[0].length));
    expanded = terminated(before) + bodyWith(macro, values) + rest;
    if (expanded.length > MAX_EXPANDED_LENGTH) break;
  }
  throw new Error("Its macros make it too long.");
}
