// How `aggregate` makes one message of several.
import { stringifyJson } from "caravanserai/json";
import type { Exchange } from "caravanserai/routes";
import { bodyOf } from "caravanserai/soap";
import { appendAll, removeAll, XmlNode } from "caravanserai/xml";
import { changeEnvelope, formatOf, setBody } from "../message/envelope.ts";
import { nodesOf, type SynapseExpression } from "../message/expressions.ts";
import { copyOf, isObject } from "../message/json-xml.ts";
import { axis2 } from "../message/state.ts";

export interface Merging {
  readonly selection: SynapseExpression;
  /** It holds the element that is put around the result. */
  readonly enclosingProperty: string | undefined;
  /** JSON objects become one object, not a list. */
  readonly intoObject: boolean;
}

/** Where both have a member, objects are merged in turn, and other values are gathered in a list. */
function mergeObjects(first: Record<string, unknown>, second: unknown): Record<string, unknown> {
  if (!isObject(second)) throw new Error('With aggregateElementType="child", each message must give a JSON object.');
  const members = new Map(Object.entries(first));
  for (const [name, value] of Object.entries(second)) {
    const present = members.get(name);
    if (!members.has(name)) members.set(name, value);
    else
      members.set(name, isObject(present) && isObject(value) ? mergeObjects(present, value) : [present, value].flat());
  }
  return Object.fromEntries(members);
}

/** Makes what is selected of each member the body of `x`. */
export function merge(x: Exchange, members: readonly Exchange[], merging: Merging): void {
  const { selection, enclosingProperty, intoObject } = merging;
  const [enclosing] = enclosingProperty === undefined ? [] : nodesOf([x.properties.get(enclosingProperty)]);
  if (enclosingProperty !== undefined && !enclosing)
    throw new Error(`The property ${enclosingProperty} holds no element to enclose the aggregate.`);
  if (selection.jsonPath !== undefined) {
    const values = members.map((member) => selection.select(member) ?? null);
    const merged = intoObject ? values.reduce(mergeObjects, {}) : values;
    return setBody(x, stringifyJson(enclosing ? { [enclosing.name]: merged } : merged), "json");
  }
  const pieces = members.flatMap((member) => nodesOf(selection.select(member)).map((node) => copyOf(node)));
  // JSON that is put into an element still leaves as JSON.
  if (enclosing && formatOf(x) === "json" && axis2.get(x, "messageType") === undefined)
    axis2.set(x, "messageType", "application/json");
  changeEnvelope(x, (envelope) => {
    const body = bodyOf(envelope);
    if (enclosing) {
      body.replaceChildren(appendAll(enclosing.clone(), pieces));
      return;
    }
    const own = nodesOf(selection.select(x, envelope));
    const parent = own[0]?.parent ?? body.replaceChildren();
    removeAll(own);
    const isJson = pieces[0]?.name === "jsonObject";
    if (isJson) for (const piece of pieces) piece.name = "jsonElement";
    appendAll(parent, isJson ? [appendAll(XmlNode.element("jsonArray"), pieces)] : pieces);
  });
}
