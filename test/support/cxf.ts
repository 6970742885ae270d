// A contract, classes and envelopes for the tests of SOAP, JAX-RS and JAXB.
import { parseDocument } from "../../bundles/libraries/xml/index.ts";
import { post } from "./http.ts";

export const SHOP = "http://acme.com/shop";
export const SOAP11 = "http://schemas.xmlsoap.org/soap/envelope/";
export const SOAP12 = "http://www.w3.org/2003/05/soap-envelope";

export const ORDER_XSD = `<xs:schema xmlns:xs="http://www.w3.org/2001/XMLSchema" xmlns="${SHOP}" targetNamespace="${SHOP}" elementFormDefault="qualified">
  <xs:element name="order" type="Order"/>
  <xs:complexType name="Order">
    <xs:sequence>
      <xs:element name="customer-name" type="xs:string"/>
      <xs:element name="line" type="Line" minOccurs="0" maxOccurs="unbounded"/>
      <xs:element name="due" type="xs:date" minOccurs="0"/>
      <xs:element name="note" type="xs:string" minOccurs="0" nillable="true"/>
      <xs:element name="scan" type="xs:base64Binary" minOccurs="0"/>
    </xs:sequence>
    <xs:attribute name="ID" type="xs:long"/>
  </xs:complexType>
  <xs:complexType name="Line">
    <xs:sequence>
      <xs:element name="count"><xs:simpleType><xs:restriction base="xs:int"><xs:minInclusive value="1"/></xs:restriction></xs:simpleType></xs:element>
      <xs:element name="price" type="xs:decimal"/>
    </xs:sequence>
    <xs:attribute name="sku" type="xs:string"/>
  </xs:complexType>
</xs:schema>`;

const wrapper = (name, children) =>
  `<xs:element name="${name}"><xs:complexType><xs:sequence>${children}</xs:sequence></xs:complexType></xs:element>`;
const message = (name, element = name) =>
  `<message name="${name}"><part name="parameters" element="tns:${element}"/></message>`;
const binding = (name, soap) => `<binding name="${name}" type="tns:Orders">
    <${soap}:binding style="document" transport="http://schemas.xmlsoap.org/soap/http"/>
    <operation name="place"><${soap}:operation soapAction="urn:place"/><input><${soap}:body use="literal"/></input><output><${soap}:body use="literal"/></output><fault name="SoldOut"><${soap}:fault name="SoldOut" use="literal"/></fault></operation>
    <operation name="echo"><${soap}:operation soapAction="urn:echo"/><input><${soap}:body use="literal"/></input><output><${soap}:body use="literal"/></output></operation>
    <operation name="cancel"><${soap}:operation soapAction="urn:cancel"/><input><${soap}:body use="literal"/></input></operation>
  </binding>`;

/** `place` is wrapped and may fault, `echo` is bare, and `cancel` is one-way. */
export const ORDERS_WSDL = `<?xml version="1.0" encoding="UTF-8"?>
<definitions xmlns="http://schemas.xmlsoap.org/wsdl/" xmlns:soap="http://schemas.xmlsoap.org/wsdl/soap/" xmlns:soap12="http://schemas.xmlsoap.org/wsdl/soap12/"
    xmlns:xs="http://www.w3.org/2001/XMLSchema" xmlns:tns="${SHOP}" targetNamespace="${SHOP}">
  <types><xs:schema targetNamespace="${SHOP}" elementFormDefault="qualified">
    <xs:include schemaLocation="types/order.xsd"/>
    ${wrapper("place", '<xs:element name="order" type="tns:Order"/><xs:element name="urgent" type="xs:boolean" minOccurs="0"/>')}
    ${wrapper("placeResponse", '<xs:element name="receipt" type="xs:string"/>')}
    ${wrapper("cancel", '<xs:element name="id" type="xs:long"/>')}
    ${wrapper("shortage", '<xs:element name="sku" type="xs:string"/>')}
  </xs:schema></types>
  ${message("place")}${message("placeResponse")}${message("cancel")}${message("echo", "order")}${message("SoldOut", "shortage")}
  <portType name="Orders">
    <operation name="place"><input message="tns:place"/><output message="tns:placeResponse"/><fault name="SoldOut" message="tns:SoldOut"/></operation>
    <operation name="echo"><input message="tns:echo"/><output message="tns:echo"/></operation>
    <operation name="cancel"><input message="tns:cancel"/></operation>
  </portType>
  ${binding("Binding11", "soap")}
  ${binding("Binding12", "soap12")}
  <service name="OrderService">
    <port name="Port11" binding="tns:Binding11"><soap:address location="http://localhost:1/orders"/></port>
    <port name="Port12" binding="tns:Binding12"><soap12:address location="http://localhost:1/orders12"/></port>
  </service>
</definitions>`;

export const RPC_WSDL = `<definitions xmlns="http://schemas.xmlsoap.org/wsdl/" xmlns:soap="http://schemas.xmlsoap.org/wsdl/soap/"
    xmlns:xs="http://www.w3.org/2001/XMLSchema" xmlns:tns="urn:sums" targetNamespace="urn:sums">
  <message name="in"><part name="a" type="xs:int"/><part name="b" type="xs:int"/></message>
  <message name="out"><part name="sum" type="xs:int"/></message>
  <portType name="Sums"><operation name="add"><input message="tns:in"/><output message="tns:out"/></operation></portType>
  <binding name="SumsBinding" type="tns:Sums"><soap:binding style="rpc" transport="http://schemas.xmlsoap.org/soap/http"/>
    <operation name="add"><soap:operation soapAction=""/><input><soap:body use="literal" namespace="urn:sums"/></input><output><soap:body use="literal" namespace="urn:sums"/></output></operation>
  </binding>
  <service name="SumsService"><port name="SumsPort" binding="tns:SumsBinding"><soap:address location="http://localhost:1/sums"/></port></service>
</definitions>`;

export const CONTRACT_FILES = {
  "wsdl/orders.wsdl": ORDERS_WSDL,
  "wsdl/types/order.xsd": ORDER_XSD,
  "wsdl/sums.wsdl": RPC_WSDL,
};

export const ORDER_CONTENT = `<customer-name>Zoë &amp; Co</customer-name><line sku="tea"><count>2</count><price>12.50</price></line><due>2026-03-04+02:00</due>`;
export const ORDER = `<order xmlns="${SHOP}" ID="9007199254740993">${ORDER_CONTENT}</order>`;
export const PLACE = `<place xmlns="${SHOP}">${ORDER}<urgent>true</urgent></place>`;
export const CANCEL = `<cancel xmlns="${SHOP}"><id>7</id></cancel>`;

export const envelope = (body, headers = "", namespace = SOAP11) =>
  `<s:Envelope xmlns:s="${namespace}">${headers && `<s:Header>${headers}</s:Header>`}<s:Body>${body}</s:Body></s:Envelope>`;

/** XML without its prefixes, declarations and indentation, so that two writers' can be compared. */
export function canonical(xml) {
  const name = ({ namespace, name: local }) => (namespace ? `{${namespace}}${local}` : local);
  const write = (node) => {
    if (node.kind === "text") return node.value.trim() === "" ? "" : node.value;
    if (node.kind !== "element") return "";
    const attributes = node.attributes.map((attribute) => ` ${name(attribute)}=${attribute.value}`).toSorted();
    return `<${name(node)}${attributes.join("")}>${node.children.map(write).join("")}</>`;
  };
  return write(typeof xml === "string" ? parseDocument(xml).elements[0] : xml);
}

/** Posts an envelope. Gives the HTTP reply with its `payload` and `blocks` in canonical form, and its `fault`. */
export async function callSoap(url, text, { action, type = "text/xml; charset=utf-8" } = {}) {
  const reply = await post(url, type, text, action === undefined ? {} : { SOAPAction: `"${action}"` });
  if (!reply.text.includes("Envelope")) return reply;
  const [root] = parseDocument(reply.text).elements;
  const child = (parent, ...names) => parent?.elements.find(({ name }) => names.includes(name));
  const content = child(root, "Body").elements;
  const fault = child(child(root, "Body"), "Fault");
  const code = child(fault, "faultcode") ?? child(child(fault, "Code"), "Value");
  return {
    ...reply,
    version: root.namespace,
    payload: content.map(canonical).join(""),
    blocks: child(root, "Header")?.elements.map(canonical) ?? [],
    fault: fault && {
      code: code.text.split(":").at(-1),
      reason: child(fault, "faultstring", "Reason").text,
      detail: child(fault, "detail", "Detail")?.elements.map(canonical).join(""),
    },
  };
}

const NAMESPACES = `xmlns:cxf="http://camel.apache.org/schema/blueprint/cxf" xmlns:core="http://cxf.apache.org/blueprint/core"
  xmlns:jaxws="http://cxf.apache.org/blueprint/jaxws" xmlns:jaxrs="http://cxf.apache.org/blueprint/jaxrs"
  xmlns:http="http://cxf.apache.org/transports/http/configuration" xmlns:sec="http://cxf.apache.org/configuration/security"
  xmlns:httpj="http://cxf.apache.org/transports/http-jetty/configuration" xmlns:shop="${SHOP}"`;

/** A bundle's files: a Blueprint file with these beans and routes, the contracts, and `files`. */
export function cxfBundle(beans, routes = "", files = {}) {
  const context = routes && `<camelContext xmlns="http://camel.apache.org/schema/blueprint">${routes}</camelContext>`;
  const xml = `<blueprint xmlns="http://www.osgi.org/xmlns/blueprint/v1.0.0" ${NAMESPACES}>\n${beans}\n${context}</blueprint>`;
  return { "OSGI-INF/blueprint/context.xml": xml, ...CONTRACT_FILES, ...files };
}

/** The same classes are in test/interop/cxf/java/shop/. */
export const SHOP_CLASSES = {
  "shop/Item.ts": `export class Item {
    static xml = { root: true, fields: {
      id: { type: "long", attribute: true }, name: "string", price: "decimal", weight: "double",
      tags: { type: ["string"], name: "tag", wrapper: "tags" }, parts: { type: [() => Item], name: "part" }, photo: "base64Binary",
    } };
  }`,
  "shop/Note.ts": `export class Note {
    static xml = { root: "memo", name: "note", namespace: "urn:notes", fields: { text: "string" } };
  }`,
  "shop/Stock.ts": `import { Item } from "./Item.ts";
  export class Shortage { static xml = { fields: { missing: "int" } }; }
  export class SoldOut extends Error { faultInfo = { missing: 3 }; }
  export class Stock {
    static soap = { operations: {
      reserve: { parameters: { item: Item, count: "int" }, returns: Item, faults: { SoldOut: Shortage } },
      names: { returns: ["string"] },
      forget: { parameters: { id: "long" }, oneWay: true },
    } };
    reserve(item, count) {
      if (count > 9) throw new SoldOut("Too many");
      return { ...item, name: item.name + " x" + count };
    }
    names() { return ["tea", "rice"]; }
    forget() {}
  }`,
  "shop/Items.ts": `import { Item } from "./Item.ts";
  class NotFoundException extends Error {}
  export class Items {
    static rest = { path: "/items", produces: ["application/xml", "application/json"], operations: {
      find: { method: "GET", path: "/{id: \\\\d+}", parameters: [{ path: "id", type: "long" }], returns: Item },
      newest: { method: "GET", path: "/newest", returns: Item },
      search: { method: "GET", produces: "text/plain", parameters: [
        { query: "tag", type: ["string"] }, { query: "limit", type: "int", default: 10 }, { header: "X-Shop" }, { matrix: "colour" }, { cookie: "basket" },
      ] },
      add: { method: "POST", consumes: ["application/xml", "application/json"], parameters: [{ body: Item }], returns: Item },
      rename: { method: "PUT", path: "/{id}/name", consumes: "application/x-www-form-urlencoded", produces: "text/plain", parameters: [{ path: "id" }, { form: "name" }] },
      remove: { method: "DELETE", path: "/{id: \\\\d+}", parameters: [{ path: "id", type: "long" }] },
    } };
    find(id) {
      if (id !== 7) throw new NotFoundException("No such item");
      return { id, name: "Tea" };
    }
    newest() { return { id: 8, name: "Rice" }; }
    search(tags, limit, shop, colour, basket) { return [tags.join("+"), limit, shop, colour, basket].map(String).join(" "); }
    add(item) { return { ...item, id: 9 }; }
    rename(id, name) { return id + " is " + name; }
    remove() {}
  }`,
};
