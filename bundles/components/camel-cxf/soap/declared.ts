// A service that a class declares in `static soap`, where Java has JAX-WS's annotations. Its WSDL is written from that.
import { simpleName } from "caravanserai/camel-core";
import type { SoapVersion } from "caravanserai/soap";
import { escapeAttribute, parseDocument } from "caravanserai/xml";
import {
  checkKeys,
  checkName,
  complexType,
  declarationInvalid,
  describeElements,
  Layouts,
  namespaceOfClass,
  parseExpandedName,
  WSDL,
  type Field,
  type FieldLayout,
  type FieldType,
} from "caravanserai/xml-binding";
import type { Contract, Message, Operation } from "./contract.ts";
import { BINDING_NAMESPACES, readContract, type PortChoice } from "./wsdl.ts";

export interface OperationDeclaration {
  /** In order, by their names in XML. Java's are `arg0`, `arg1` and so on unless annotated. */
  readonly parameters?: Readonly<Record<string, FieldType | FieldLayout>>;
  /** Its element is called `return` unless it has a `name`. */
  readonly returns?: FieldType | FieldLayout;
  readonly action?: string;
  readonly oneWay?: boolean;
  /** The one parameter and the result stand in the body themselves, with no wrapper. */
  readonly bare?: boolean;
  /** The type of each fault's detail, by the name of the error that stands for it. */
  readonly faults?: Readonly<Record<string, FieldType>>;
}

export interface SoapDeclaration {
  /** The file that has the contract, in place of all else. */
  readonly wsdl?: string;
  /** By default after the class's package, as in JAX-WS. */
  readonly namespace?: string;
  /** Of the port type; by default that of the class. */
  readonly name?: string;
  readonly serviceName?: string;
  readonly portName?: string;
  /** The parameters' elements are in the service's namespace. */
  readonly qualified?: boolean;
  readonly operations?: Readonly<Record<string, OperationDeclaration>>;
}

const SERVICE_KEYS = ["wsdl", "namespace", "name", "serviceName", "portName", "qualified", "operations"];
const OPERATION_KEYS = ["parameters", "returns", "action", "oneWay", "bare", "faults"];

interface Names {
  readonly namespace: string;
  readonly portType: string;
  readonly service: string;
  readonly port: string;
}

function operationOf(
  name: string,
  written: OperationDeclaration,
  names: Names,
  layouts: Layouts,
  qualified: boolean,
): Operation {
  const subject = `The operation "${name}" of ${names.portType}`;
  checkKeys(written, OPERATION_KEYS, subject);
  const { namespace } = names;
  const { parameters = {}, returns, action = "", oneWay, bare, faults = {} } = written;
  const field = (key: string, type: FieldType | FieldLayout): Field =>
    layouts.field(key, type, bare || qualified ? namespace : "", `"${key}" of the operation ${name}`);
  const messageOf = (element: string, fields: Field[], suffix: string): Message => {
    const common = { headers: [], action: `${namespace.replace(/\/$/, "")}/${names.portType}/${name}${suffix}` };
    if (bare) return { ...common, parts: fields, wrapped: undefined };
    const type = complexType(element, namespace, element);
    type.children.push(...fields);
    return { ...common, parts: [{ kind: "field", name: element, namespace, key: element, type }], wrapped: fields };
  };
  const given = Object.entries(parameters).map(([key, type]) => field(key, type));
  const result = returns === undefined ? [] : [field(bare ? `${name}Response` : "return", returns)];
  if (bare && (given.length > 1 || [...given, ...result].some(({ many }) => many)))
    throw declarationInvalid(subject, "is bare, so it has at most one parameter and no lists");
  if (oneWay && returns !== undefined) throw declarationInvalid(subject, "is one-way, so it returns nothing");
  const input = messageOf(checkName(name, subject), given, oneWay ? "" : "Request");
  return {
    name,
    namespace,
    soapAction: action,
    input: action ? { ...input, action } : input,
    output: oneWay ? undefined : messageOf(`${name}Response`, result, "Response"),
    faults: Object.entries(faults).map(([key, type]) => ({
      names: [key],
      element: { ...field(key, type), namespace },
    })),
    isRpc: false,
  };
}

function messagesOf({ name, input, output, faults }: Operation): [name: string, parts: readonly Field[]][] {
  const own: [string, readonly Field[]][] = [[name, input.parts]];
  if (output) own.push([`${name}Response`, output.parts]);
  return [...own, ...faults.map(({ element }): [string, Field[]] => [element.name, [element]])];
}

function wsdlOf(operations: readonly Operation[], names: Names, version: SoapVersion): string {
  const messages = [...new Map(operations.flatMap(messagesOf))];
  const partXml = ({ name, namespace }: Field): string =>
    `<wsdl:part name="parameters" element="part:${name}" xmlns:part="${escapeAttribute(namespace)}"/>`;
  const abstract = ({ name, output, faults }: Operation): string =>
    [
      `<wsdl:operation name="${name}"><wsdl:input message="tns:${name}"/>`,
      output ? `<wsdl:output message="tns:${name}Response"/>` : "",
      ...faults.map(({ element }) => `<wsdl:fault name="${element.name}" message="tns:${element.name}"/>`),
      "</wsdl:operation>",
    ].join("");
  const bound = ({ name, output, faults, soapAction }: Operation): string =>
    [
      `<wsdl:operation name="${name}"><soap:operation soapAction="${escapeAttribute(soapAction)}" style="document"/>`,
      '<wsdl:input><soap:body use="literal"/></wsdl:input>',
      output ? '<wsdl:output><soap:body use="literal"/></wsdl:output>' : "",
      ...faults.map(
        ({ element }) =>
          `<wsdl:fault name="${element.name}"><soap:fault name="${element.name}" use="literal"/></wsdl:fault>`,
      ),
      "</wsdl:operation>",
    ].join("");
  const namespace = escapeAttribute(names.namespace);
  return [
    `<wsdl:definitions xmlns:wsdl="${WSDL}" xmlns:soap="${BINDING_NAMESPACES[version]}" xmlns:tns="${namespace}" name="${names.service}" targetNamespace="${namespace}">`,
    "<wsdl:types>",
    ...describeElements(messages.flatMap(([, parts]) => parts)),
    "</wsdl:types>",
    ...messages.map(([name, parts]) => `<wsdl:message name="${name}">${parts.map(partXml).join("")}</wsdl:message>`),
    `<wsdl:portType name="${names.portType}">`,
    ...operations.map(abstract),
    "</wsdl:portType>",
    `<wsdl:binding name="${names.service}SoapBinding" type="tns:${names.portType}">`,
    '<soap:binding style="document" transport="http://schemas.xmlsoap.org/soap/http"/>',
    ...operations.map(bound),
    "</wsdl:binding>",
    `<wsdl:service name="${names.service}"><wsdl:port name="${names.port}" binding="tns:${names.service}SoapBinding">`,
    '<soap:address location=""/></wsdl:port></wsdl:service>',
    "</wsdl:definitions>",
  ].join("\n");
}

export function declaredContract(className: string, declaration: SoapDeclaration, choice: PortChoice): Contract {
  const subject = `"static soap" of ${className}`;
  checkKeys(declaration, SERVICE_KEYS, subject);
  const { namespace = namespaceOfClass(className), name = simpleName(className), qualified = false } = declaration;
  const local = (written: string | undefined, usual: string): string =>
    checkName(parseExpandedName(written ?? usual).name, subject);
  const names = {
    namespace,
    portType: checkName(name, subject),
    service: local(choice.serviceName ?? declaration.serviceName, `${name}Service`),
    port: local(choice.portName ?? declaration.portName, `${name}Port`),
  };
  const layouts = new Layouts(namespace, className.split(".").slice(0, -1).join("."));
  const operations = Object.entries(declaration.operations ?? {}).map(([key, written]) =>
    operationOf(key, written, names, layouts, qualified),
  );
  if (operations.length === 0) throw declarationInvalid(subject, 'needs "operations" or "wsdl"');
  const location = `${simpleName(className)}.wsdl`;
  const [root] = parseDocument(wsdlOf(operations, names, choice.version ?? "soap11"), location).elements;
  // The operations stay the declared ones, whose keys may differ from their names in XML.
  return { ...readContract(new Map([[`file:///${location}`, root!]]), {}), operations };
}
