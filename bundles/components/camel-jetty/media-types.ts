export const JSON_DOCUMENT = /^\s*(\{[^]*\}|\[[^]*\])\s*$/;

export function essence(type: string): string {
  return type.split(";")[0]!.trim().toLowerCase();
}

export function isJson(type: string): boolean {
  return /[/+]json$/.test(essence(type));
}

/** The most specific of `declared`, which may hold ranges such as `text/*`, that a Content-Type falls under. */
export function declaredFor(declared: readonly string[], contentType: string): string | undefined {
  const type = essence(contentType);
  const ranges = [type, `${type.split("/")[0]}/*`, "*/*"];
  return ranges.map((range) => declared.find((candidate) => essence(candidate) === range)).find(Boolean);
}

function covers(range: string, type: string): boolean {
  return range === type || range === "*/*" || (range.endsWith("/*") && type.startsWith(range.slice(0, -1)));
}

/** The first of `offered` that fits a Content-Type, or the earliest item of an Accept header. */
export function firstFitting(offered: readonly string[], header: string): string | undefined {
  for (const wanted of header.split(",").map(essence)) {
    const fitting = offered.find((type) => covers(wanted, essence(type)) || covers(essence(type), wanted));
    if (fitting) return fitting;
  }
  return undefined;
}

/** The type of a reply for which the route sets none. */
export function producedFor(produces: readonly string[], accept: string | undefined): string | undefined {
  return produces.length > 1 ? (firstFitting(produces, accept ?? "*/*") ?? produces[0]) : produces[0];
}
