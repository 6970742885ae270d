import type { TLSSocket } from "node:tls";
import {
  callerSource,
  FORM,
  INTERNAL_NAME,
  readForm,
  readMultipart,
  readQuery,
  Source,
  takeBody,
  takeHeaders,
  type Field,
} from "caravanserai/camel-http";
import type { HttpCall } from "caravanserai/http-server";
import type { Exchange, Headers } from "caravanserai/routes";
import type { Identity } from "./auth.ts";

export const MULTIPART = /^multipart\/form-data/i;

/** A repeated parameter becomes a list. None replaces a request header, which a gateway in front may have vouched for. */
function takeParameter(headers: Headers, name: string, value: string): void {
  if (INTERNAL_NAME.test(name) || name.toLowerCase() === "content-type") return;
  const earlier = headers.get(name);
  if (earlier === undefined) headers.setFrom(Source.parameter, name, value);
  else if (headers.sourceOf(name) === Source.parameter)
    headers.setFrom(Source.parameter, name, [earlier, value].flat());
  else if (name.toLowerCase() === "host") headers.setFrom(Source.parameter, name, value);
}

function takeFields(headers: Headers, fields: readonly Field[]): void {
  for (const [name, value] of fields) takeParameter(headers, name, value);
}

function dropParameters(headers: Headers, query: string, names: readonly string[]): void {
  const kept = query.split("&").filter((pair) => !readQuery(pair).some(([name]) => names.includes(name)));
  for (const name of names) headers.delete(name);
  if (kept.length === 0) headers.delete("CamelHttpQuery");
  else headers.setFrom(Source.caller, "CamelHttpQuery", kept.join("&"));
}

function takeMultipart(x: Exchange, body: Buffer, contentType: string): void {
  const { fields, attachments } = readMultipart(body, contentType);
  takeFields(x.headers, fields);
  x.properties.set("CamelAttachments", attachments);
}

/** Makes the request the exchange's message. `path` is what CamelHttpPath gets. */
export function takeRequest(x: Exchange, call: HttpCall, path: string, identity: Identity | undefined): void {
  const { request, query, params, body } = call;
  const { headers } = x;
  const contentType = request.headers["content-type"];
  x.pattern = "InOut";
  takeBody(x, body, contentType);
  takeHeaders(request, headers, callerSource);
  if (query !== "") {
    takeFields(headers, readQuery(query));
    headers.setFrom(Source.caller, "CamelHttpQuery", query);
  }
  if (body && contentType && FORM.test(contentType)) takeFields(headers, readForm(body, contentType));
  for (const name in params) headers.setFrom(Source.path, name, params[name]);
  headers.setFrom(Source.caller, "CamelHttpMethod", request.method);
  headers.setFrom(Source.caller, "CamelHttpUri", call.path);
  headers.setFrom(
    Source.caller,
    "CamelHttpUrl",
    `${(request.socket as TLSSocket).encrypted ? "https" : "http"}://${request.headers.host}${call.path}`,
  );
  headers.setFrom(Source.caller, "CamelHttpPath", path);
  if (identity) {
    for (const name of identity.headers) headers.delete(name);
    if (identity.parameters?.length) dropParameters(headers, query, identity.parameters);
    if (identity.user !== undefined) headers.set("CamelHttpUser", identity.user);
    if (identity.claims) x.properties.set("CamelJwtClaims", identity.claims);
  }
  if (body && contentType && MULTIPART.test(contentType)) takeMultipart(x, body, contentType);
}
