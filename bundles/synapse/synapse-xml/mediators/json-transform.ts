// jsontransform makes JSON of the payload, by rules of its own or in the shape of a schema.
import { flag, text } from "caravanserai";
import { readOptions, type XmlElement } from "caravanserai/internal";
import { validationError } from "caravanserai/camel-core";
import { parseJson, stringifyJson } from "caravanserai/json";
import type { Exchange, Step } from "caravanserai/routes";
import { bodyOf } from "caravanserai/soap";
import { step } from "../flow/steps.ts";
import { envelopeOf, jsonOf, setBody } from "../message/envelope.ts";
import { xmlToJson, type JsonMapping } from "../message/json-xml.ts";
import { insideBraces } from "../message/shorthand.ts";
import { attributesOf, childrenOf, invalid, unsupported } from "../read/elements.ts";
import type { Reading } from "../read/reading.ts";
import { optionalFlag, optionalText, requiredText, wholeMatch } from "../read/values.ts";
import { plainJson } from "./checking.ts";
import { shaped, type Shape } from "./json-shapes.ts";
import { schemaChecker } from "./schemas.ts";

const PREFIX = "synapse.commons.";
const onByDefault = flag({ doc: "", default: true });
const SETTINGS = {
  "json.output.autoPrimitive": onByDefault,
  "json.output.disableAutoPrimitive.regex": optionalText,
  "json.preserve.namespace": optionalFlag,
  "json.output.namespaceSepChar": text({ doc: "", default: "_" }),
  enableXmlNilReadWrite: optionalFlag,
  enableXmlNullForEmptyElement: onByDefault,
};
/** The settings that can have only one value here. */
const FIXED = new Map([
  ["json.output.jsonoutAutoArray", "true"],
  ["json.output.jsonoutMultiplePI", "true"],
  ["json.output.enableNSDeclarations", "false"],
  ["json.buildValidNCNames", "true"],
  ["json.json.output.disableAutoPrimitive.customReplaceRegex", ""],
  ["json.json.output.disableAutoPrimitive.customReplaceSequence", ""],
]);

function readMapping(element: XmlElement, properties: readonly XmlElement[], reading: Reading): JsonMapping {
  const written: [string, string][] = [];
  for (const property of properties) {
    const { name, value } = attributesOf(property, {
      name: requiredText("The setting."),
      value: requiredText("Its value."),
    });
    const key = name.startsWith(PREFIX) ? name.slice(PREFIX.length) : "";
    if (Object.hasOwn(SETTINGS, key)) written.push([key, value.trim()]);
    else if (!FIXED.has(key))
      reading.warn(property, `<jsontransform> has no setting "${name}", here or in WSO2.`, "OPTION_IGNORED");
    else if (value.trim().toLowerCase() !== FIXED.get(key))
      throw unsupported(
        property,
        "Remove it, and give the JSON its types and lists with a schema.",
        `${name}=${value}`,
      );
  }
  const settings = readOptions(SETTINGS, written, { subject: "<jsontransform>", at: element.at });
  const pattern = settings["json.output.disableAutoPrimitive.regex"];
  const textual = pattern === undefined ? undefined : wholeMatch(pattern, element);
  return {
    staysText: (value) => !settings["json.output.autoPrimitive"] || (textual?.test(value) ?? false),
    prefixSeparator: settings["json.preserve.namespace"] ? settings["json.output.namespaceSepChar"][0] : undefined,
    emptyIsText: !settings.enableXmlNullForEmptyElement,
    readsNil: settings.enableXmlNilReadWrite,
  };
}

export function jsontransform(element: XmlElement, reading: Reading): Step {
  const { schema: key } = attributesOf(element, { schema: optionalText });
  const { property: properties } = childrenOf(element, "property");
  if (key === undefined && properties.length === 0)
    throw invalid(element, '<jsontransform> needs a "schema" or a <property>.');
  if (key?.startsWith("{") || insideBraces(key ?? "") !== undefined)
    throw unsupported(element, "Choose among several <jsontransform> with a <switch>.", "A computed schema");
  const mapping = properties.length > 0 ? readMapping(element, properties, reading) : undefined;
  const readSchema = key === undefined ? undefined : reading.resource(key, element);
  const valueOf = (x: Exchange): unknown => {
    if (!mapping) return jsonOf(x);
    const [payload] = bodyOf(envelopeOf(x)).elements;
    return payload ? xmlToJson(payload, mapping) : {};
  };
  return step(element, key, {
    async create(site) {
      const schema = readSchema?.();
      if (!schema) return (x) => setBody(x, stringifyJson(valueOf(x)), "json");
      const shape = parseJson(schema.text, key) as Shape;
      const checker = await schemaChecker([schema], new Map(), site);
      if (checker.kind !== "json") throw invalid(element, `"${key}" is no JSON Schema.`);
      return (x) => {
        const result = shaped(valueOf(x), shape, shape);
        const faults = checker.check(plainJson(result));
        if (faults.length > 0)
          throw validationError(faults.map(({ path, message }) => `${path}: ${message}`).join("; "), faults);
        setBody(x, stringifyJson(result), "json");
      };
    },
  });
}
