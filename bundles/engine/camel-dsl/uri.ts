/** Keeps a value whole inside a URI's options. */
function protect(value: string): string {
  if (!/[&+%]/.test(value) || /^RAW[({]/.test(value)) return value;
  return value.includes(")&") ? value.replaceAll(/[&+%]/g, encodeURIComponent) : `RAW(${value})`;
}

export function withParameters(uri: string, parameters: readonly (readonly [name: string, value: string])[]): string {
  if (parameters.length === 0) return uri;
  return `${uri}${uri.includes("?") ? "&" : "?"}${parameters.map(([name, value]) => `${name}=${protect(value)}`).join("&")}`;
}
