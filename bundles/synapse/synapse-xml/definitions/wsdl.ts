import type { BundleContext } from "caravanserai";
import type { XmlElement } from "caravanserai/internal";
import { charsetOf, clientFor, originOf, sendReply, wireBody } from "caravanserai/camel-http";
import { HttpRefusal, MAX_BODY, type HttpCall } from "caravanserai/http-server";
import { decodeText, toBytes } from "caravanserai/values";
import { parseDocument, type XmlNode } from "caravanserai/xml";
import type { HttpSource } from "../flow/http-source.ts";
import { inlineXml } from "../message/inline.ts";
import { protocolOf } from "../message/properties.ts";
import { readDocument } from "../read/documents.ts";
import { attributesOf, invalid, significantChildren } from "../read/elements.ts";
import type { Reading } from "../read/reading.ts";
import { optionalText } from "../read/values.ts";

const FETCH_TIMEOUT_MS = 10_000;

/** Points every port at the proxy, so that clients do not go past it. */
function relocate(node: XmlNode, address: string): void {
  if (node.name === "address" && node.attribute("location") !== undefined) node.setAttribute("location", address);
  for (const child of node.elements) relocate(child, address);
}

export function publish({ request, response, path, rest }: HttpCall, wsdl: string | undefined): void {
  if (wsdl === undefined) throw new HttpRefusal(404, "This proxy publishes no WSDL.");
  const document = parseDocument(wsdl);
  const host = request.headers.host ?? "localhost";
  relocate(document, `${protocolOf(request)}://${host}${path.slice(0, path.length - rest.length)}`);
  const headers = {};
  void sendReply(
    response,
    200,
    headers,
    wireBody(`<?xml version="1.0" encoding="UTF-8"?>\n${document.toString()}`, "text/xml; charset=UTF-8", headers),
  );
}

/** Undefined if the server does not give it. */
export async function fetchWsdl(ctx: BundleContext, url: URL): Promise<string | undefined> {
  const client = clientFor(ctx, {
    connectTimeout: FETCH_TIMEOUT_MS,
    responseTimeout: FETCH_TIMEOUT_MS,
    maxResponseSize: MAX_BODY,
  });
  const reply = await client
    .send({ origin: originOf(url), method: "GET", path: url.pathname + url.search, headers: {}, body: undefined })
    .catch(() => undefined);
  if (reply?.status !== 200 || !reply.body) return undefined;
  return decodeText(toBytes(reply.body), charsetOf(reply.headers["content-type"]), url.pathname);
}

/** A back end's own WSDL is fetched when it is asked for, so that the proxy starts while the back end is down. */
function remote(url: URL): HttpSource["wsdl"] {
  return ({ ctx }) =>
    async (call) => {
      const wsdl = await fetchWsdl(ctx, url);
      if (wsdl === undefined) throw new HttpRefusal(502, "The back end has not given its WSDL.");
      publish(call, wsdl);
    };
}

export function readWsdl(element: XmlElement, reading: Reading): HttpSource["wsdl"] {
  const { uri, key } = attributesOf(element, { uri: optionalText, key: optionalText });
  if (uri !== undefined && /^https?:/i.test(uri) && URL.canParse(uri)) return remote(new URL(uri));
  if (key !== undefined) {
    const read = reading.resource(key, element);
    return () => (call) => publish(call, read().text);
  }
  const path = uri === undefined ? undefined : reading.findFile(uri);
  const inline =
    uri === undefined ? inlineXml({ ...element, children: significantChildren(element).slice(0, 1) })[0] : undefined;
  const text = path === undefined ? inline?.toString() : readDocument(path);
  if (uri === undefined && text === undefined)
    throw invalid(element, '<publishWSDL> needs "uri", "key" or the WSDL inside it.');
  if (text === undefined)
    reading.warn(
      element,
      `The WSDL ${uri} is missing, so ?wsdl answers 404.`,
      "REFERENCE_MISSING",
      "Put it in the bundle's folder, or below the home.",
    );
  else parseDocument(text, uri);
  return () => (call) => publish(call, text);
}
