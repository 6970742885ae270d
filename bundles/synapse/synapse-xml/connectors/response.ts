// What becomes of the message around an operation that calls a back end.
import { stringifyJson } from "caravanserai/json";
import type { Exchange } from "caravanserai/routes";
import { toText } from "caravanserai/values";
import { payloadOf } from "../mediators/call-ends.ts";
import { copyHeaders } from "../message/copying.ts";
import { Fragment, readJson } from "../message/fragment.ts";
import { axis2, BACK_END_STATUS, REWRITTEN } from "../message/state.ts";

function describeReply(x: Exchange, withPayload: boolean): Fragment {
  const content = withPayload ? payloadOf(x) : undefined;
  const payload = content instanceof Fragment ? readJson(content.text) : toText(content);
  const headers = Object.fromEntries([...x.headers.keys()].map((name) => [name, toText(x.headers.get(name))]));
  const attributes = { statusCode: BACK_END_STATUS.get(x) };
  return new Fragment("json", stringifyJson({ ...(withPayload && { payload }), headers, attributes }));
}

export function restoreMessage(x: Exchange, before: Exchange): void {
  x.body = before.body;
  copyHeaders(x, before);
  REWRITTEN.set(x, REWRITTEN.get(before));
  for (const name of ["messageType", "ContentType", "NO_ENTITY_BODY"]) axis2.set(x, name, axis2.get(before, name));
}

/** `responseVariable` gets the reply. The message is again what it was `before`, unless the reply `overwrites` it. */
export function keepReply(x: Exchange, before: Exchange, variable: string, overwrites: boolean): void {
  x.variables.set(variable, describeReply(x, !overwrites));
  if (!overwrites) restoreMessage(x, before);
}
