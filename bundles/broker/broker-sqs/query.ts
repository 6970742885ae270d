// SQS's older protocol: a form in, XML out. Both are turned into the shapes of the JSON protocol, which the actions know.
import { escapeText } from "caravanserai/xml";
import { fault } from "./faults.ts";
import { FORBIDDEN } from "./messages.ts";

const NAMESPACE = "http://queue.amazonaws.com/doc/2012-11-05/";
const DECLARATION = '<?xml version="1.0" encoding="UTF-8"?>';
/** As in `SendMessageBatchRequestEntry.1.MessageAttribute.1.Value.StringValue`. */
const MOST_PARTS = 8;
const MOST_PARAMETERS = 5000;
const NUMBERS = new Set(["DelaySeconds", "MaxNumberOfMessages", "MaxResults", "VisibilityTimeout", "WaitTimeSeconds"]);
const LISTS = new Set(["AttributeName", "MessageAttributeName", "MessageSystemAttributeName", "TagKey"]);
/** By an entry's name, what its key is called. The map's name is the plural. */
const MAPS = new Map([
  ["Attribute", "Name"],
  ["MessageAttribute", "Name"],
  ["MessageSystemAttribute", "Name"],
  ["Tag", "Key"],
]);
/** By a list's name in an answer, that of each item. */
const ITEMS = new Map([
  ["QueueUrls", "QueueUrl"],
  ["queueUrls", "QueueUrl"],
  ["Messages", "Message"],
  ["Failed", "BatchResultErrorEntry"],
]);
/** No body or attribute has these, but an error may quote a request. */
const UNWRITABLE = new RegExp(FORBIDDEN, "gu");

/** The parameters, nested by the dots in their names. */
type Tree = Map<string, Tree | string>;

function decode(written: string): string {
  try {
    return decodeURIComponent(written.replaceAll("+", " "));
  } catch {
    throw fault("InvalidParameterValue", "The request is not percent-encoded UTF-8.");
  }
}

function treeOf(form: string): Tree {
  const root: Tree = new Map();
  const pairs = form.split("&", MOST_PARAMETERS + 1).filter(Boolean);
  if (pairs.length > MOST_PARAMETERS)
    throw fault("InvalidParameterValue", `A request may have ${MOST_PARAMETERS} parameters.`);
  for (const pair of pairs) {
    const [written] = pair.split("=", 1) as [string];
    const name = decode(written);
    const parts = name.split(".", MOST_PARTS);
    const last = parts.pop()!;
    let tree: Tree | string = root;
    for (const part of parts) {
      if (typeof tree === "string") break;
      if (!tree.has(part)) tree.set(part, new Map());
      tree = tree.get(part)!;
    }
    if (typeof tree === "string" || tree.has(last))
      throw fault("InvalidParameterValue", `The parameter ${name.slice(0, 200)} is given twice.`);
    tree.set(last, decode(pair.slice(written.length + 1)));
  }
  return root;
}

/** The items of `Name.1`, `Name.2` and so on. A lone one may lack its number. */
function itemsOf(node: Tree | string): (Tree | string)[] {
  if (typeof node === "string" || ![...node.keys()].every((key) => /^\d+$/.test(key))) return [node];
  return [...node].toSorted(([one], [other]) => Number(one) - Number(other)).map(([, item]) => item);
}

function mapOf(name: string, node: Tree | string): Record<string, unknown> {
  const keyName = MAPS.get(name)!;
  const entries = itemsOf(node).map((item) => {
    const key = typeof item === "string" ? undefined : item.get(keyName);
    if (typeof key !== "string") throw fault("MissingParameter", `Each ${name} needs a ${keyName}.`);
    return [key, valueOf((item as Tree).get("Value") ?? "")];
  });
  return Object.fromEntries(entries) as Record<string, unknown>;
}

function fieldOf(name: string, node: Tree | string): [name: string, value: unknown] {
  if (LISTS.has(name)) return [`${name}s`, itemsOf(node)];
  if (MAPS.has(name)) return [`${name}s`, mapOf(name, node)];
  if (name.endsWith("BatchRequestEntry")) return ["Entries", itemsOf(node).map(valueOf)];
  return [name, NUMBERS.has(name) && typeof node === "string" && /^-?\d+$/.test(node) ? Number(node) : valueOf(node)];
}

function valueOf(node: Tree | string): unknown {
  return typeof node === "string" ? node : Object.fromEntries([...node].map(([name, child]) => fieldOf(name, child)));
}

/** A request that names no queue is for the one in its path. */
export function readQuery(form: string, path: string): { action: string; fields: object } {
  const { Action, ...fields } = valueOf(treeOf(form)) as Record<string, unknown>;
  if (typeof Action !== "string")
    throw fault("InvalidAction", "The request has neither the parameter Action nor the header X-Amz-Target.");
  // CreateQueue alone writes its tags in lower case.
  return { action: Action, fields: { QueueUrl: path === "/" ? undefined : path, tags: fields.Tags, ...fields } };
}

function element(name: string, value: unknown, action: string): string {
  if (value === undefined) return "";
  const entryName = name.slice(0, -1);
  if (MAPS.has(entryName)) {
    const entries = Object.entries(value as object).map(([key, Value]) => ({ [MAPS.get(entryName)!]: key, Value }));
    return entries.map((entry) => element(entryName, entry, action)).join("");
  }
  if (Array.isArray(value))
    return value.map((item) => element(ITEMS.get(name) ?? `${action}ResultEntry`, item, action)).join("");
  const content =
    typeof value === "object"
      ? Object.entries(value!).map(([field, inner]) => element(field, inner, action))
      : [escapeText(String(value as string | number | boolean).replaceAll(UNWRITABLE, "\ufffd"))];
  return `<${name}>${content.join("")}</${name}>`;
}

export function resultXml(action: string, result: object, RequestId: string): string {
  const content = element(`${action}Result`, result, action) + element("ResponseMetadata", { RequestId }, action);
  return `${DECLARATION}<${action}Response xmlns="${NAMESPACE}">${content}</${action}Response>`;
}

export function errorXml(Type: string, Code: string, Message: string, requestId: string): string {
  const content = element("Error", { Type, Code, Message }, "") + element("RequestId", requestId, "");
  return `${DECLARATION}<ErrorResponse xmlns="${NAMESPACE}">${content}</ErrorResponse>`;
}
