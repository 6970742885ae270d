// `?wsdl`, and the files that it imports.
import type { TLSSocket } from "node:tls";
import { readQuery, sendReply, wireBody } from "caravanserai/camel-http";
import { HttpRefusal, type HttpCall } from "caravanserai/http-server";
import type { XmlNode } from "caravanserai/xml";
import { linksOf, WSDL } from "caravanserai/xml-binding";
import type { Contract } from "./contract.ts";

/** A name for each document that tells nothing of where it lies. */
function namesOf({ documents }: Contract): Map<string, string> {
  const names = new Map<string, string>();
  const taken = new Set<string>();
  for (const location of documents.keys()) {
    const file = new URL(location).pathname
      .split("/")
      .at(-1)!
      .replaceAll(/[^\w.-]/g, "_");
    const name = taken.has(file) ? `${names.size}-${file}` : file;
    taken.add(name);
    names.set(location, name);
  }
  return names;
}

/** The node in a copy of a tree that stands where this one does in the original. */
function counterpart(node: XmlNode, root: XmlNode, copy: XmlNode): XmlNode | undefined {
  if (node === root) return copy;
  return node.parent && counterpart(node.parent, root, copy)?.children[node.parent.children.indexOf(node)];
}

export function publish(call: HttpCall, contract: Contract | undefined, publishedUrl: string | undefined): void {
  const { request, response, query, path } = call;
  const asked = readQuery(query).find(([name]) => /^(wsdl|xsd)$/i.test(name));
  if (!asked) throw new HttpRefusal(400, "This is a SOAP service. POST an envelope, or add ?wsdl for its contract.");
  if (!contract) throw new HttpRefusal(404, "This endpoint has no WSDL.");
  const names = namesOf(contract);
  const [location] = [...names].find(([, name]) => asked[1] === "" || name === asked[1]) ?? [];
  if (location === undefined) throw new HttpRefusal(404, "The WSDL imports no such file.");
  const protocol = (request.socket as TLSSocket).encrypted ? "https" : "http";
  const address = publishedUrl ?? `${protocol}://${request.headers.host ?? "localhost"}${path}`;
  const root = contract.documents.get(location)!;
  const copy = root.clone();
  if (contract.addressElement) counterpart(contract.addressElement, root, copy)?.setAttribute("location", address);
  for (const { element, attribute, target } of linksOf(copy, location)) {
    const kind = contract.documents.get(target)!.namespace === WSDL ? "wsdl" : "xsd";
    element.setAttribute(attribute, `${address}?${kind}=${names.get(target)}`);
  }
  const headers = {};
  const text = `<?xml version="1.0" encoding="UTF-8"?>\n${copy.toString()}`;
  void sendReply(response, 200, headers, wireBody(text, "text/xml; charset=UTF-8", headers));
}
