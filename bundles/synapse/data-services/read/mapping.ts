// A query's <result>, which says how its rows become XML or JSON.
import { choice } from "caravanserai";
import { messageOf, type XmlElement } from "caravanserai/internal";
import { entriesInOrder, parseJson } from "caravanserai/json";
import {
  attributesOf,
  childrenOf,
  invalid,
  optionalFlag,
  optionalText,
  requiredText,
  significantChildren,
  textIn,
  unsupported,
} from "caravanserai/synapse-xml";
import { isRow } from "caravanserai/values";
import type { Argument, Call, Content, Field, Mapping, Origin } from "../model.ts";

const XML_NAME = /^[\p{L}_][\p{L}\p{N}_.-]*$/u;
const NO_ROLES =
  "Callers are not signed in here. Put an API with its own check in front, and serve each role its own query.";
/** Texts, and the words that WSO2's reader also takes without quotes. */
const JSON_WORD = /"(?:\\.|[^"\\])*"|'([^']*)'|([^\s{}[\],:"'][^{}[\],:"']*)|,(?=\s*[}\]])/g;

export function checkedName(name: string, element: XmlElement): string {
  if (!XML_NAME.test(name)) throw invalid(element, `"${name}" cannot be the name of an element.`);
  return name;
}

function refuseRoles(roles: string | undefined, element: XmlElement): void {
  if (roles?.trim()) throw unsupported(element, NO_ROLES, '"requiredRoles"');
}

function originOf(column: string | undefined, parameter: string | undefined): Origin | undefined {
  const key = (column ?? parameter)?.trim().toLowerCase();
  return key === undefined ? undefined : { from: column === undefined ? "parameter" : "column", key };
}

export function readCall(element: XmlElement): Call {
  const { href, requiredRoles } = attributesOf(element, {
    href: requiredText("The id of the query."),
    requiredRoles: optionalText,
  });
  refuseRoles(requiredRoles, element);
  const given = childrenOf(element, "with-param")["with-param"].map((child): Argument => {
    const {
      name,
      column,
      "query-param": parameter,
    } = attributesOf(child, {
      name: requiredText("The query's parameter."),
      column: optionalText,
      "query-param": optionalText,
    });
    const origin = originOf(column, parameter);
    if (!origin) throw invalid(child, '<with-param> needs "query-param" or "column".');
    return { ...origin, name: name.trim(), spelling: (column ?? parameter)!.trim() };
  });
  return { kind: "call", element, queryId: href, arguments: given };
}

function readContent(parent: XmlElement, inherited: string): Content[] {
  childrenOf(parent, "element", "attribute", "call-query");
  return significantChildren(parent).map((element): Content => {
    if (element.name === "call-query") return readCall(element);
    const written = attributesOf(element, {
      name: requiredText("Its name in the result."),
      column: optionalText,
      "query-param": optionalText,
      value: optionalText,
      namespace: optionalText,
      xsdType: optionalText,
      optional: optionalFlag,
      requiredRoles: optionalText,
      export: optionalText,
      exportType: choice(["SCALAR", "ARRAY"], { doc: "" }),
      arrayName: optionalText,
    });
    refuseRoles(written.requiredRoles, element);
    if (written.arrayName !== undefined || written.column?.endsWith("]"))
      throw unsupported(element, "Select its parts as columns, or with a nested query.", "An SQL array or structure");
    const name = checkedName(written.name, element);
    const namespace = written.namespace ?? inherited;
    const constant = written.value === undefined ? undefined : ({ from: "constant", key: written.value } as const);
    const origin = originOf(written.column, written["query-param"]) ?? constant;
    if (!origin) return { kind: "group", name, namespace, content: readContent(element, namespace) };
    return {
      ...origin,
      kind: element.name as Field["kind"],
      name,
      namespace,
      xsdType: written.xsdType?.split(":").at(-1) ?? "string",
      isOptional: written.optional === true,
      exported:
        written.export === undefined ? undefined : { name: written.export, isList: written.exportType === "ARRAY" },
    };
  });
}

/** `"@query": "$parameter->column, …"` */
function jsonCall(queryId: string, text: string, element: XmlElement): Call {
  const given = text.split(",").map((pair): Argument => {
    const [, name, spelling] = /^\s*\$(\S+?)\s*->\s*(\S+)\s*$/.exec(pair) ?? [];
    if (name === undefined) throw invalid(element, `The nested query ${queryId} takes "$name->name", not "${pair}".`);
    return { from: "parameter", key: spelling!.toLowerCase(), name, spelling: spelling! };
  });
  return { kind: "call", element, queryId, arguments: given };
}

/** `"name": "$column(type:integer;optional:true)"` */
function jsonField(name: string, text: string, namespace: string, element: XmlElement): Field {
  const [, column, listed] = /^\s*\$([^(]+?)\s*(?:\((.*)\))?\s*$/.exec(text) ?? [];
  if (column === undefined) throw invalid(element, `The value of "${name}" must be a column, as "$name".`);
  const pairs = listed?.split(";").map((pair) => pair.split(":").map((part) => part.trim())) ?? [];
  const { type = "string", optional, requiredRoles, ...others } = Object.fromEntries(pairs) as Record<string, string>;
  refuseRoles(requiredRoles, element);
  const [unknown] = Object.keys(others);
  if (unknown !== undefined)
    throw invalid(element, `"${name}" has no option "${unknown}".`, "There are type and optional.");
  const isOptional = optional === "true";
  return { kind: "element", name, namespace, from: "column", key: column.toLowerCase(), xsdType: type, isOptional };
}

function jsonContent(record: unknown, namespace: string, element: XmlElement): Content[] {
  if (!isRow(record)) throw invalid(element, "A row of a JSON result must be an object, and can hold no list.");
  return (entriesInOrder(record) as [string, unknown][]).map(([name, value]): Content => {
    if (name.startsWith("@")) return jsonCall(name.slice(1), String(value), element);
    checkedName(name, element);
    if (typeof value === "string") return jsonField(name, value, namespace, element);
    return { kind: "group", name, namespace, content: jsonContent(value, namespace, element) };
  });
}

function parseLoosely(text: string, element: XmlElement): unknown {
  const strict = text.replaceAll(JSON_WORD, (word, quoted?: string, bare?: string) => {
    if (word === ",") return "";
    return word.startsWith('"') ? word : JSON.stringify(quoted ?? bare!.trim());
  });
  try {
    return parseJson(strict);
  } catch (error) {
    const hint = 'Write it as {"Orders": {"Order": [{"id": "$id"}]}}.';
    throw invalid(element, `The result's mapping is not JSON: ${messageOf(error)}`, hint);
  }
}

function jsonMapping(element: XmlElement, namespace: string): Pick<Mapping, "wrapper" | "rowName" | "content"> {
  const parsed = parseLoosely(textIn(element), element);
  const [[wrapper, inside] = [], second] = isRow(parsed) ? Object.entries(parsed) : [];
  if (wrapper === undefined || second || !isRow(inside))
    throw invalid(element, "A JSON result must have one member at its top, which is an object.");
  const [[rowName, rows] = [], sibling] = Object.entries(inside);
  const hasRows = Array.isArray(rows) && rows.length === 1 && !sibling;
  return {
    wrapper: checkedName(wrapper, element),
    rowName: hasRows ? checkedName(rowName!, element) : undefined,
    content: jsonContent(hasRows ? rows[0] : inside, namespace, element),
  };
}

export function readMapping(element: XmlElement, queryId: string, inherited: string): Mapping {
  const written = attributesOf(element, {
    element: optionalText,
    rowName: optionalText,
    defaultNamespace: optionalText,
    outputType: choice(["xml", "json", "rdf"], { doc: "", default: "xml" }),
    useColumnNumbers: optionalFlag,
    escapeNonPrintableChar: optionalFlag,
    xsltPath: optionalText,
    rdfBaseURI: optionalText,
  });
  if (written.outputType === "rdf") throw unsupported(element, "Map it to XML or JSON.", "A result in RDF");
  if (written.xsltPath !== undefined)
    throw unsupported(element, "Call the service from a proxy with <dataServiceCall>, and add <xslt>.", '"xsltPath"');
  const namespace = written.defaultNamespace ?? inherited;
  const common = {
    byNumber: written.useColumnNumbers === true,
    replacesControls: written.escapeNonPrintableChar === true,
  };
  if (written.outputType === "json") {
    const own = `${namespace.replace(/\/$/, "")}/${queryId}`;
    return { ...common, namespace: own, ...jsonMapping(element, own) };
  }
  const [wrapper, rowName] = [written.element, written.rowName].map((name) =>
    name?.trim() ? checkedName(name, element) : undefined,
  );
  return { ...common, namespace, wrapper, rowName, content: readContent(element, namespace) };
}
