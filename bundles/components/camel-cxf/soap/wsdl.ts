// Reads one port of a WSDL 1.1.
import { Problem } from "caravanserai";
import { didYouMean } from "caravanserai/internal";
import type { SoapVersion } from "caravanserai/soap";
import type { XmlNode } from "caravanserai/xml";
import {
  childrenIn,
  classNameOf,
  complexType,
  expandedName,
  keyOf,
  parseExpandedName,
  resolveName,
  schemaInvalid,
  Schemas,
  shownLocation,
  WSDL,
  type Documents,
  type Field,
  type QName,
} from "caravanserai/xml-binding";
import type { Contract, DeclaredFault, Message, Operation } from "./contract.ts";

export const BINDING_NAMESPACES: Readonly<Record<SoapVersion, string>> = {
  soap11: "http://schemas.xmlsoap.org/wsdl/soap/",
  soap12: "http://schemas.xmlsoap.org/wsdl/soap12/",
};

export interface PortChoice {
  readonly serviceName?: string;
  readonly portName?: string;
  /** Among ports that nothing else tells apart. */
  readonly version?: SoapVersion;
  readonly portType?: string;
}

interface Port {
  readonly service: QName;
  readonly name: QName;
  readonly node: XmlNode | undefined;
  readonly binding: XmlNode;
  readonly version: SoapVersion;
}

const nameOf = (node: XmlNode): string => node.attribute("name") ?? "";
const namespaceOf = (node: XmlNode): string => node.root.elements[0]!.attribute("targetNamespace") ?? "";
const attributeNamed = (node: XmlNode, name: string): string | undefined =>
  node.attributes.find((attribute) => attribute.name === name)?.value;

function descendants(node: XmlNode): XmlNode[] {
  return node.elements.flatMap((child) => [child, ...descendants(child)]);
}

function soapChildren(node: XmlNode | undefined, name: string): XmlNode[] {
  return Object.values(BINDING_NAMESPACES).flatMap((namespace) => childrenIn(node, namespace, name));
}

function versionOfBinding(binding: XmlNode): SoapVersion | undefined {
  const namespace = soapChildren(binding, "binding")[0]?.namespace;
  if (namespace === undefined) return undefined;
  return namespace === BINDING_NAMESPACES.soap12 ? "soap12" : "soap11";
}

/** A name that is written with no namespace fits in any. */
function isNamed(name: QName, written: string | undefined): boolean {
  const wanted = written === undefined ? name : parseExpandedName(written);
  return wanted.name === name.name && (wanted.namespace === "" || wanted.namespace === name.namespace);
}

/** JAX-WS takes a wrapper apart when it is a plain sequence of elements. */
function childrenOfWrapper(parts: readonly Field[]): Field[] | undefined {
  const [{ type, nillable } = { type: undefined, nillable: false }] = parts;
  if (parts.length !== 1 || nillable || type?.kind !== "complex") return undefined;
  const isPlain = !type.text && !type.isUnordered && type.attributes.length === 0;
  return isPlain && type.children.every(({ kind }) => kind === "field") ? (type.children as Field[]) : undefined;
}

/** A reference is a policy's name, or its id behind `#` and perhaps the document that has it. */
function isPolicyAt(reference: string, policy: XmlNode): boolean {
  const id = attributeNamed(policy, "Id") ?? attributeNamed(policy, "id");
  return reference === attributeNamed(policy, "Name") || (id !== undefined && reference.endsWith(`#${id}`));
}

class WsdlReader {
  readonly #documents: Documents;
  readonly #location: string;
  readonly #schemas: Schemas;

  constructor(documents: Documents) {
    this.#documents = documents;
    this.#location = [...documents.keys()][0]!;
    this.#schemas = new Schemas(documents);
  }

  #all(kind: string): XmlNode[] {
    return [...this.#documents.values()].flatMap((root) => childrenIn(root, WSDL, kind));
  }

  #referredTo(kind: string, user: XmlNode, attribute: string): XmlNode {
    const name = resolveName(user.attribute(attribute) ?? "", user);
    const namesakes = this.#all(kind).filter((node) => nameOf(node) === name.name);
    const found = namesakes.find((node) => namespaceOf(node) === name.namespace);
    if (found) return found;
    const hint = didYouMean(
      expandedName(name),
      this.#all(kind).map((node) => `{${namespaceOf(node)}}${nameOf(node)}`),
    );
    throw schemaInvalid(this.#location, `It uses the ${kind} ${expandedName(name)}, which is not declared.`, hint);
  }

  /** A WSDL with no service offers each of its bindings. */
  #ports(): Port[] {
    const served = this.#all("service").flatMap((service) =>
      childrenIn(service, WSDL, "port").map((node) => ({
        service: { name: nameOf(service), namespace: namespaceOf(service) },
        name: { name: nameOf(node), namespace: namespaceOf(service) },
        node,
        binding: this.#referredTo("binding", node, "binding"),
      })),
    );
    const unserved = this.#all("binding").map((binding) => {
      const name = { name: nameOf(binding), namespace: namespaceOf(binding) };
      return { service: name, name, node: undefined, binding };
    });
    return (served.length > 0 ? served : unserved).flatMap((port) => {
      const version = versionOfBinding(port.binding);
      return version ? { ...port, version } : [];
    });
  }

  #choose({ serviceName, portName, version, portType }: PortChoice): Port {
    const all = this.#ports();
    if (all.length === 0) throw schemaInvalid(this.#location, "It has no SOAP binding.");
    const typeOf = (port: Port): XmlNode => this.#referredTo("portType", port.binding, "type");
    const named = all.filter(
      (port) => !port.node || (isNamed(port.service, serviceName) && isNamed(port.name, portName)),
    );
    const ofClass = named.filter((port) => classNameOf(nameOf(typeOf(port))) === portType);
    const candidates = ofClass.length > 0 ? ofClass : named;
    // Ports of one type differ only in version or address, and CXF takes the first.
    const chosen = candidates.find((port) => port.version === version) ?? candidates[0];
    if (chosen && candidates.every((port) => typeOf(port) === typeOf(chosen))) return chosen;
    const wanted = [serviceName, portName].filter(Boolean).join(" with the port ");
    const listed = all.map((port) => `${expandedName(port.service)} with the port ${port.name.name}`);
    throw new Problem(chosen ? "OPTION_MISSING" : "OPTION_INVALID", {
      message: `${shownLocation(this.#location)} has ${chosen ? "several services" : `no service ${wanted}`}.`,
      hint: `Give "serviceName" and "portName" for one of: ${listed.join("; ")}.`,
    });
  }

  #part(part: XmlNode): Field {
    const attribute = part.attribute("element") === undefined ? "type" : "element";
    const name = resolveName(part.attribute(attribute) ?? "", part);
    const element = attribute === "element" ? this.#schemas.element(name) : undefined;
    if (element) return element;
    const type = attribute === "type" ? this.#schemas.type(name) : undefined;
    if (type) return { kind: "field", name: nameOf(part), namespace: "", key: keyOf(nameOf(part)), type };
    const message = `The part "${nameOf(part)}" uses the ${attribute} ${expandedName(name)}, which is not declared.`;
    throw schemaInvalid(this.#location, message, "Import the schema that declares it.");
  }

  /** `wrapperName` is given for the RPC style. */
  #message(abstract: XmlNode, bound: XmlNode | undefined, action: string, wrapperName: string | undefined): Message {
    const message = this.#referredTo("message", abstract, "message");
    const [body] = bound ? descendants(bound).filter(({ name }) => name === "body") : [];
    const headerParts = soapChildren(bound, "header").flatMap((header) =>
      childrenIn(this.#referredTo("message", header, "message"), WSDL, "part").filter(
        (part) => nameOf(part) === header.attribute("part"),
      ),
    );
    const listed = body?.attribute("parts")?.split(/\s+/);
    const parts = childrenIn(message, WSDL, "part")
      .filter((part) => !headerParts.includes(part) && (listed?.includes(nameOf(part)) ?? true))
      .map((part) => this.#part(part));
    const common = {
      headers: headerParts.map((part) => this.#part(part)),
      action: attributeNamed(abstract, "Action") ?? action,
    };
    if (wrapperName === undefined) return { ...common, parts, wrapped: childrenOfWrapper(parts) };
    const namespace = body?.attribute("namespace") ?? namespaceOf(abstract);
    const type = complexType("", namespace, classNameOf(wrapperName));
    type.children.push(...parts);
    return {
      ...common,
      parts: [{ kind: "field", name: wrapperName, namespace, key: wrapperName, type }],
      wrapped: parts,
    };
  }

  #fault(fault: XmlNode): DeclaredFault[] {
    const message = this.#referredTo("message", fault, "message");
    return childrenIn(message, WSDL, "part").map((part) => {
      const element = this.#part(part);
      const own = classNameOf(nameOf(message));
      // The element's class has the name already.
      const isTaken = element.type.kind === "complex" && element.type.className.endsWith(`.${own}`);
      return { names: [isTaken ? `${own}_Exception` : own, own, nameOf(fault)], element };
    });
  }

  #operation(abstract: XmlNode, binding: XmlNode): Operation {
    const name = nameOf(abstract);
    const namespace = namespaceOf(abstract);
    const bound = childrenIn(binding, WSDL, "operation").find((node) => nameOf(node) === name);
    const [details] = soapChildren(bound, "operation");
    const isRpc = (details?.attribute("style") ?? soapChildren(binding, "binding")[0]!.attribute("style")) === "rpc";
    const soapAction = details?.attribute("soapAction") ?? "";
    const delimiter = namespace.startsWith("urn") ? ":" : "/";
    const base = [namespace.replace(/\/$/, ""), nameOf(abstract.parent!)].join(delimiter) + delimiter;
    const messageOf = (direction: "input" | "output", suffix: string): Message | undefined => {
      const [node] = childrenIn(abstract, WSDL, direction);
      const action = (direction === "input" && soapAction) || base + (node?.attribute("name") ?? name + suffix);
      const wrapperName = direction === "input" ? name : `${name}Response`;
      return (
        node && this.#message(node, childrenIn(bound, WSDL, direction)[0], action, isRpc ? wrapperName : undefined)
      );
    };
    const output = messageOf("output", "Response");
    const input = messageOf("input", output ? "Request" : "")!;
    const faults = childrenIn(abstract, WSDL, "fault").flatMap((fault) => this.#fault(fault));
    const isWrapped = isRpc || (input.wrapped && input.parts[0]!.name === name && (!output || output.wrapped));
    const shaped = <M extends Message | undefined>(message: M): M =>
      isWrapped || !message ? message : { ...message, wrapped: undefined };
    return { name, namespace, soapAction, input: shaped(input), output: shaped(output), faults, isRpc };
  }

  /** An optional assertion binds nobody. A reference to a policy that is not there stays, to be refused. */
  #assertions({ binding, node }: Port): string[] {
    const policies = [...this.#documents.values()].flatMap(descendants).filter(({ name }) => name === "Policy");
    const ofService = node?.parent?.elements.filter(({ name }) => name.startsWith("Policy")) ?? [];
    const portType = this.#referredTo("portType", binding, "type");
    const found = new Set([binding, portType, ...(node ? [node] : []), ...ofService]);
    const assertions: string[] = [];
    for (const element of found) {
      if (attributeNamed(element, "Optional") === "true") continue;
      for (const child of element.elements) found.add(child);
      const isReference = element.name === "PolicyReference";
      if (!isReference) assertions.push(element.name);
      const references = isReference ? element.attribute("URI") : attributeNamed(element, "PolicyURIs");
      for (const reference of references?.match(/\S+/g) ?? []) {
        const policy = policies.find((candidate) => isPolicyAt(reference, candidate));
        if (policy) found.add(policy);
        else assertions.push("PolicyReference");
      }
    }
    return assertions;
  }

  contract(choice: PortChoice): Contract {
    const port = this.#choose(choice);
    const { binding } = port;
    const operations = childrenIn(this.#referredTo("portType", binding, "type"), WSDL, "operation");
    return {
      documents: this.#documents,
      service: port.service,
      port: port.name,
      addressElement: soapChildren(port.node, "address")[0],
      version: port.version,
      operations: operations
        .filter((operation) => childrenIn(operation, WSDL, "input").length > 0)
        .map((operation) => this.#operation(operation, binding)),
      assertions: this.#assertions(port),
      isEncoded: descendants(binding).some((node) => node.attribute("use") === "encoded"),
    };
  }
}

export function readContract(documents: Documents, choice: PortChoice): Contract {
  return new WsdlReader(documents).contract(choice);
}
