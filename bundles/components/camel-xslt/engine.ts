// Runs a stylesheet on a message.
import type { Logger } from "caravanserai";
import { sourceReader, toText } from "caravanserai/camel-core";
import { documentOf, parseText } from "caravanserai/camel-xpath";
import type { Resolver, Source } from "caravanserai/internal";
import type { Exchange } from "caravanserai/routes";
import { isNothing } from "caravanserai/values";
import { isXmlNode, XmlNode, type XPathValue } from "caravanserai/xml";
import { compileStylesheet, type Transformed } from "caravanserai/xslt";

export type Result = Pick<Transformed, "encoding" | "text" | "document">;

export interface Job {
  readonly x: Exchange;
  readonly log: Logger;
  /** What is transformed, where that is not the body. */
  readonly source: ReturnType<typeof sourceReader>;
  /** False if the result is wanted as a document. */
  readonly forText: boolean;
}

export type Transformer = (job: Job) => Result;

export const inputOf = ({ x, source }: Job): unknown => (source ? source.read(x) : x.body);

/** A stylesheet's parameter is the header, else the variable, else the property, of its name. */
export function parameterOf(x: Exchange, name: string): XPathValue | undefined {
  const value = x.headers.get(name) ?? x.variables.get(name) ?? x.properties.get(name);
  if (isNothing(value)) return undefined;
  if (typeof value === "number" || typeof value === "boolean") return value;
  return isXmlNode(value) ? [value] : toText(value);
}

export function noteMessage({ x, log }: Job, text: string): void {
  log.info(`xsl:message: ${text.trim()}`);
  x.properties.set("CamelXsltWarning", text);
}

export function inputDocument(job: Job): XmlNode {
  const input = inputOf(job);
  if (isNothing(input)) return new XmlNode("document");
  if (!job.source) return documentOf(job.x);
  return isXmlNode(input) ? input : parseText(toText(input), job.source.name);
}

export function compileBuiltIn(source: Source, resolve: Resolver): { version: number; transform: Transformer } {
  const stylesheet = compileStylesheet(source, { resolve });
  return {
    version: stylesheet.version,
    transform: (job) =>
      stylesheet.transform(inputDocument(job), {
        parameter: (name) => parameterOf(job.x, name),
        message: (text) => noteMessage(job, text),
        forText: job.forText,
      }),
  };
}
