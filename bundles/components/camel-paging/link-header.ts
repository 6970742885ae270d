// The Link header of RFC 8288. An address or a quoted value may hold commas and semicolons.
const LINK = /<([^<>]*)>((?:"(?:[^"\\]|\\.)*"|[^",])*)/g;
const PARAMETER = /;\s*([^\s=;]+)\s*=\s*(?:"((?:[^"\\]|\\.)*)"|([^\s;]*))/g;

export function nextLink(header: string): string | undefined {
  for (const [, address, parameters] of header.matchAll(LINK)) {
    const relation = [...parameters!.matchAll(PARAMETER)].find(([, name]) => name!.toLowerCase() === "rel");
    const types = relation?.[2] ?? relation?.[3] ?? "";
    if (types.toLowerCase().split(/\s+/).includes("next")) return address;
  }
  return undefined;
}
