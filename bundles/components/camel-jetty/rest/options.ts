import { choice, flag, integer, list, text, type Options, type Values } from "caravanserai";
import { readOptions } from "caravanserai/internal";
import type { Configured } from "caravanserai/routes";

const DESCRIBES = "Only describes the API.";
const BINDING_MODES = ["off", "auto", "json", "xml", "json_xml"] as const;

/** Each may be set on the configuration, a `rest` or a verb; the innermost holds. */
const inherited = {
  bindingMode: choice(BINDING_MODES, {
    doc: "Turns JSON or XML requests into objects, and the reply back; off by default.",
  }),
  skipBindingOnErrorCode: flag({ doc: "Leaves a reply with a status from 300 as it is.", default: true }),
  clientRequestValidation: flag({
    doc: "Refuses a request of the wrong type (415, 406), or without its required parameters (400).",
  }),
  clientResponseValidation: flag({
    doc: "Answers 500 in place of a reply that does not fit `produces`, or the contract.",
  }),
  enableCORS: flag({ doc: "Lets pages of other origins call it." }),
  enableNoContentResponse: flag({ doc: "Answers 204 for an empty list or object." }),
};

const shared = {
  ...inherited,
  path: text({ doc: "Its part of the path; a segment such as {id} becomes a header.", default: "", aliases: ["uri"] }),
  consumes: list({ doc: "The content types of requests." }),
  produces: list({ doc: "The content types of replies." }),
  disabled: flag({ doc: "Leaves it out." }),
  apiDocs: text({ doc: DESCRIBES, aliases: ["tag", "deprecated", "description"] }),
};

export const configurationOptions = {
  ...inherited,
  component: text({
    doc: "Any of the HTTP server's names; they are all the same server.",
    aliases: ["producerComponent", "apiComponent"],
  }),
  scheme: choice(["http", "https"], { doc: "https needs a certificate, as an endpointProperty or in etc/http.cfg." }),
  host: text({ doc: "The address to listen on; that of etc/http.cfg by default." }),
  port: integer({ doc: "The port to listen on; that of etc/http.cfg by default.", min: 0, max: 65_535 }),
  contextPath: text({ doc: "Goes before every path.", default: "" }),
  apiContextPath: text({ doc: "Serves an OpenAPI description of the services at this path." }),
  apiHost: text({
    doc: DESCRIBES,
    aliases: [
      "apiContextRouteId",
      "apiContextListing",
      "apiVendorExtension",
      "useXForwardHeaders",
      "inlineRoutes",
      "hostNameResolver",
    ],
  }),
  jsonDataFormat: text({
    doc: "There is one reader each for JSON and XML, whatever is named.",
    aliases: ["xmlDataFormat"],
  }),
};

export const restOptions = shared;

export const openApiOptions = {
  specification: text({ doc: "The contract: an OpenAPI 3.0 or 3.1 file, in JSON or YAML.", required: true }),
  missingOperation: choice(["fail", "ignore"], {
    doc: "Whether an operation must have its direct: route in this context.",
    default: "fail",
  }),
  apiContextPath: text({ doc: "Serves the contract at this path." }),
  routeId: text({ doc: "What the ids of its routes start with; the contract's file name by default." }),
  disabled: flag({ doc: "Leaves it out." }),
};

export const verbOptions = {
  ...shared,
  type: text({ doc: "The Java class of the request, which binding reads as a plain object." }),
  outType: text({ doc: "The Java class of the reply. Its simple name is the root element of an XML reply." }),
  routeId: text({ doc: "The id of its route." }),
};

export const paramOptions = {
  name: text({ doc: "The name of the parameter or header.", required: true }),
  type: choice(["path", "query", "header", "body", "formData"], {
    doc: "Where it stands in the request.",
    default: "path",
  }),
  required: flag({ doc: "With clientRequestValidation, a request without it gets 400.", default: true }),
  defaultValue: text({ doc: "The header's value when the request has none." }),
  allowableValues: list({ doc: "With clientRequestValidation, any other value gets 400." }),
  dataType: text({
    doc: "With clientRequestValidation, an integer, number or boolean must be one.",
    default: "string",
  }),
  description: text({ doc: DESCRIBES }),
  dataFormat: text({ doc: DESCRIBES, aliases: ["arrayType", "collectionFormat", "examples", "access"] }),
};

export type Param = Values<typeof paramOptions>;

function entriesOf(settings: Configured["options"]): [string, string][] {
  return Object.entries(settings ?? {})
    .filter(([, value]) => value !== undefined)
    .map(([name, value]) => [name, String(value)]);
}

/** Reads an element's options over those that it inherits from the elements around it, outermost first. */
export function readElement<O extends Options>(
  options: O,
  subject: string,
  element: Configured,
  around: readonly Configured[] = [],
): Values<O> {
  const passedDown = around
    .flatMap((outer) => entriesOf(outer.options))
    .filter(([name]) => name in inherited || /^(consumes|produces|disabled)$/.test(name));
  return readOptions(options, [...passedDown, ...entriesOf(element.options)], { subject, at: element.at });
}
