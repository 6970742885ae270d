import { encodeOption } from "caravanserai/camel-core";

const protect = (value: string): string => (/^RAW[({]/.test(value) ? value : encodeOption(value));

export function withParameters(uri: string, parameters: readonly (readonly [name: string, value: string])[]): string {
  if (parameters.length === 0) return uri;
  return `${uri}${uri.includes("?") ? "&" : "?"}${parameters.map(([name, value]) => `${name}=${protect(value)}`).join("&")}`;
}
