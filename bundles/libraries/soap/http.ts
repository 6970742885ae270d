// How each version of SOAP travels over HTTP.
import type { SoapVersion } from "./envelope.ts";

const CONTENT_TYPES = {
  soap11: "text/xml; charset=UTF-8",
  soap12: "application/soap+xml; charset=UTF-8",
} as const;
const ACTION_PARAMETER = /;\s*action="?([^";]*)/i;

/** SOAP 1.2 carries the action in the content type. */
export function soapContentType(version: SoapVersion, action?: string): string {
  return version === "soap12" && action ? `${CONTENT_TYPES.soap12}; action="${action}"` : CONTENT_TYPES[version];
}

/** The headers that give a request's version and action. */
export function soapRequestHeaders(version: SoapVersion, action: string | undefined): Record<string, string> {
  const type = { "Content-Type": soapContentType(version, action) };
  return version === "soap11" ? { ...type, SOAPAction: `"${action ?? ""}"` } : type;
}

/** The action of a request of either version, from its Content-Type and SOAPAction headers. */
export function soapActionOf(contentType: string | undefined, soapAction: string | undefined): string | undefined {
  return ACTION_PARAMETER.exec(contentType ?? "")?.[1] ?? soapAction?.replaceAll('"', "");
}
