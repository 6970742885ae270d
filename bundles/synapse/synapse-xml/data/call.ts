// The dataServiceCall mediator.
import { choice, Problem } from "caravanserai";
import { didYouMean, type XmlElement } from "caravanserai/internal";
import type { Exchange, Step } from "caravanserai/routes";
import { bodyOf, detached, isSoap } from "caravanserai/soap";
import { validationError } from "caravanserai/values";
import { appendAll, parseDocument, XmlNode } from "caravanserai/xml";
import { directory, uriOf } from "../directory.ts";
import { step } from "../flow/steps.ts";
import { checkedName } from "../mediators/properties.ts";
import { envelopeOf, formatOf, parseEnvelope, setBody, setEnvelope } from "../message/envelope.ts";
import { compileExpression, dynamicPart, JSON_EVAL, jsonExpression } from "../message/expressions.ts";
import { xmlNameOf } from "../message/names.ts";
import { axis2, CALL } from "../message/state.ts";
import { attributesOf, childrenOf, invalid, significantChildren, single } from "../read/elements.ts";
import type { Reading } from "../read/reading.ts";
import { optionalText, requiredText, valueAttributes } from "../read/values.ts";

type Builder = (x: Exchange) => XmlNode;

function holding(name: string, parts: readonly Builder[]): Builder {
  return (x) =>
    appendAll(
      XmlNode.element(xmlNameOf(name)),
      parts.map((build) => build(x)),
    );
}

function readParameter(element: XmlElement): Builder {
  const { name, value, expression, evaluator } = attributesOf(element, {
    name: requiredText("The parameter's name."),
    evaluator: choice(["xml", "json"], { doc: "" }),
    ...valueAttributes,
  });
  if (value || expression === undefined) return () => XmlNode.element(xmlNameOf(name), "", value ?? "");
  const isPath = evaluator === "json" && !JSON_EVAL.test(expression) && !expression.includes("${");
  const compiled = isPath ? jsonExpression(expression, element) : compileExpression(expression, element);
  return (x) => XmlNode.element(xmlNameOf(name), "", String(compiled.value(x)));
}

/** Adds the name of each operation to `called`. */
function readOperations(element: XmlElement, called: Map<string, XmlElement>): Builder {
  if (element.name === "operation") {
    const { name } = attributesOf(element, { name: requiredText("The operation's name.") });
    called.set(name, element);
    return holding(name, childrenOf(element, "param").param.map(readParameter));
  }
  const { type } = attributesOf(element, {
    type: choice(["single", "batch", "request-box", "request_box"], { doc: "", required: true }),
  });
  const { operation } = childrenOf(element, "operation", "operations");
  const parts = significantChildren(element).map((child) => readOperations(child, called));
  if (type.startsWith("request")) return holding("request_box", parts);
  if (operation.length === 0 || (type === "single" && parts.length > 1))
    throw invalid(
      element,
      `<operations type="${type}"> needs ${type === "single" ? "exactly" : "at least"} one <operation>.`,
    );
  return type === "single" ? parts[0]! : holding(`${operation[0]!.attributes.get("name")!.value}_batch_req`, parts);
}

function requestInBody(x: Exchange): XmlNode {
  const [payload] = bodyOf(envelopeOf(x)).elements;
  const request = payload?.name === "jsonObject" ? payload.elements[0] : payload;
  if (!request) throw validationError("The message holds no request for the data service.");
  return detached(request);
}

function missingOperation(serviceName: string, name: string, { at }: XmlElement): Problem | undefined {
  const service = directory.find("dataService", serviceName)?.element;
  const operations = service?.children.filter((child) => child.name === "operation") ?? [];
  const names = operations.map(({ attributes }) => attributes.get("name")?.value ?? "");
  // The names of resources start with an underscore.
  if (!service || name.startsWith("_") || names.includes(name.replace(/_batch_req$/, ""))) return undefined;
  const message = `The data service ${serviceName} has no operation "${name}".`;
  return new Problem("REFERENCE_MISSING", { at, message, hint: didYouMean(name, names) });
}

function readTarget(element: XmlElement | undefined): (x: Exchange, result: string | null) => void {
  const described = { type: choice(["body", "property"], { doc: "" }), name: optionalText };
  const { type, name } = element ? attributesOf(element, described) : { type: "body", name: undefined };
  if (type !== "property")
    return (x, result) => {
      axis2.set(x, "NO_ENTITY_BODY", undefined);
      if (!isSoap(formatOf(x))) return setBody(x, result, result === null ? "none" : "pox");
      const envelope = parseEnvelope(x);
      bodyOf(envelope).replaceChildren(...(result === null ? [] : parseDocument(result).elements));
      setEnvelope(x, envelope);
    };
  if (name === undefined) throw invalid(element!, '<target type="property"> needs "name".');
  const computed = dynamicPart(name, element!);
  return (x, result) => {
    const property = computed ? checkedName(String(computed.value(x))) : name;
    if (result === null) x.properties.delete(property);
    else x.properties.set(property, parseDocument(result).elements[0]);
  };
}

export function dataServiceCall(element: XmlElement, reading: Reading): Step {
  const { serviceName } = attributesOf(element, { serviceName: requiredText("The data service's name.") });
  const children = childrenOf(element, "source", "operations", "target");
  const [source, operations] = [children.source, children.operations].map(single);
  const isInline = source && attributesOf(source, { type: choice(["inline", "body"], { doc: "" }) }).type === "inline";
  if ((isInline === true) !== (operations !== undefined))
    throw invalid(element, '<operations> and <source type="inline"/> go together.');
  const called = new Map<string, XmlElement>();
  const requestOf = operations ? readOperations(operations, called) : requestInBody;
  const keep = readTarget(single(children.target));
  reading.want("dataService", serviceName, element);
  for (const [name, operation] of called) reading.lateChecks.push(() => missingOperation(serviceName, name, operation));
  return step(element, serviceName, {
    callsOut: true,
    async create(site) {
      const send = await site.producer(uriOf("dataService", serviceName));
      return async (x) => {
        const job = x.copy();
        job.pattern = "InOut";
        job.body = requestOf(x).toString();
        CALL.set(job, undefined);
        await send(job);
        if (job.exception !== undefined) throw job.exception;
        keep(x, job.body as string | null);
      };
    },
  });
}
