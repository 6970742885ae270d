// The path and the headers that an operation of WSO2's HTTP connector sends.
import type { XmlElement } from "caravanserai/internal";
import { CLIMBS, encodeLoosely } from "caravanserai/camel-http";
import type { Exchange } from "caravanserai/routes";
import { validationError } from "caravanserai/values";
import { isHttpAddress } from "../endpoints/address.ts";
import { compileExpression } from "../message/expressions.ts";
import { isObject } from "../message/json-xml.ts";
import { INLINE_EXPRESSION } from "../message/shorthand.ts";
import { invalid, textIn, unsupported } from "../read/elements.ts";
import { withoutBraces } from "./connection.ts";

type Text = (x: Exchange) => string;

/** Stands for an expression while the list of headers is parsed, since an expression may hold quotes. */
const MARK = /\uE000(\d+)\uE001/;

export function templateIn(element: XmlElement): string {
  const written = withoutBraces(textIn(element));
  if (/^\{\s*[^\s"}][^]*\}$/.test(written))
    throw unsupported(element, "Write it as ${…}.", `An expression in plain braces in <${element.name}>`);
  return written;
}

function textOfExpression(written: string, element: XmlElement): Text {
  const { value } = compileExpression(written, element);
  return (x) => String(value(x));
}

/** A value at the start may be a whole path with its query. Any other adds no query and no parameter. */
export function compilePath(element: XmlElement | undefined): Text {
  if (!element) return () => "";
  const pieces = templateIn(element).split(INLINE_EXPRESSION);
  const parts = pieces.map((piece, position): Text => {
    if (position % 2 === 0) return () => piece;
    const value = textOfExpression(piece, element);
    if (position === 1 && pieces[0] === "") return value;
    return (x) => value(x).replaceAll(/[?&+]/g, encodeURIComponent);
  });
  return (x) => {
    const filled = parts.map((part) => part(x)).join("");
    const path = encodeLoosely(filled.trim()).replaceAll("#", "%23");
    if (CLIMBS.test(path.split("?")[0]!)) throw validationError("<relativePath> would leave the connection's path.");
    return path;
  };
}

/** Takes a path that is a whole address apart, for a connection without `baseUrl`. No message may choose the host. */
export function splitAddress(path: XmlElement | undefined, operation: XmlElement): [baseUrl: string, rest: XmlElement] {
  const [, origin = "", rest = ""] = /^(https?:\/\/[^/?{}]+)([/?][^]*)?$/i.exec(path ? templateIn(path) : "") ?? [];
  if (!path || !isHttpAddress(origin)) {
    const message = "The connection has no <baseUrl>, and <relativePath> does not start with a host.";
    throw invalid(path ?? operation, message, "Add <baseUrl>http://host:port</baseUrl> to <http.init>.");
  }
  return [origin, { ...path, text: rest }];
}

export function joined(baseUrl: string, path: string): string {
  if (path === "" || path.startsWith("?")) return baseUrl + path;
  return `${baseUrl.replace(/\/$/, "")}/${path.replace(/^\//, "")}`;
}

function pairsIn(json: string, element: XmlElement): [name: string, value: string][] {
  const misfit = invalid(element, "<headers> is no list of headers.", 'Write it as [["Name", "value"]].');
  let list: unknown;
  try {
    // The editor leaves a comma behind the last header.
    list = JSON.parse(json.replace(/,\s*\]$/, "]"));
  } catch {
    throw misfit;
  }
  if (!Array.isArray(list)) throw misfit;
  const pairs = list.flatMap((item: unknown) => (isObject(item) ? Object.entries(item) : [item]));
  return pairs.map((pair) => {
    if (!Array.isArray(pair) || pair.length !== 2 || MARK.test(String(pair[0]))) throw misfit;
    return [String(pair[0]).trim(), String(pair[1])];
  });
}

export function compileHeaders(element: XmlElement | undefined): (x: Exchange) => [name: string, value: string][] {
  if (!element) return () => [];
  const pieces = templateIn(element).split(INLINE_EXPRESSION);
  const marked = pieces.map((piece, position) => (position % 2 === 0 ? piece : `\uE000${position}\uE001`)).join("");
  const partOf = (piece: string, position: number): Text =>
    position % 2 === 0 ? () => piece : textOfExpression(pieces[Number(piece)]!, element);
  const headers = pairsIn(marked, element)
    .filter(([name]) => name !== "")
    .map(([name, value]) => ({ name, parts: value.split(MARK).map(partOf) }));
  return (x) =>
    headers.map(({ name, parts }) => [
      name,
      parts
        .map((part) => part(x))
        .join("")
        .trim(),
    ]);
}
