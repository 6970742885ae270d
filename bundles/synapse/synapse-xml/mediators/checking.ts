// Mediators that judge a message, and that tell its sender so.
import { choice } from "caravanserai";
import type { XmlElement } from "caravanserai/internal";
import { validationError, type FieldError } from "caravanserai/camel-core";
import type { Exchange, Step } from "caravanserai/routes";
import { XmlNode } from "caravanserai/xml";
import { PENDING_FAILURE } from "../flow/flow.ts";
import { block, compile, step } from "../flow/steps.ts";
import {
  bodyOf,
  envelopeOf,
  formatOf,
  isSoap,
  jsonOf,
  newEnvelope,
  setEnvelope,
  setPayload,
} from "../message/envelope.ts";
import { compileExpression, nodesOf } from "../message/expressions.ts";
import { faultCodeOf, faultElement, soapCode } from "../message/faults.ts";
import { inlineXml } from "../message/inline.ts";
import { FAULT, RESPONSE } from "../message/state.ts";
import {
  attributesOf,
  childrenOf,
  required,
  significantChildren,
  single,
  type MediatorReader,
  type Reading,
} from "../read/reading.ts";
import { optionalFlag, optionalText, requiredText, valueAttributes, valueSource } from "../read/values.ts";
import { schemaChecker } from "./schemas.ts";

function textSource(element: XmlElement | undefined): ((x: Exchange) => string) | undefined {
  if (!element) return undefined;
  const written = attributesOf(element, valueAttributes);
  const source = valueSource(element, { ...written, value: written.value ?? element.text.trim() });
  return (x) => String(source(x));
}

function makefault(element: XmlElement): Step {
  const { version, response } = attributesOf(element, {
    version: choice(["soap11", "soap12", "pox"], { doc: "" }),
    response: optionalFlag,
  });
  const children = childrenOf(element, "code", "reason", "node", "role", "detail");
  const codeElement = single(children.code);
  const detailElement = single(children.detail);
  const [code, reason, actor, detail] = [
    codeElement,
    single(children.reason),
    single(children.role),
    detailElement,
  ].map(textSource);
  const detailXml = detailElement ? inlineXml(detailElement) : [];
  return step(element, undefined, (x) => {
    const format = formatOf(x);
    const form = version ?? (isSoap(format) ? format : "soap11");
    const details = detailXml.length > 0 ? detailXml.map((node) => node.clone()) : detail && [detail(x)];
    const fault = {
      code: code ? faultCodeOf(code(x), codeElement!.namespaces) : soapCode("Receiver"),
      reason: reason?.(x) ?? "",
      actor: actor?.(x),
      detail: details,
    };
    if (form === "pox") setPayload(x, XmlNode.element("Exception", "", ...(details ?? [fault.reason])));
    else setEnvelope(x, newEnvelope(form, [faultElement(form, fault)]), true);
    FAULT.set(x, true);
    if (response) RESPONSE.set(x, true);
  });
}

function validate(element: XmlElement, reading: Reading): Step {
  const { source } = attributesOf(element, { source: optionalText, "cache-schema": optionalFlag });
  const children = childrenOf(element, "schema", "on-fail", "resource", "feature", "property");
  for (const tuning of [...children.feature, ...children.property])
    reading.warn(tuning, `<${tuning.name}> tunes Java's parser, and has no effect here.`);
  required(element, "schema", children.schema.slice(0, 1));
  const schemas = children.schema.map((child) =>
    reading.resource(attributesOf(child, { key: requiredText("A local entry or a file.") }).key, child),
  );
  const resources = new Map(
    children.resource.map((child) => {
      const { location, key } = attributesOf(child, {
        location: requiredText("The schemaLocation that it stands for."),
        key: requiredText("A local entry or a file."),
      });
      return [location, reading.resource(key, child)];
    }),
  );
  const subject = source === undefined ? undefined : compileExpression(source, element);
  const failure = required(element, "on-fail", children["on-fail"]);
  const onFail = block(failure, reading.mediators(significantChildren(failure)));
  return step(element, undefined, {
    steps: [onFail],
    async create(site) {
      const checker = await schemaChecker(
        schemas.map((read) => read()),
        new Map([...resources].map(([location, read]) => [location, read().text])),
        site,
      );
      const run = await compile(site, onFail);
      const faultsOf = (x: Exchange): readonly FieldError[] => {
        if (checker.kind === "json") return checker.check(subject ? subject.select(x) : jsonOf(x));
        const [node] = subject ? nodesOf(subject.select(x)) : bodyOf(envelopeOf(x)).elements;
        return node ? checker.check(node.toString()) : [{ path: "/", message: "There is nothing to validate." }];
      };
      return (x) => {
        const faults = faultsOf(x);
        if (faults.length === 0) return undefined;
        const message = faults.map(({ path, message: text }) => `${path}: ${text}`).join("; ");
        x.properties.set("ERROR_MESSAGE", message).set("ERROR_DETAIL", message);
        PENDING_FAILURE.set(x, validationError(message, faults));
        return run(x);
      };
    },
  });
}

export const checkingMediators: Record<string, MediatorReader> = { makefault, validate };
