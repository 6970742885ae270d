import type { TLSSocket } from "node:tls";
import { callerSource, FORM, INTERNAL_NAME, Source, takeBody, takeHeaders } from "caravanserai/camel-http";
import { HttpRefusal, type HttpCall } from "caravanserai/http-server";
import type { Exchange, Headers } from "caravanserai/routes";
import type { Identity } from "./auth.ts";

const MAX_PARAMETERS = 1000;
const MULTIPART = /^multipart\/form-data/i;
/** curl calls whatever it posts a form. */
const DOCUMENT = /^\s*[<{[]/;

export interface Attachment {
  readonly field: string;
  readonly fileName: string;
  readonly contentType: string;
  readonly body: Buffer;
}

/** A repeated parameter becomes a list. None replaces a request header, which a gateway in front may have vouched for. */
function takeParameter(headers: Headers, name: string, value: string): void {
  if (INTERNAL_NAME.test(name) || name.toLowerCase() === "content-type") return;
  const earlier = headers.get(name);
  if (earlier === undefined) headers.setFrom(Source.parameter, name, value);
  else if (headers.sourceOf(name) === Source.parameter)
    headers.setFrom(Source.parameter, name, [earlier, value].flat());
  else if (name.toLowerCase() === "host") headers.setFrom(Source.parameter, name, value);
}

function tooManyParameters(): HttpRefusal {
  return new HttpRefusal(400, `The request has more than ${MAX_PARAMETERS} parameters.`);
}

function takeParameters(headers: Headers, encoded: string): void {
  if (encoded.length > MAX_PARAMETERS && encoded.split("&", MAX_PARAMETERS + 1).length > MAX_PARAMETERS)
    throw tooManyParameters();
  new URLSearchParams(encoded).forEach((value, name) => takeParameter(headers, name, value));
}

async function takeMultipart(x: Exchange, body: Buffer, contentType: string): Promise<void> {
  const form = await new Response(body, { headers: { "Content-Type": contentType } }).formData().catch(() => {
    throw new HttpRefusal(400, "The multipart body is malformed.");
  });
  const fields = [...form];
  if (fields.length > MAX_PARAMETERS) throw tooManyParameters();
  const attachments: Attachment[] = [];
  for (const [field, value] of fields) {
    if (typeof value === "string") takeParameter(x.headers, field, value);
    else
      attachments.push({
        field,
        fileName: value.name.split(/[/\\]/).at(-1)!,
        contentType: value.type,
        body: Buffer.from(await value.arrayBuffer()),
      });
  }
  x.properties.set("CamelAttachments", attachments);
}

/** Makes the request the exchange's message. `path` is what CamelHttpPath gets. Returns a promise only for a multipart form. */
export function takeRequest(
  x: Exchange,
  call: HttpCall,
  path: string,
  identity: Identity | undefined,
): Promise<void> | undefined {
  const { request, query, params, body } = call;
  const { headers } = x;
  const contentType = request.headers["content-type"];
  x.pattern = "InOut";
  takeBody(x, body, contentType);
  takeHeaders(request, headers, callerSource);
  if (query !== "") {
    takeParameters(headers, query);
    headers.setFrom(Source.caller, "CamelHttpQuery", query);
  }
  if (body && contentType && FORM.test(contentType) && !DOCUMENT.test(body.toString("latin1", 0, 64)))
    takeParameters(headers, body.toString());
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
    headers.delete(identity.header);
    if (identity.user !== undefined) headers.set("CamelHttpUser", identity.user);
    if (identity.claims) x.properties.set("CamelJwtClaims", identity.claims);
  }
  return body && contentType && MULTIPART.test(contentType) ? takeMultipart(x, body, contentType) : undefined;
}
