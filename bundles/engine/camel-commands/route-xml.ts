import type {
  Configured,
  ErrorHandlerDefinition,
  Expression,
  RouteDefinition,
  Settings,
  Step,
} from "caravanserai/routes";

interface Element {
  readonly name: string;
  readonly attributes?: Settings;
  readonly text?: string;
  readonly children?: readonly Element[];
}

const HANDLER_ELEMENTS = { default: "defaultErrorHandler", deadLetter: "deadLetterChannel", none: "noErrorHandler" };
const ESCAPES: Readonly<Record<string, string>> = { "&": "&amp;", "<": "&lt;", '"': "&quot;", "\n": "&#10;" };

function shown(value: unknown): string {
  if (typeof value === "function") return `TypeScript ${value.name || "function"}`;
  if (Array.isArray(value)) return value.map(shown).join(",");
  return typeof value === "object" && value !== null
    ? `TypeScript ${(value as object).constructor?.name ?? "object"}`
    : String(value);
}

function configured(name: string, { options }: Configured, children?: readonly Element[]): Element {
  return { name, attributes: options, children };
}

function expression({ language, text, run, value, options }: Expression): Element {
  const written = options?.trim === undefined ? text?.trim() : text;
  return { name: language, attributes: options, text: run || value !== undefined ? shown(run ?? value) : written };
}

function step({ kind, id, description, options, ...held }: Step): Element {
  const exceptions = (held.exceptions ?? []).map((text) => ({ name: "exception", text }));
  const named = Object.entries(held.expressions ?? {}).map(([name, inner]) => ({
    name,
    children: [expression(inner)],
  }));
  const parts = Object.entries(held.parts ?? {}).map(([name, part]) =>
    configured(name, part, kind === "loadBalance" ? [...exceptions, ...named] : []),
  );
  return {
    name: kind,
    attributes: {
      id,
      description,
      ...options,
      ...(held.data !== undefined && kind === "validate" && { schema: held.data }),
    },
    children: [
      ...(kind === "loadBalance" ? parts : [...exceptions, ...parts, ...named]),
      ...(held.expression ? [expression(held.expression)] : []),
      ...(held.dataFormat ? [configured(held.dataFormat.name, held.dataFormat)] : []),
      ...(held.steps ?? []).map(step),
    ],
  };
}

function errorHandler(handler: ErrorHandlerDefinition): Element {
  const policy = handler.redeliveryPolicy ? [configured("redeliveryPolicy", handler.redeliveryPolicy)] : [];
  return { name: "errorHandler", children: [configured(HANDLER_ELEMENTS[handler.type], handler, policy)] };
}

/** Secrets are masked before the text is escaped, which would hide them from `mask`. */
export function routeXml(route: RouteDefinition, mask: (text: string) => string): string {
  const escape = (text: string, special: RegExp): string =>
    mask(text).replaceAll(special, (character) => ESCAPES[character]!);
  const write = ({ name, attributes = {}, text, children = [] }: Element, indent: string): string => {
    const written = Object.entries(attributes).filter(([, value]) => value !== undefined);
    const open = `${indent}<${name}${written.map(([key, value]) => ` ${key}="${escape(shown(value), /[&<"\n]/g)}"`).join("")}`;
    if (children.length > 0)
      return [`${open}>`, ...children.map((child) => write(child, `${indent}  `)), `${indent}</${name}>`].join("\n");
    return text ? `${open}>${escape(text, /[&<]/g)}</${name}>` : `${open}/>`;
  };
  const sources = route.from.map(({ uri, id }) => ({ name: "from", attributes: { id, uri } }));
  const children = [
    ...(route.errorHandler ? [errorHandler(route.errorHandler)] : []),
    ...sources,
    ...route.steps.map(step),
  ];
  return write(
    { name: "route", attributes: { id: route.id, description: route.description, ...route.options }, children },
    "",
  );
}
