import { javaError, toText } from "caravanserai/values";
import { IN_HTTP_PATH, LITERAL_NEXT, PATH_GOES_ON } from "../uri-values.ts";
import type { Read, SimpleHost } from "./syntax.ts";
import { joinParts, readParts, type Part } from "./template.ts";

const SCHEME = /^\s*[\w+.-]+:/;
const HTTP = /^\s*(?:https?4?|jetty|undertow|netty4?-http):/;
const AFTER_HTTP_HOST = /:\/\/[^/?]+$/;
const CLIMBS = /(?:^|\/)(?:\.|%2e){2}(?:$|\/)/i;
const IN_VALUE = /\?(?:.*&)?[\w.-]+=(RAW[({])?[^&]*$/;
const IN_SQL_OPTION = /^\s*sql:[^]*[?&](?:consumer\.)?onConsume\w*=[^&]+$/i;
const IN_JPA_QUERY = /^\s*jpa:[^]*[?&](?:consumer\.)?(?:native)?query=(?:RAW[({])?(?!RAW[({]$)([^&]+)$/i;
const IN_EXEC_ARGUMENTS = /^\s*exec:[^]*[?&]args=(?:RAW[({][^]*|[^&]*)$/i;
const NAME_OR_NUMBER = String.raw`-?[\p{L}\p{N}_.]+(?: (?:asc|desc))?`;
const NAMES_OR_NUMBERS = new RegExp(`^${NAME_OR_NUMBER}(?:, ?${NAME_OR_NUMBER})*$`, "iu");

type Guard = (value: string) => string;

function refusing(dangerous: (value: string) => boolean, what: string): Guard {
  return (value) => {
    if (!dangerous(value)) return value;
    throw javaError(
      "ResolveEndpointFailedException",
      `A value in a computed endpoint would ${what}. To allow that, compute the whole endpoint as one value.`,
    );
  };
}

/** A name that starts with an escape is a query parameter, and never one of the endpoint's options. */
function escapingNames(startsName: boolean): Guard {
  const escape = (initial: string): string => `%${initial.trim().charCodeAt(0).toString(16)}`;
  // A value before this one may have ended with the question mark.
  return (value) =>
    value.replaceAll(startsName || /^[^/?]*=/.test(value) ? /(?<=^|[?&])\s*[a-z+]/gi : /(?<=[?&])\s*[a-z+]/gi, escape);
}

/** A value in an HTTP address neither leads above the written path, nor cuts off what is written after it, nor makes a login of the host. */
function httpGuard(before: string, after: string): Guard {
  const asParameters = escapingNames(/[?&]$/.test(before));
  const followsHost = AFTER_HTTP_HOST.test(before);
  if (!followsHost && !IN_HTTP_PATH.test(before)) return asParameters;
  const noClimbing = refusing((path) => CLIMBS.test(path), "lead above its path");
  const special = followsHost ? /[?#\\\p{Cc}]|(?<=^[^/]*)@/gu : /[?#\\\p{Cc}]/gu;
  const pathGoesOn = PATH_GOES_ON.test(after);
  return (value) => {
    const queryAt = pathGoesOn || !value.includes("?") ? value.length : value.indexOf("?");
    const path = noClimbing(value.slice(0, queryAt)).replaceAll(special, encodeURIComponent);
    return asParameters(path + value.slice(queryAt));
  };
}

/** In a statement, a value stays text between quotes. Elsewhere it may be only names or numbers, such as a table or `a, b desc`. */
function sqlGuard(before: string, parameter = ":#name"): Guard {
  const what = `change the SQL statement. Bind it as a parameter with ${parameter}`;
  const inQuotes = before.split("'").length % 2 === 0;
  // After a minus sign, a second one would begin a comment.
  if (!inQuotes)
    return refusing((value) => !NAMES_OR_NUMBERS.test(value) || (before.endsWith("-") && value.startsWith("-")), what);
  // Databases differ in what a backslash means there.
  const noBackslash = refusing((value) => value.includes("\\"), what);
  return (value) => noBackslash(value).replaceAll("'", "''");
}

/** A value for a program stays within its argument, and an empty one still is an argument. */
function asOneArgument(value: string): string {
  const plain = value.replaceAll(LITERAL_NEXT, "\uFFFD");
  return plain === "" ? LITERAL_NEXT + LITERAL_NEXT : plain.replaceAll(/[\s"']/g, `${LITERAL_NEXT}$&`);
}

/** What keeps a function's value in the part of the endpoint where it is written. `before` is the endpoint's text up to there, and `after` the text that follows. */
function guardAfter(before: string, after: string): Guard {
  const inValue = IN_VALUE.exec(before);
  if (inValue && !inValue[1] && IN_SQL_OPTION.test(before)) {
    const guard = sqlGuard(inValue[0].slice(inValue[0].lastIndexOf("&") + 1));
    return (value) => encodeURIComponent(guard(value));
  }
  if (inValue) {
    const inOption = inValue[1] ? refusing((value) => /[)}]\s*&/.test(value), "add options") : encodeURIComponent;
    const query = IN_JPA_QUERY.exec(before)?.[1];
    const guard = query === undefined ? String : sqlGuard(query, ":name");
    return (value) => inOption(guard(value));
  }
  if (HTTP.test(before)) return httpGuard(before, after);
  // A statement may hold question marks of its own.
  if (/^\s*sql:/.test(before)) {
    const noOptions = refusing((value) => /\?\s*[\w.]+=/.test(value), "add options");
    const isWholeStatement = /^\s*sql:\s*$/.test(before);
    const guard = sqlGuard(before);
    return isWholeStatement ? noOptions : (value) => guard(noOptions(value));
  }
  return refusing((value) => !before.includes("?") && value.includes("?"), "add options");
}

/**
 * A template for an endpoint, or for a list of them with a `delimiter`. Once a scheme is written, what a message holds can add
 * neither options nor further endpoints.
 */
export function compileUriTemplate(source: string, host: SimpleHost, delimiter?: string): Read<string> {
  let written = "";
  const single = refusing((value) => delimiter !== undefined && value.includes(delimiter), "add an endpoint");
  return joinParts(
    readParts(source, 0, undefined, host)[0].map((part, index, parts): Part => {
      if (typeof part === "string") {
        written = delimiter === undefined ? written + part : (written + part).split(delimiter).at(-1)!;
        return part;
      }
      if (!SCHEME.test(written) && !IN_VALUE.test(written)) return part;
      const next = parts[index + 1];
      const guard = guardAfter(written, typeof next === "string" ? next : "");
      const inOnePiece = IN_EXEC_ARGUMENTS.test(written) ? asOneArgument : String;
      return (x) => single(guard(inOnePiece(toText(part(x)))));
    }),
  );
}
