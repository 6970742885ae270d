// Short ways to write a case's XML.
import { escapeXml, route } from "../../../support/route-xml.ts";

export { route, to } from "../../../support/route-xml.ts";

/** `element("split", { streaming: true }, …children)`. */
export function element(name, attributes = {}, ...children) {
  const written = Object.entries(attributes).map(([key, value]) => ` ${key}="${escapeXml(String(value))}"`);
  return `<${name}${written.join("")}>${children.join("")}</${name}>`;
}

export const block = (name, ...children) => element(name, {}, ...children);
export const language = (name, text, attributes) => element(name, attributes, escapeXml(text));
export const simple = (text, attributes) => language("simple", text, attributes);
export const constant = (text) => language("constant", String(text));
export const tokenize = (token, attributes) => element("tokenize", { token, ...attributes });
export const setBody = (text) => block("setBody", simple(text));
export const setHeader = (name, text) => element("setHeader", { name }, simple(text));
export const setProperty = (name, text) => element("setProperty", { name }, simple(text));
export const setVariable = (name, text) => element("setVariable", { name }, simple(text));
export const mock = (name = "out") => `<to uri="mock:${name}"/>`;
export const raise = (type = "java.lang.IllegalStateException") =>
  element("throwException", { exceptionType: type, message: "no ${body}" });
export const raiseOn = (body, type) => block("filter", simple(`\${body} == '${body}'`), raise(type));
export const exception = (type = "java.lang.Exception") => block("exception", type);
export const handled = block("handled", constant(true));
export const strategy = (name) => `#class:org.apache.camel.processor.aggregate.${name}AggregationStrategy`;

const messageOf = (given) => (given?.body !== undefined || given?.headers ? given : { body: given });

/**
 * Sends each message, or bare body, through the steps. `more` may hold further `routes`. Unless it `fails`, Camel must
 * run it.
 */
export function flow(id, steps, messages = ["a"], { routes = "", ...more } = {}) {
  return {
    id,
    routes: route("direct:in", [steps].flat().join("")) + routes,
    send: messages.map(messageOf),
    fails: false,
    ...more,
  };
}
