// The WSDL 1.1 of a data service, with the names that WSO2 gives to its parts.
import { escapeAttribute } from "caravanserai/xml";
import { BOX_RESPONSE, NAMESPACE, REQUEST_BOX, STATUS, type Request, type Service } from "../model.ts";
import { ANY, holding, ofType, Schemas } from "./schemas.ts";

const FAULT = "DataServiceFault";
const BINDINGS = [
  { prefix: "soap", name: "SOAP11" },
  { prefix: "soap12", name: "SOAP12" },
];
const PREFIXES =
  'xmlns:wsdl="http://schemas.xmlsoap.org/wsdl/" xmlns:xs="http://www.w3.org/2001/XMLSchema" ' +
  'xmlns:soap="http://schemas.xmlsoap.org/wsdl/soap/" xmlns:soap12="http://schemas.xmlsoap.org/wsdl/soap12/"';

/** With the qualified names of its elements. */
interface Operation {
  readonly name: string;
  readonly input: string;
  readonly output: string | undefined;
}

function operationsOf(service: Service, schemas: Schemas): Operation[] {
  const outputOf = ({ query, returnsStatus }: Request): string | undefined => {
    if (query.mapping) return schemas.result(query);
    return returnsStatus ? schemas.declare({ name: STATUS, namespace: NAMESPACE }, ofType("string")) : undefined;
  };
  const operations = Array.from(service.requests.values(), (request) => ({
    name: request.name,
    input: schemas.input(request),
    output: outputOf(request),
  }));
  if (!service.takesBoxes) return operations;
  const choices = operations.map(({ input }) => `<xs:element ref="${input}"/>`).join("");
  const content = holding(`<xs:choice minOccurs="0" maxOccurs="unbounded">${choices}</xs:choice>`);
  const input = schemas.declare({ name: REQUEST_BOX, namespace: service.defaultNamespace }, content);
  const output = schemas.declare({ name: BOX_RESPONSE, namespace: NAMESPACE }, holding(ANY));
  return [...operations, { name: REQUEST_BOX, input, output }];
}

function message(name: string, element: string | undefined): string {
  return element
    ? `<wsdl:message name="${name}"><wsdl:part name="parameters" element="${element}"/></wsdl:message>`
    : "";
}

function abstractOperation({ name, output }: Operation): string {
  const reply = `<wsdl:output message="tns:${name}Response"/><wsdl:fault name="${FAULT}" message="tns:${FAULT}"/>`;
  return `<wsdl:operation name="${name}"><wsdl:input message="tns:${name}Request"/>${output ? reply : ""}</wsdl:operation>`;
}

function boundOperation({ name, output }: Operation, prefix: string): string {
  const body = `<${prefix}:body use="literal"/>`;
  const fault = `<wsdl:fault name="${FAULT}"><${prefix}:fault name="${FAULT}" use="literal"/></wsdl:fault>`;
  return [
    `<wsdl:operation name="${name}"><${prefix}:operation soapAction="urn:${name}" style="document"/>`,
    `<wsdl:input>${body}</wsdl:input>`,
    output ? `<wsdl:output>${body}</wsdl:output>${fault}` : "",
    "</wsdl:operation>",
  ].join("");
}

/** Its ports get their addresses when it is served. */
export function wsdlOf(service: Service): string {
  const schemas = new Schemas(service);
  const fault = schemas.declare({ name: FAULT, namespace: NAMESPACE }, holding(ANY));
  const operations = operationsOf(service, schemas);
  const [name, namespace] = [service.name, service.namespace].map(escapeAttribute);
  return [
    `<wsdl:definitions ${PREFIXES}${schemas.prefixes} xmlns:tns="${namespace}" targetNamespace="${namespace}">`,
    `<wsdl:types>${schemas.toString()}</wsdl:types>`,
    message(FAULT, fault),
    ...operations.map(
      (each) => message(`${each.name}Request`, each.input) + message(`${each.name}Response`, each.output),
    ),
    `<wsdl:portType name="${name}PortType">${operations.map(abstractOperation).join("")}</wsdl:portType>`,
    ...BINDINGS.flatMap(({ prefix, name: version }) => [
      `<wsdl:binding name="${name}${version}Binding" type="tns:${name}PortType">`,
      `<${prefix}:binding transport="http://schemas.xmlsoap.org/soap/http" style="document"/>`,
      ...operations.map((each) => boundOperation(each, prefix)),
      "</wsdl:binding>",
    ]),
    `<wsdl:service name="${name}">`,
    ...BINDINGS.map(
      ({ prefix, name: version }) =>
        `<wsdl:port name="${version}Endpoint" binding="tns:${name}${version}Binding"><${prefix}:address location=""/></wsdl:port>`,
    ),
    "</wsdl:service></wsdl:definitions>",
  ].join("\n");
}
