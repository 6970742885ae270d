// The address and the format that a WSDL gives to one of its ports.
import { Unmet } from "caravanserai";
import { didYouMean, parseXml, type XmlElement } from "caravanserai/internal";
import { readDocument } from "../read/documents.ts";
import { invalid, takeWhole } from "../read/elements.ts";
import type { Reading } from "../read/reading.ts";

const FORMATS = new Map<string, Port["format"]>([
  ["http://schemas.xmlsoap.org/wsdl/soap/", "soap11"],
  ["http://schemas.xmlsoap.org/wsdl/soap12/", "soap12"],
]);

export interface Port {
  readonly address: string;
  readonly format: "soap11" | "soap12" | "rest" | "get";
}

const valueOf = (element: XmlElement | undefined, name: string): string => element?.attributes.get(name)?.value ?? "";

export function definitionsOf(element: XmlElement, uri: string | undefined, reading: Reading): XmlElement {
  const inline = element.children.find(({ name }) => name === "definitions");
  if (inline) return takeWhole(inline);
  if (uri === undefined) throw invalid(element, '<wsdl> needs "uri", or the WSDL inside it.');
  const path = reading.findFile(uri);
  if (path !== undefined) return parseXml(readDocument(path), path);
  const hint = "Put it in the bundle's folder, or below the home.";
  throw new Unmet("REFERENCE_MISSING", { at: element.at, message: `The WSDL ${uri} is missing.`, hint });
}

export function portIn(
  definitions: XmlElement,
  written: { readonly service: string; readonly port: string },
  element: XmlElement,
): Port {
  function named(parent: XmlElement, kind: string, name: string): XmlElement {
    const candidates = parent.children.filter((child) => child.name === kind);
    const names = candidates.map((child) => valueOf(child, "name"));
    const found = candidates[names.indexOf(name)];
    if (!found) throw invalid(element, `The WSDL has no ${kind} "${name}".`, didYouMean(name, names));
    return found;
  }

  const port = named(named(definitions, "service", written.service), "port", written.port);
  const location = port.children.find(({ name }) => name === "address");
  if (!location) throw invalid(element, `The port ${written.port} has no address.`);
  const address = valueOf(location, "location");
  const format = FORMATS.get(location.namespace);
  if (format) return { address, format };
  const binding = named(definitions, "binding", valueOf(port, "binding").split(":").at(-1)!);
  const isGet = binding.children.some((child) => valueOf(child, "verb").toUpperCase() === "GET");
  return { address, format: isGet ? "get" : "rest" };
}
