function essence(type: string): string {
  return type.split(";")[0]!.trim().toLowerCase();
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
