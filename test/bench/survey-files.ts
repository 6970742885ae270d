// A workload's steps are written once, as the items of Camel's YAML, and become a YAML file and the XML file that means
// the same.
import { stringify } from "yaml";
import { escapeXml } from "../support/sql.ts";

const ELEMENTS = new Set([
  "simple",
  "constant",
  "header",
  "variable",
  "exchangeProperty",
  "xpath",
  "jsonpath",
  "groovy",
  "xtokenize",
  "exception",
  "jq",
  "js",
]);

function element(name, value) {
  if (Array.isArray(value))
    return value.map((item) => (name === "steps" ? element(...Object.entries(item)[0]) : element(name, item))).join("");
  if (typeof value !== "object") return `<${name}>${escapeXml(String(value))}</${name}>`;
  const { expression = "", ...rest } = value;
  const isAttribute = ([key, item]) => typeof item !== "object" && !ELEMENTS.has(key);
  const attributes = Object.entries(rest)
    .filter(isAttribute)
    .map(([key, item]) => ` ${key}="${escapeXml(String(item))}"`);
  const children = Object.entries(rest)
    .filter((entry) => !isAttribute(entry))
    .map((entry) => element(...entry));
  return `<${name}${attributes.join("")}>${escapeXml(expression)}${children.join("")}</${name}>`;
}

/** `routes` are pairs of a source and its steps. */
export const xmlFile = (routes, more = "") =>
  `<routes>${more}${routes.map(([uri, steps]) => element("route", { from: { uri }, steps })).join("")}</routes>`;
export const yamlFile = (routes) =>
  stringify(
    routes.map(([uri, steps]) => ({ route: { from: { uri, steps } } })),
    { aliasDuplicateObjects: false },
  );
