// A message that has gone on in a copy of its exchange is brought back.
import type { Exchange } from "caravanserai/routes";

function copyHeader(x: Exchange, from: Exchange, name: string): void {
  const source = from.headers.sourceOf(name);
  if (!from.headers.has(name)) x.headers.delete(name);
  else if (source === undefined) x.headers.set(name, from.headers.get(name));
  else x.headers.setFrom(source, name, from.headers.get(name));
}

export function copyHeaders(x: Exchange, from: Exchange): void {
  x.headers.clear();
  for (const name of from.headers.keys()) copyHeader(x, from, name);
}

/** With all that says how it is to be read. */
export function copyBody(x: Exchange, from: Exchange): void {
  x.body = from.body;
  copyHeader(x, from, "Content-Type");
  copyHeader(x, from, "SOAPAction");
}
