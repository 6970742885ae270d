import { choice, flag, Problem, text, type Values } from "caravanserai";
import { messageOf } from "caravanserai/internal";
import { dataFormat, isDeclaredBean, type Codec, type LibraryClass, type Site } from "caravanserai/camel-core";
import { documentOf } from "caravanserai/camel-xpath";
import type { Exchange } from "caravanserai/routes";
import {
  bodyOf,
  detached,
  envelopeAround,
  faultElement,
  faultOf,
  headerOf,
  isEnvelope,
  isFault,
  soapFaultFrom,
  type FaultDetails,
  type SoapVersion,
} from "caravanserai/soap";
import { firstParameter, simpleName, validationError } from "caravanserai/values";
import { expandedName, parseExpandedName, readRoot, rootFor, writeElement, type Field } from "caravanserai/xml-binding";
import { CONTEXT_OPTIONS, contextOf, finisher, prefixesOf, type BindingContext } from "./context.ts";
import { validatorOf } from "./validation.ts";

const HEADER_LIST = "org.apache.camel.dataformat.soap.UNMARSHALLED_HEADER_LIST";
const STRATEGIES = ["TypeName", "QName", "ServiceInterface", "XmlRootElementPreferringElementName"];

/** A `QName` bean, or the text of one, as `{namespace}name`. */
export function qualifiedNameOf(value: unknown): string {
  if (!isDeclaredBean(value)) return String(value);
  return qualifiedNameFrom(value.arguments);
}

function qualifiedNameFrom([first, second]: readonly unknown[]): string {
  return second === undefined ? String(first) : expandedName({ namespace: String(first), name: String(second) });
}

export const NAME_CLASSES: readonly LibraryClass[] = [
  {
    names: ["javax.xml.namespace.QName"],
    summary: "An XML name, as the text `{namespace}name`.",
    create: (bean) => qualifiedNameFrom(bean.arguments),
  },
  {
    names: STRATEGIES.map((name) => `org.apache.camel.dataformat.soap.name.${name}Strategy`),
    summary: "Says what the soap format calls the element in the body.",
    create: () => ({}),
  },
];

const options = {
  ...CONTEXT_OPTIONS,
  version: choice(["1.1", "1.2"], { doc: "The version of SOAP to write. Both are read.", default: "1.1" }),
  elementNameStrategy: text({
    doc: "A bean of one of Camel's strategies. By default the element is named after the object's type.",
    aliases: ["elementNameStrategyRef"],
  }),
  ignoreUnmarshalledHeaders: flag({ doc: "Does not keep the envelope's headers in a header of the message." }),
};

/** Each class as an element: its own, or else one that is named after its type. */
function elementsFor({ roots, types }: BindingContext): Field[] {
  const rootless = types.filter((type) => type.name !== "" && !roots.some((root) => root.type === type));
  return [...roots, ...rootless.map((type): Field => ({ ...type, kind: "field", key: type.name, type }))];
}

async function namerOf(reference: string | undefined, site: Site): Promise<(element: Field) => Field> {
  if (reference !== undefined) await site.bean(reference);
  const bean = site.surroundings.beans.get(reference?.replace(/^#(bean:)?/, "") ?? "");
  const strategy = isDeclaredBean(bean) && bean.declaredBean === "library" ? simpleName(bean.className) : undefined;
  if (reference === undefined || strategy === "TypeNameStrategy")
    return (element) => {
      const { type } = element;
      return type.kind === "complex" && type.name
        ? { ...element, name: type.name, namespace: type.namespace }
        : element;
    };
  if (strategy === undefined || !isDeclaredBean(bean))
    throw new Problem("OPTION_UNSUPPORTED", {
      message: `"${reference}" is not one of Camel's own strategies for element names.`,
      hint: "Use a QNameStrategy, or give the class a root in its layout.",
    });
  if (strategy !== "QNameStrategy") return (element) => element;
  const name = parseExpandedName(qualifiedNameOf(bean.arguments[0]));
  return (element) => ({ ...element, ...name });
}

async function codecOf(settings: Values<typeof options>, site: Site): Promise<Codec> {
  const version: SoapVersion = settings.version === "1.2" ? "soap12" : "soap11";
  const context = await contextOf(settings, site);
  const validate = context.schemas && (await validatorOf(context.schemas, site));
  const elements = elementsFor(context);
  const name = await namerOf(settings.elementNameStrategy, site);
  const readable = [...elements, ...elements.map(name)];
  const prefixes = await prefixesOf(settings.namespacePrefix, site);
  const finish = finisher(settings.encoding, { declares: true, indents: false });
  const contentOf = (x: Exchange): string => {
    const failure = x.properties.get("CamelExceptionCaught");
    if (failure) return faultElement(version, faultOf(messageOf(failure), failure as FaultDetails)).toString();
    const body = firstParameter(x.body);
    const element = rootFor(body, elements);
    if (context.roots.includes(element)) validate?.(writeElement(element, body), "What was written");
    return writeElement(name(element), body, { prefixes });
  };
  return {
    marshal: (x) => finish(envelopeAround(version, "", contentOf(x)), x),
    unmarshal(x) {
      const document = documentOf(x);
      const envelope = document.kind === "element" ? document : document.elements[0]!;
      if (!isEnvelope(envelope))
        throw validationError(`The body is no SOAP envelope, but <${envelope.qualifiedName}>.`);
      const blocks = headerOf(envelope)?.elements.map((block) => detached(block).toString()) ?? [];
      if (blocks.length > 0 && !settings.ignoreUnmarshalledHeaders) x.headers.setFrom("soap", HEADER_LIST, blocks);
      const [payload] = bodyOf(envelope).elements;
      if (!payload) return null;
      if (isFault(payload)) throw soapFaultFrom(payload);
      validate?.(payload.toString(), "The body");
      return readRoot(payload, readable, { strict: false });
    },
  };
}

export const soapFormat = dataFormat({
  names: ["soap", "soapjaxb"],
  summary: "A plain object inside a SOAP envelope, bound as by `jaxb`. A fault is a failure.",
  options,
  prepare: codecOf,
  create: codecOf,
});
