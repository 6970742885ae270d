// The classes of the connector for Salesforce's SOAP API. Most put a parameter's records into the request.
import type { Exchange } from "caravanserai/routes";
import { bodyOf } from "caravanserai/soap";
import { toText } from "caravanserai/values";
import { appendAll, parseDocument, XmlNode } from "caravanserai/xml";
import { write } from "../../mediators/properties.ts";
import { changeEnvelope, readingMessage } from "../../message/envelope.ts";
import { ownText } from "../../message/json-xml.ts";
import { parameterOf, requiredParameter, type Counterpart } from "./counterpart.ts";

const PARTNER = "urn:partner.soap.sforce.com";
const SOBJECT = "urn:sobject.partner.soap.sforce.com";
const ADAPTOR = "http://wso2.org/salesforce/adaptor";
const XSI = "http://www.w3.org/2001/XMLSchema-instance";
const CRUD_DEFAULTS = { allOrNone: "1", allowFieldTruncate: "0", externalId: "Id" };

const inPartner = (name: string, ...content: (XmlNode | string)[]): XmlNode =>
  XmlNode.element(`urn:${name}`, PARTNER, ...content);

/** Adds what `make` gives for the parameter's XML to the operation's element. */
function adding(parameter: string, make: (list: XmlNode, x: Exchange) => XmlNode[]): Counterpart {
  return (x) => {
    const written = requiredParameter(x, parameter);
    const added = make(readingMessage(() => parseDocument(written.trim())).elements[0]!, x);
    changeEnvelope(x, (envelope) => appendAll(bodyOf(envelope).elements[0]!, added));
  };
}

function fieldOf(field: XmlNode): XmlNode {
  const content = field.elements.length === 0 ? [ownText(field)] : field.elements.map(fieldOf);
  return XmlNode.element(`urn1:${field.name}`, SOBJECT, ...content);
}

function recordsIn(list: XmlNode): XmlNode[] {
  const type = list.attribute("type");
  const typeField = (): XmlNode[] => (type === undefined ? [] : [XmlNode.element("urn1:type", SOBJECT, type)]);
  return list.elements.map((record) => inPartner("sObjects", ...typeField(), ...record.elements.map(fieldOf)));
}

function mailsIn(list: XmlNode): XmlNode[] {
  return list.elements.map((mail) => {
    const message = inPartner("messages", ...mail.elements.map((field) => inPartner(field.name, ownText(field))));
    return message.setAttribute("xsi:type", mail.attribute("type") ?? "urn:SingleEmailMessage", XSI);
  });
}

const records = (parameter: string): Counterpart => adding(parameter, recordsIn);
const texts = (parameter: string, name = "ids"): Counterpart =>
  adding(parameter, (list) => list.elements.map((item) => inPartner(name, ownText(item))));

/** One element for each further page, for an `iterate` around `queryMore`. A locator ends in the size of a page. */
const listPages: Counterpart = (x) => {
  const pageSize = Number(toText(x.properties.get("salesforce.query.queryLocator")).split("-")[1]);
  const pages = Math.ceil(Number(toText(x.properties.get("salesforce.query.recordSize"))) / pageSize);
  if (!Number.isFinite(pages) || pages < 2) return;
  const further = Array.from({ length: pages - 1 }, (_item, index) =>
    XmlNode.element("sfdc:iterator", ADAPTOR, `Page${index + 2}`),
  );
  const list = appendAll(XmlNode.element("sfdc:iterators", ADAPTOR), further);
  changeEnvelope(x, (envelope) => bodyOf(envelope).elements[0]?.append(list));
};

const CLASSES: Record<string, Counterpart> = {
  SetupLoginParams(x) {
    if (parameterOf(x, "forceLogin") !== "") write(x, "operation", "salesforce.login.done", "false");
  },
  SetupCRUDParams(x) {
    for (const [name, usual] of Object.entries(CRUD_DEFAULTS))
      x.properties.set(`salesforce.crud.${name}`, parameterOf(x, name) || usual);
  },
  SetupCreateSobjects: records("sobjects"),
  SetupUpdateSobjects: records("sobjects"),
  SetupUpsertSobjects: adding("sobjects", (list, x) => [
    inPartner("externalIDFieldName", toText(x.properties.get("salesforce.crud.externalId"))),
    ...recordsIn(list),
  ]),
  SetupFindDuplicates: records("sobjects"),
  SetupMerge: records("mergerequests"),
  SetupConvertLead: records("leadconvertrequests"),
  SetupDeleteSobjects: texts("sobjects"),
  SetupUndelete: texts("sobjects"),
  SetupEmptyRecycleBin: texts("sobjects"),
  SetupRetriveSobjects: texts("objectIDS"),
  SetupFindDuplicatesByIds: texts("ids"),
  SetupSendEmailMessage: texts("sendEmailMessage"),
  SetupDescribeSobjects: texts("sobjects", "sObjectType"),
  SetupSendEmail: adding("sendEmail", mailsIn),
  QueryMoreIterator: listPages,
};

export const SALESFORCE_SOAP: Readonly<Record<string, Counterpart>> = Object.fromEntries(
  Object.entries(CLASSES).map(([name, counterpart]) => [`org.wso2.carbon.connector.salesforce.${name}`, counterpart]),
);
