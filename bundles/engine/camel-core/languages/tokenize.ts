import { flag, Problem, text, type Values } from "caravanserai";
import { budget, escapeRegExp, permanent } from "caravanserai/internal";
import type { Exchange } from "caravanserai/routes";
import { Batch, isLazyBody, javaRegExp, sourceReader, textChunks, toText } from "caravanserai/values";
import { RouteExchange } from "../runtime/exchange.ts";
import { invalid } from "../simple/syntax.ts";
import { hasFunction } from "../simple/template.ts";
import { language } from "../spi/extensions.ts";
import type { Site } from "../spi/site.ts";

const MAX_PART_CHARACTERS = 64 * 1024 * 1024;
const LONG_PART_CHARACTERS = 256 * 1024;

const OPTIONS = {
  token: text({ doc: "What separates the parts, such as \\n; with endToken or xml, what starts one.", required: true }),
  endToken: text({ doc: "What ends a part." }),
  includeTokens: flag({ doc: "Keeps token and endToken in each part." }),
  regex: flag({ doc: "The token is a regular expression." }),
  xml: flag({ doc: "The token is the name of an XML element." }),
  inheritNamespaceTagName: text({ doc: "XML parts always keep the namespaces in scope." }),
  headerName: text({ doc: "Cuts this header instead of the body.", aliases: ["source"] }),
  group: text({ doc: "Joins this many parts into one." }),
  groupDelimiter: text({ doc: "What joins a group; the token by default." }),
  skipFirst: flag({ doc: "Leaves out the first part, such as a header row." }),
};

/** Takes text piece by piece and gives the parts that are complete. */
type Cutter = (chunk: string, last: boolean) => string[];

function longestPart(): number {
  return Math.min(MAX_PART_CHARACTERS, budget.limit);
}

function refuseEndless(rest: string): void {
  if (rest.length <= longestPart()) return;
  const message = "A part is longer than its limit, which is 64 MB, or memoryBudget if that is less.";
  const hint = "Check that the token is the one that the content uses.";
  throw permanent(new Problem("LIMIT_EXCEEDED", { message, hint }));
}

/** As Java's Scanner: a separator at the very start or end makes no empty part. */
function separated(separator: string | RegExp): Cutter {
  let rest = "";
  let first = true;
  return (chunk, last) => {
    const whole = rest + chunk;
    const parts: string[] = typeof separator === "string" ? whole.split(separator) : [];
    if (typeof separator !== "string") {
      let start = 0;
      for (const match of whole.matchAll(separator)) {
        // A match that touches the end may go on in the next piece.
        if (!last && match.index + match[0].length === whole.length) break;
        parts.push(whole.slice(start, match.index));
        start = match.index + match[0].length;
      }
      parts.push(whole.slice(start));
    }
    rest = parts.pop()!;
    if (first && parts[0] === "") parts.shift();
    first &&= rest === whole;
    if (last && rest !== "") parts.push(rest);
    if (!last) refuseEndless(rest);
    return parts;
  };
}

function enclosed(start: string, end: string, includeTokens: boolean): Cutter {
  const pair = new RegExp(`${escapeRegExp(start)}([^]*?)${escapeRegExp(end)}`, "g");
  let rest = "";
  return (chunk) => {
    const whole = rest + chunk;
    const matches = [...whole.slice(0, whole.lastIndexOf(end) + end.length).matchAll(pair)];
    rest = whole.slice(matches.length > 0 ? matches.at(-1)!.index + matches.at(-1)![0].length : 0);
    refuseEndless(rest);
    return matches.map((match) => match[includeTokens ? 0 : 1]!);
  };
}

/**
 * A cutter searches an unfinished part anew with each piece, so a long one gets ever larger pieces, which keeps the
 * work linear.
 */
function amortised(cut: Cutter): Cutter {
  let held = "";
  let uncut = 0;
  return (chunk, last) => {
    const piece = held + chunk;
    const waits =
      !last && uncut > LONG_PART_CHARACTERS && piece.length < uncut / 2 && uncut + piece.length <= longestPart();
    held = waits ? piece : "";
    if (waits) return [];
    const parts = cut(piece, last);
    uncut = parts.length > 0 ? 0 : uncut + piece.length;
    return parts;
  };
}

function grouped(cut: Cutter, size: number, delimiter: string, skipFirst: boolean): Cutter {
  let waiting: string[] = [];
  let skip = skipFirst;
  return (chunk, last) => {
    const parts = cut(chunk, last);
    if (skip && parts.shift() !== undefined) skip = false;
    if (size === 1) return parts;
    const all = waiting.concat(parts);
    const length = (last ? Math.ceil : Math.floor)(all.length / size);
    const groups = Array.from({ length }, (_group, index) =>
      all.slice(index * size, (index + 1) * size).join(delimiter),
    );
    waiting = all.slice(groups.length * size);
    return groups;
  };
}

/**
 * Camel reads any token as a regular expression. Here one that would match nothing at all, such as `|`, is plain text.
 */
function separatorOf(token: string, regex: boolean): string | RegExp {
  if (!regex && (token.length === 1 || !/[\\[|+*?]/.test(token))) return token;
  try {
    const expression = javaRegExp(token, { flags: "g" });
    return "".match(expression) ? token : expression;
  } catch (error) {
    if (regex) throw error;
    return token;
  }
}

async function* streamed(x: Exchange, cut: Cutter): AsyncGenerator<Batch<string>> {
  for await (const chunk of textChunks(x)) yield new Batch(cut(chunk, false));
  yield new Batch(cut("", true));
}

function cutterFactory(options: Values<typeof OPTIONS>, site: Site): (x: Exchange) => Cutter {
  const template = (written: string): ((x: Exchange) => string) => {
    const read = site.simple(written);
    return (x) => toText(read(x));
  };
  const token = template(options.token);
  const size = template(options.group ?? "1");
  const endToken = options.endToken === undefined ? undefined : template(options.endToken);
  const usualDelimiter = endToken ? () => "" : token;
  const delimiter = options.groupDelimiter === undefined ? usualDelimiter : template(options.groupDelimiter);
  const fixed = hasFunction(options.token) ? undefined : separatorOf(token(new RouteExchange(null)), options.regex);
  return (x) => {
    if (!/^[1-9]\d*$/.test(size(x))) throw invalid(`group must be a whole number from 1, not "${size(x)}".`);
    const cut = endToken
      ? enclosed(token(x), endToken(x), options.includeTokens)
      : separated(fixed ?? separatorOf(token(x), options.regex));
    return grouped(amortised(cut), Number(size(x)), delimiter(x), options.skipFirst);
  };
}

export const tokenize = language({
  names: ["tokenize"],
  summary: "Cuts text into parts. A file is read as a stream.",
  readsOnlyMessage: true,
  options: OPTIONS,
  expression({ options, use, namespaces }, site) {
    if (options.token === "") throw invalid("The token is empty.");
    if (options.xml) {
      return site.expression(
        {
          language: "xtokenize",
          text: `//${options.token.replaceAll(/^<|\/?>$/g, "")}`,
          namespaces,
          options: { group: options.group },
        },
        use,
      );
    }
    const cutterFor = cutterFactory(options, site);
    const source = sourceReader(options.headerName);
    return (x) => {
      if (source) return cutterFor(x)(toText(source.read(x)), true);
      return use === "parts" && isLazyBody(x.body) ? streamed(x, cutterFor(x)) : cutterFor(x)(x.text(), true);
    };
  },
});
