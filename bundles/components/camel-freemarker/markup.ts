// Output formats, and text that is already escaped for one.

export interface OutputFormat {
  readonly name: string;
  /** Undefined for a format that has no markup. */
  readonly escape: ((text: string) => string) | undefined;
}

export class Markup {
  readonly format: OutputFormat;
  readonly text: string;

  constructor(format: OutputFormat, text: string) {
    this.format = format;
    this.text = text;
  }
}

function escaper(apostrophe: string): (text: string) => string {
  const entities: Record<string, string> = { "<": "&lt;", ">": "&gt;", "&": "&amp;", '"': "&quot;", "'": apostrophe };
  return (text) => (/[<>&"']/.test(text) ? text.replaceAll(/[<>&"']/g, (sign) => entities[sign]!) : text);
}

export const escapeHtml = escaper("&#39;");
export const escapeXml = escaper("&apos;");
export const escapeRtf = (text: string): string => text.replaceAll(/[\\{}]/g, String.raw`\$&`);

const ESCAPES = { HTML: escapeHtml, XHTML: escapeHtml, XML: escapeXml, RTF: escapeRtf };
const FORMATS: readonly OutputFormat[] = [
  ...Object.entries(ESCAPES).map(([name, escape]) => ({ name, escape })),
  ...["undefined", "plainText", "JavaScript", "JSON", "CSS"].map((name) => ({ name, escape: undefined })),
];

export function outputFormat(name: string): OutputFormat {
  const format = FORMATS.find((one) => one.name === name);
  if (format) return format;
  throw new Error(`"${name}" is no output format. There are ${FORMATS.map((one) => one.name).join(", ")}`);
}

export function formatOfFile(file: string): OutputFormat {
  if (/\.ftlh$/i.test(file)) return outputFormat("HTML");
  return outputFormat(/\.ftlx$/i.test(file) ? "XML" : "undefined");
}

/** The markup for a text or for markup of the same format. */
export function markupIn(format: OutputFormat, value: string | Markup): string {
  if (typeof value === "string") return format.escape!(value);
  if (value.format === format) return value.text;
  throw new Error(`it is ${value.format.name} markup, and the output format is ${format.name}`);
}

export function joined(left: string | Markup, right: string | Markup): string | Markup {
  if (typeof left === "string" && typeof right === "string") return left + right;
  const { format } = (typeof left === "string" ? right : left) as Markup;
  return new Markup(format, markupIn(format, left) + markupIn(format, right));
}
