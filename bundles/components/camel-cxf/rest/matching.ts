// Which operation a request is for, and the values of its parameters.
import { decodeField, FORM, readForm, readQuery, Source, unescaped, type Field } from "caravanserai/camel-http";
import { essence, firstFitting } from "caravanserai/camel-jetty";
import { HttpRefusal, type HttpCall } from "caravanserai/http-server";
import type { Exchange } from "caravanserai/routes";
import { parserOf } from "caravanserai/xml-binding";
import type { RestOperation, ValueParameter } from "./resources.ts";

export interface Match {
  readonly operation: RestOperation;
  /** Decoded. */
  readonly variables: ReadonlyMap<string, string>;
  /** What the caller takes, the best first. */
  readonly accepted: string;
}

const decode = (encoded: string): string =>
  encoded.includes("%") ? decodeField(unescaped(encoded), "UTF-8", "The path") : encoded;

/** An Accept header in the order of its weights, without what it refuses. */
function byWeight(accept: string | undefined): string {
  if (!accept?.includes("q=")) return accept || "*/*";
  const weighed = accept.split(",").map((item) => ({ item, weight: Number(/;\s*q=([\d.]+)/.exec(item)?.[1] ?? 1) }));
  return weighed
    .filter(({ weight }) => weight > 0)
    .toSorted((a, b) => b.weight - a.weight)
    .map(({ item }) => item)
    .join();
}

/** Gives the methods that the path has where it lacks the request's. `accept` stands in for the request's header. */
export function matchOperation(
  operations: readonly RestOperation[],
  path: string,
  call: HttpCall,
  accept: string | undefined,
): Match | string[] {
  const { method = "GET", headers } = call.request;
  const bare = path.includes(";") ? path.replaceAll(/;[^/]*/g, "") : path;
  const atPath = operations.filter(({ template }) => template.match(bare));
  if (atPath.length === 0) throw new HttpRefusal(404, "Not Found");
  const wanted = method === "HEAD" && !atPath.some((operation) => operation.method === method) ? "GET" : method;
  const ofMethod = atPath.filter((operation) => operation.method === wanted);
  if (ofMethod.length === 0) return [...new Set(atPath.map((operation) => operation.method))];
  const contentType = call.body && headers["content-type"];
  const consuming = ofMethod.filter(
    ({ consumes }) => !contentType || consumes.length === 0 || firstFitting(consumes, essence(contentType)),
  );
  if (consuming.length === 0)
    throw new HttpRefusal(
      415,
      `The content type must be ${ofMethod.flatMap(({ consumes }) => consumes).join(" or ")}.`,
    );
  const accepted = byWeight(accept);
  const best = consuming.filter(({ template }) => template.text === consuming[0]!.template.text);
  const producing = (among: readonly RestOperation[], types: string): RestOperation | undefined =>
    among.find(({ produces }) => produces.length === 0 || firstFitting(produces, types));
  const operation =
    accepted
      .split(",")
      .map((type) => producing(best, type))
      .find(Boolean) ?? producing(consuming, accepted);
  if (!operation)
    throw new HttpRefusal(406, `The reply can be ${consuming.flatMap(({ produces }) => produces).join(" or ")}.`);
  const variables = new Map([...operation.template.match(bare)!].map(([name, value]) => [name, decode(value)]));
  return { operation, variables, accepted };
}

function pairsIn(text: string | undefined, separator: string): Field[] {
  return (text?.split(separator) ?? []).map((pair): Field => {
    const [name = "", value = ""] = pair.trim().split(/=(.*)/s);
    return [name, value];
  });
}

function textsOf(
  { place, name }: ValueParameter,
  { variables }: Match,
  call: HttpCall,
  x: Exchange,
): readonly string[] {
  const { headers } = call.request;
  const among = (fields: readonly Field[]): string[] =>
    fields.filter(([key]) => key === name).map(([, value]) => value);
  const type = headers["content-type"] ?? "";
  switch (place) {
    case "path":
      return [variables.get(name)!];
    case "query":
      return among(readQuery(call.query));
    case "header":
      return [headers[name.toLowerCase()] ?? []].flat();
    case "cookie":
      return among(pairsIn(headers.cookie, ";")).map((value) => value.replace(/^"(.*)"$/, "$1"));
    case "matrix":
      return among(call.path.split("/").flatMap((segment) => pairsIn(segment, ";").slice(1))).map(decode);
    case "form":
      if (FORM.test(type)) return call.body ? among(readForm(call.body, type)) : [];
      // The fields of a multipart form are headers already.
      return x.headers.sourceOf(name) === Source.parameter ? [x.headers.get(name) as string | string[]].flat() : [];
  }
}

export function valueOf(parameter: ValueParameter, match: Match, call: HttpCall, x: Exchange): unknown {
  const { place, name, type, many, fallback } = parameter;
  const given = textsOf(parameter, match, call, x);
  const values = (given.length === 0 && fallback !== undefined ? [fallback] : given).map((text) => {
    const value = parserOf(type)(type.base === "boolean" ? text.toLowerCase() : text);
    if (value !== undefined || text === "") return value ?? null;
    // JAX-RS takes an address with such a value to name nothing.
    const status = place === "path" || place === "query" || place === "matrix" ? 404 : 400;
    throw new HttpRefusal(status, `The ${place} parameter "${name}" must be of the type ${type.base}.`);
  });
  return many ? values : (values[0] ?? null);
}
