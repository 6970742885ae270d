// Mediators that judge a message, and that tell its sender so.
import { choice, flag } from "caravanserai";
import type { XmlElement } from "caravanserai/internal";
import { validationError, type FieldError } from "caravanserai/camel-core";
import { parseJson, stringifyJson } from "caravanserai/json";
import type { Exchange, Step } from "caravanserai/routes";
import {
  bodyOf,
  faultCodeOf,
  faultElement,
  isSoap,
  newEnvelope,
  SOAP,
  soapCode,
  type FaultCode,
} from "caravanserai/soap";
import { XmlNode } from "caravanserai/xml";
import { PENDING_FAILURE } from "../flow/flow.ts";
import { block, compile, step } from "../flow/steps.ts";
import { envelopeOf, formatOf, jsonOf, setEnvelope, setPayload } from "../message/envelope.ts";
import { compileExpression, nodesOf } from "../message/expressions.ts";
import type { Value } from "../message/fragment.ts";
import { inlineXml } from "../message/inline.ts";
import { FAULT, RESPONSE, TO } from "../message/state.ts";
import {
  attribute,
  attributesOf,
  childrenOf,
  required,
  significantChildren,
  single,
  textIn,
} from "../read/elements.ts";
import type { MediatorReader, Reading } from "../read/reading.ts";
import { optionalText, requiredText, valueAttributes, valueSource } from "../read/values.ts";
import { schemaChecker } from "./schemas.ts";

function readValue(element: XmlElement | undefined): ((x: Exchange) => Value) | undefined {
  if (!element) return undefined;
  const written = attributesOf(element, valueAttributes);
  return valueSource(element, { ...written, value: written.value ?? textIn(element) });
}

/** Inline elements, the elements that an expression selects, or text. */
function readDetail(element: XmlElement): (x: Exchange) => (XmlNode | string)[] {
  const { expression } = attributesOf(element, valueAttributes);
  const selection = expression === undefined ? undefined : compileExpression(expression, element);
  const inline = selection ? [] : inlineXml(element);
  const value = readValue(element)!;
  return (x) => {
    const elements = selection ? nodesOf(selection.select(x)).filter(({ kind }) => kind === "element") : inline;
    return elements.length > 0 ? elements.map((node) => node.clone()) : [String(value(x))];
  };
}

function readCode(element: XmlElement): (x: Exchange) => FaultCode {
  const value = readValue(element)!;
  // A computed name is one of SOAP's own, unless it has a prefix.
  const namespaces = { ...element.namespaces, "": attribute(element, "expression") ? SOAP.soap12 : "" };
  return (x) => faultCodeOf(String(value(x)), namespaces);
}

function makefault(element: XmlElement): Step {
  const { version, response } = attributesOf(element, {
    version: choice(["soap11", "soap12", "pox"], { doc: "" }),
    response: flag({ doc: "", default: true }),
  });
  const children = childrenOf(element, "code", "reason", "node", "role", "detail");
  const code = single(children.code) && readCode(children.code[0]!);
  const detail = single(children.detail) && readDetail(children.detail[0]!);
  const [reason, node, actor] = [children.reason, children.node, children.role].map((each) => readValue(single(each)));
  return step(element, undefined, (x) => {
    const format = formatOf(x);
    const form = version ?? (isSoap(format) ? format : "soap11");
    const fault = {
      code: code?.(x) ?? soapCode("Receiver"),
      reason: String(reason?.(x) ?? ""),
      node: node?.(x).toString(),
      actor: actor?.(x).toString(),
      detail: detail?.(x),
    };
    if (form === "pox") setPayload(x, XmlNode.element("Exception", "", ...(fault.detail ?? [fault.reason])));
    else setEnvelope(x, newEnvelope(form, [faultElement(form, fault)]), true);
    FAULT.set(x, true);
    TO.set(x, undefined);
    if (response) RESPONSE.set(x, true);
  });
}

/** With numbers as a schema compares them, not as they were spelt. */
export function plainJson(value: unknown): unknown {
  return value === undefined ? value : parseJson(stringifyJson(value));
}

function validate(element: XmlElement, reading: Reading): Step {
  const { source } = attributesOf(element, { source: optionalText });
  const children = childrenOf(element, "schema", "on-fail", "resource");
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
        if (checker.kind === "json") return checker.check(plainJson(subject ? subject.select(x) : jsonOf(x)));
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
