// WSO2 prints a message's text into a FreeMarker format as it is. Here it is escaped for the place where it lands.
import type { Guard, Position, Print } from "caravanserai/camel-freemarker";
import { escapeAttribute, escapeText } from "caravanserai/xml";

const ESCAPING = /\?\s*(?:j(?:son|s)?_?[sS]tring|x?html|xml)\b|\?\s*replace\s*\([^)]*(?:\\\\|&)|\bargs\b/;
const PRINTS = /\$\{[^{}]*\}/g;
/** What these bring may have been escaped where this file does not show it. */
const FROM_ELSEWHERE = /<#(?:import|include|macro|function)\b/;

/** Whether the value may be escaped already: by the print, or by a directive that hands it on. Arguments come so. */
function mayBeEscaped({ expression, template }: Print): boolean {
  const directives = template.replaceAll(PRINTS, "");
  if (ESCAPING.test(expression) || /<#escape\b/.test(directives)) return true;
  const startsAtMessage = /^[\s(]*(?:payload|ctx|vars|trp|axis2)\b/.test(expression);
  return !startsAtMessage && (ESCAPING.test(directives) || FROM_ELSEWHERE.test(directives));
}

/** A scanner of the given moves: from each position, what ends it and where that leads. */
function follower(
  moves: Readonly<Record<Position, readonly [end: RegExp, to: (found: string) => Position]>>,
): Guard["after"] {
  return (start: Position, text: string): Position => {
    let position = start;
    for (let from = 0; ;) {
      const [end, to] = moves[position]!;
      end.lastIndex = from;
      const found = end.exec(text);
      if (!found) return position;
      from = end.lastIndex;
      position = to(found[0]);
    }
  };
}

function isJson(text: string): boolean {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

const SPECIAL_IN_STRING = /[^ -\uffff]|["\\]/;

const PART_OF_NUMBER = /^[\d.+-]*$/;

export const JSON_GUARD: Guard = {
  start: "value",
  // What an #assign captures may be words for a string, until it shows itself to be JSON.
  startOfCapture: "words",
  after: follower({
    words: [/["{[]/g, (found) => (found === '"' ? "string" : "value")],
    value: [/"/g, () => "string"],
    string: [/\\[^]|"/g, (found) => (found === '"' ? "value" : "string")],
  }),
  writer(print) {
    const isEscaped = mayBeEscaped(print);
    const isList = /\?\s*join\b/.test(print.expression);
    return (text, position, isOwn) => {
      if (position === "words") return text;
      if (position === "string") {
        if (!SPECIAL_IN_STRING.test(text)) return text;
        const stays = (isEscaped || isOwn(text)) && isJson(`"${text}"`);
        // Such a join writes the quotes between the strings of a list.
        return stays || (isList && joinsStrings(print, text)) ? text : JSON.stringify(text).slice(1, -1);
      }
      if (PART_OF_NUMBER.test(text) || isJson(text)) return text;
      if (isOwn(text) || (isList && isJson(`[${text}]`))) return text;
      return isEscaped && isJson(`"${text}"`) ? `"${text}"` : JSON.stringify(text);
    };
  },
};

function joinsStrings({ expression }: Print, text: string): boolean {
  return /\?\s*join\s*\(\s*(?:'"|"\\")/.test(expression) && isJson(`["${text}"]`);
}

const SPECIAL_IN_XML = /[<>&"'\]]/;
const BARE_AMPERSAND = /&(?!(?:lt|gt|amp|quot|apos|#\d+|#x[\da-fA-F]+);)/;
/** The expression writes tags itself. */
const WRITES_TAGS = /@@(?:nested_)?markup|(?<!replace\s*\(\s*)["']\s*<[/\p{L}]/u;
const OPENED: Readonly<Record<string, Position>> = { "<![CDATA[": "cdata", "<!--": "comment", "<": "tag" };

export const XML_GUARD: Guard = {
  start: "content",
  startOfCapture: "content",
  after: follower({
    content: [/<(?:!\[CDATA\[|!--)?/g, (found) => OPENED[found]!],
    tag: [/["'>]/g, (found) => (found === ">" ? "content" : found)],
    '"': [/"/g, () => "tag"],
    "'": [/'/g, () => "tag"],
    cdata: [/\]\]>/g, () => "content"],
    comment: [/-->/g, () => "content"],
  }),
  writer(print) {
    const isEscaped = mayBeEscaped(print);
    const writesTags = WRITES_TAGS.test(print.expression);
    return (text, position, isOwn) => {
      if (position === "tag") {
        if (/^[\p{L}\p{N}_.:-]*$/u.test(text) || writesTags || isOwn(text)) return text;
        throw new Error("the value stands within a tag, and is no name");
      }
      if (!SPECIAL_IN_XML.test(text)) return text;
      if (position === "cdata")
        return text.replaceAll(/\](?=\]|$)|(?<=^\]?)>/g, (sign) => `]]>${escapeText(sign)}<![CDATA[`);
      if (position === "comment") return escapeText(text);
      if (position === "content" && (writesTags || (/<\S/.test(text) && isOwn(text)))) return text;
      const stays = (isEscaped || isOwn(text)) && !text.includes("<") && !BARE_AMPERSAND.test(text);
      if (position === "content") return stays ? text : escapeText(text);
      return (stays ? text : escapeAttribute(text)).replaceAll('"', "&quot;").replaceAll("'", "&apos;");
    };
  },
};
