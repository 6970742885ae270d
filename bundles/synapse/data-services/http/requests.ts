// Which operation or resource an HTTP request asks for, and with what.
import { contentTypeOf, readForm } from "caravanserai/camel-http";
import { HttpRefusal } from "caravanserai/http-server";
import type { Exchange } from "caravanserai/routes";
import { bodyOf, isSoap } from "caravanserai/soap";
import { actionOf, CALL, envelopeOf, formatOf, jsonOf, queryOf, readingMessage } from "caravanserai/synapse-xml";
import { REQUEST_BOX, type Service } from "../model.ts";
import { incompatible } from "../run/faults.ts";
import { inputOfXml, inputsOfJson, type Input } from "../run/input.ts";

type Fields = Iterable<readonly [name: string, value: string]>;

const NOTHING: Input = { name: "", text: null, children: [] };

const inputsOf = (fields: Fields): Input[] => Array.from(fields, ([name, text]) => ({ name, text, children: [] }));

/** JSON has its parameters inside one member that names the request, or at its top. */
function jsonInput(x: Exchange): Input {
  const [whole = NOTHING, second] = inputsOfJson("", jsonOf(x));
  if (second) throw incompatible("The request must be one JSON object.");
  const [first, sibling] = whole.children;
  return first && !sibling && first.isObject ? first : whole;
}

function bodyInput(x: Exchange): Input {
  const format = formatOf(x);
  if (format === "none") return NOTHING;
  if (format === "json") return jsonInput(x);
  if (format === "form")
    return { ...NOTHING, children: inputsOf(readingMessage(() => readForm(x.bytes(), contentTypeOf(x.headers)!))) };
  if (format === "text" || format === "binary") throw new HttpRefusal(415, "Send XML, JSON or a form.");
  const [payload] = bodyOf(envelopeOf(x)).elements;
  return payload ? inputOfXml(payload) : NOTHING;
}

/** The path wins over the body, and the body over the query. */
function merged(name: string, x: Exchange, body: Input, path: Fields, takesQuery: boolean): Input {
  const children = inputsOf(path);
  for (const others of [body.children, takesQuery ? inputsOf(queryOf(x)) : []]) {
    const taken = new Set(children.map((child) => child.name.toLowerCase()));
    for (const other of others) if (!taken.has(other.name.toLowerCase())) children.push(other);
  }
  return { name, text: null, children };
}

export function inputOf(x: Exchange, { requests, resources, takesBoxes }: Service): Input {
  const { request, response, rest } = CALL.get(x)!;
  const exists = (name: string): boolean => requests.has(name) || (takesBoxes && name === REQUEST_BOX);
  const inPath = rest.replaceAll(/^\/|\/$/g, "");
  if (isSoap(formatOf(x)) && request.method === "POST") {
    const body = bodyInput(x);
    const action = actionOf(x)?.replace(/^urn:/, "") ?? "";
    return { ...body, name: [action, inPath].find(exists) ?? body.name };
  }
  const allowed = new Set<string>();
  for (const { method, match, request: served } of resources) {
    const variables = match(x);
    if (variables) allowed.add(method);
    if (variables && method === request.method)
      return merged(served.name, x, bodyInput(x), variables, served.batchOf === undefined);
  }
  const operation = requests.get(inPath);
  if (exists(inPath) || inPath === "") allowed.add("POST");
  // A link must not change data.
  if (operation && !operation.query.writes) allowed.add("GET");
  if (allowed.size === 0) throw new HttpRefusal(404, "Not Found");
  if (!allowed.has(request.method!)) {
    response.setHeader("Allow", [...allowed].join(", "));
    throw new HttpRefusal(405, "Method Not Allowed");
  }
  const body = bodyInput(x);
  return merged(inPath || body.name, x, body, [], operation !== undefined && operation.batchOf === undefined);
}
