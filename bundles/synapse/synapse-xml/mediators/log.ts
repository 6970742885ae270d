import { choice, text } from "caravanserai";
import type { XmlElement } from "caravanserai/internal";
import { toText } from "caravanserai/camel-core";
import type { Exchange, Step } from "caravanserai/routes";
import { headerOf, isSoap } from "caravanserai/soap";
import { step } from "../flow/steps.ts";
import { envelopeOf, formatOf, isXml, textOf } from "../message/envelope.ts";
import { compileExpression } from "../message/expressions.ts";
import { SCOPES } from "../message/properties.ts";
import { INLINE_EXPRESSION } from "../message/shorthand.ts";
import { isResponse } from "../message/state.ts";
import { attributesOf, childrenOf, single, textIn } from "../read/elements.ts";
import { optionalFlag, optionalText, requiredText, valueAttributes, valueSource } from "../read/values.ts";

function summaryOf(x: Exchange): string[] {
  const read = (name: string): string => toText(SCOPES.get("default")!(x, name));
  const known = [
    ["To", read("To")],
    ["SOAPAction", read("Action")],
    ["MessageID", read("MessageID")],
  ].filter(([, value]) => value !== "");
  return [...known.map((pair) => pair.join(": ")), `Direction: ${isResponse(x) ? "response" : "request"}`];
}

function contentOf(x: Exchange): string {
  const format = formatOf(x);
  try {
    if (format !== "binary") return `${isXml(format) ? "Envelope" : "Payload"}: ${textOf(x)}`;
  } catch {
    // Logging a message must not fail it.
  }
  return `Payload: ${x.bytes().length} bytes`;
}

function messageIdOf(x: Exchange): string {
  return `MessageID: ${toText(SCOPES.get("default")!(x, "MessageID"))}`;
}

function compileMessage(element: XmlElement): (x: Exchange) => string {
  const pieces = textIn(element).split(INLINE_EXPRESSION);
  const parts = pieces.map((piece, position) =>
    position % 2 === 0 ? (): string => piece : compileExpression(piece, element).value,
  );
  return (x) => parts.map((part) => String(part(x))).join("");
}

export function log(element: XmlElement): Step {
  const {
    level: writtenLevel,
    category,
    separator,
    name: label,
    logMessageID,
    logFullPayload,
  } = attributesOf(element, {
    level: choice(["simple", "headers", "full", "custom"], { doc: "" }),
    category: choice(["trace", "debug", "info", "warn", "error", "fatal"], { doc: "", default: "info" }),
    separator: text({ doc: "", default: ", " }),
    name: optionalText,
    logMessageID: optionalFlag,
    logFullPayload: optionalFlag,
  });
  const children = childrenOf(element, "property", "message");
  const message = single(children.message);
  const level = logFullPayload ? "full" : (writtenLevel ?? (message ? "custom" : "simple"));
  const opening = [
    ...(logMessageID && level === "custom" ? [messageIdOf] : []),
    ...(message ? [compileMessage(message)] : []),
  ];
  const pairs = children.property.map((child) => {
    const written = attributesOf(child, {
      name: requiredText("What the value is called in the log."),
      ...valueAttributes,
      action: choice(["set"], { doc: "" }),
      scope: optionalText,
      type: optionalText,
    });
    const source = valueSource(child, written);
    return (x: Exchange): string => `${written.name} = ${String(source(x))}`;
  });
  const blocksOf = (x: Exchange): string[] =>
    (isSoap(formatOf(x)) ? (headerOf(envelopeOf(x))?.elements ?? []) : []).map(
      ({ name, text: value }) => `${name} : ${value}`,
    );
  const headOf = level === "headers" ? blocksOf : summaryOf;
  return step(element, label, {
    create(site) {
      const logger = site.ctx.logger("org.apache.synapse.mediators.builtin.LogMediator");
      return (x) => {
        if (!logger.isLevelEnabled(category)) return;
        const head = level === "custom" ? [] : headOf(x);
        logger[category](
          "%s",
          [
            ...opening.map((part) => part(x)),
            ...head,
            ...pairs.map((pair) => pair(x)),
            ...(level === "full" ? [contentOf(x)] : []),
          ].join(separator),
        );
      };
    },
  });
}
