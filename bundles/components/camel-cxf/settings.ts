// An endpoint's settings come from its bus, then its bean, then its URI. The later stand over the earlier.
import { Problem, Unmet, type Options, type Place, type Values } from "caravanserai";
import { didYouMean } from "caravanserai/internal";
import {
  findOmitted,
  isDeclaredBean,
  type DeclaredBean,
  type Described,
  type Endpoint,
  type Site,
} from "caravanserai/camel-core";
import { qualifiedNameOf } from "caravanserai/camel-jaxb";
import { isPlainObject } from "caravanserai/values";
import { CLASS, effectOf, isWithoutEffect, type Abilities } from "./classes.ts";
import { headerFiltersOf, type HeaderFilters } from "./header-filters.ts";
import type { SHARED_OPTIONS, SharedValues } from "./options.ts";
import { ownOf, type Own } from "./own.ts";
import { reportUnread } from "./unread.ts";

type Table = Readonly<Record<string, unknown>>;

const EXTENSION_LISTS = [
  "features",
  "inInterceptors",
  "outInterceptors",
  "inFaultInterceptors",
  "outFaultInterceptors",
  "handlers",
  "providers",
  "binding",
  "bindingConfig",
  "dataBinding",
] as const;
type ExtensionList = (typeof EXTENSION_LISTS)[number];

/** Options that a bus may hold for one kind of endpoint, and which the other kind passes over. */
const ONE_KIND_ONLY = /^(ws-)?security\.|mtom|dataFormat/i;
const HTTP_TRANSPORT = /\/(http|HTTP)\/?$/;
const CAMEL_BEAN_PROPERTIES = ["camelContext", "beanId", "name", "publish", "start", "entrance", "synchronous"];

export interface Settings<O extends Options> {
  readonly values: Values<O> & SharedValues;
  readonly address: string | undefined;
  readonly bean: DeclaredBean | undefined;
  readonly at: Place | undefined;
  readonly abilities: Abilities;
  /** The user's own classes in each list. */
  readonly own: Readonly<Record<ExtensionList, readonly Own[]>>;
  readonly headerFilters: HeaderFilters;
  /** The settings that hold more than text, as they are written. */
  readonly held: Table;
  /** The options of the URI that are not described. */
  readonly extra: readonly (readonly [string, string])[];
}

export interface Kind<O extends Options> extends Described<O> {
  /** The classes of its beans. */
  readonly classes: readonly string[];
  /** The names of its settings that hold more than text. */
  readonly held: readonly string[];
}

export function declaredBeans(site: Site, classes: readonly string[]): DeclaredBean[] {
  return [...new Set(site.surroundings.beans.values())]
    .filter(isDeclaredBean)
    .filter((bean) => classes.includes(bean.className));
}

function referredTo(reference: string, site: Site): unknown {
  const { beans } = site.surroundings;
  const id = reference.trim().replace(/^#(bean:)?/, "");
  if (beans.has(id)) return beans.get(id);
  const hint = didYouMean(id, beans.keys()) ?? "Define it in one of this bundle's files.";
  throw new Unmet("REFERENCE_MISSING", { message: `There is no bean "${id}".`, hint });
}

function endpointBean(id: string, classes: readonly string[], site: Site): DeclaredBean {
  const bean = referredTo(id, site);
  if (isDeclaredBean(bean) && classes.includes(bean.className)) return bean;
  throw new Problem("OPTION_INVALID", {
    message: `The bean "${id}" is not an endpoint of this kind.`,
    hint: "cxf: takes a cxfEndpoint, and cxfrs: an rsServer or an rsClient.",
  });
}

/** The beans in a list, in a list of lists, or behind `#a,#b`. */
function beansIn(value: unknown, site: Site): unknown[] {
  if (Array.isArray(value)) return value.flatMap((item) => beansIn(item, site));
  if (typeof value !== "string") return value === undefined || value === null ? [] : [value];
  return value.split(",").flatMap((reference) => {
    const known = site.surroundings.beans.get(reference.trim().replace(/^#(bean:)?/, ""));
    return typeof known === "object" ? beansIn(known, site) : reference;
  });
}

async function extensionsOf(
  tables: readonly Table[],
  site: Site,
): Promise<Pick<Settings<Options>, "abilities" | "own">> {
  const abilities: Abilities = {};
  const own = {} as Record<ExtensionList, Own[]>;
  for (const list of EXTENSION_LISTS) {
    own[list] = [];
    for (const bean of tables.flatMap((table) => beansIn(table[list], site))) {
      const effect = isDeclaredBean(bean) && bean.declaredBean === "library" ? effectOf(bean.className) : undefined;
      if (!effect) {
        own[list].push(await ownOf(bean, site));
        continue;
      }
      const declared = bean as DeclaredBean;
      Object.assign(abilities, effect(declared));
      if (!isWithoutEffect(declared.className)) reportUnread(declared, site);
    }
  }
  const [binding] = [...own.binding, ...own.bindingConfig, ...own.dataBinding];
  if (binding)
    throw new Problem("OPTION_UNSUPPORTED", {
      message: `${binding.name} cannot be an endpoint's binding.`,
      hint: "Shape the message in steps of the route.",
    });
  return { abilities, own };
}

/** A map of properties is open to any key in CXF, so one that means nothing here gets a warning. */
function knownProperties(map: Table, kind: Kind<Options>, at: Place | undefined, site: Site, isBus = false): Table {
  const spellings = Object.entries(kind.options).flatMap(([name, { aliases = [] }]) => [name, ...aliases]);
  const known = new Set([...spellings, ...kind.held, ...CAMEL_BEAN_PROPERTIES].map((name) => name.toLowerCase()));
  const entries = Object.entries(map).filter(([key]) => {
    if (known.has(key.toLowerCase()) || findOmitted(kind.omitted ?? [], key)) return true;
    if (isBus && ONE_KIND_ONLY.test(key) && !kind.options.dataFormat) return false;
    if (/^(ws-|rs\.)?security\./.test(key))
      throw new Problem("OPTION_UNSUPPORTED", {
        at,
        message: `The property "${key}" is not supported.`,
        hint: "Of WS-Security there are UsernameToken and Timestamp. Protect the rest with TLS.",
      });
    const message = `The property "${key}" has no effect here.`;
    site.report(new Problem("NO_EFFECT", { at, severity: "warning", message, hint: didYouMean(key, spellings) }));
    return false;
  });
  return Object.fromEntries(entries);
}

function tableOf(value: unknown): Table {
  return isPlainObject(value) && !isDeclaredBean(value) ? value : {};
}

function propertiesInUri(endpoint: Endpoint<typeof SHARED_OPTIONS>, site: Site): Table {
  const { options, extra } = endpoint;
  const single = extra.flatMap(([name, value]) => {
    const key = /^properties\.(.+)/.exec(name)?.[1];
    return key === undefined ? [] : [[key, value] as const];
  });
  return { ...tableOf(options.properties && referredTo(options.properties, site)), ...Object.fromEntries(single) };
}

function textOf(value: unknown, site: Site): unknown {
  if (Array.isArray(value)) return value.map((item) => textOf(item, site));
  if (!isDeclaredBean(value)) return typeof value === "string" ? site.fill(value).trim() : value;
  return value.className === "javax.xml.namespace.QName" ? qualifiedNameOf(value) : `#${value.id}`;
}

export async function readSettings<O extends Options>(
  endpoint: Endpoint<O & typeof SHARED_OPTIONS>,
  kind: Kind<O>,
  site: Site,
): Promise<Settings<O>> {
  const shared = endpoint as Endpoint<typeof SHARED_OPTIONS>;
  const id = /^bean:(?:\/\/)?(.*)$/.exec(endpoint.path)?.[1];
  const bean = id === undefined ? undefined : endpointBean(id, kind.classes, site);
  const at = bean?.at ?? site.at;
  const inUri = Object.fromEntries([...endpoint.written].map((name) => [name, (endpoint.options as Table)[name]]));
  const busName = String(textOf(inUri.bus ?? bean?.properties.bus ?? "cxf", site)).replace(/^#/, "");
  const buses = declaredBeans(site, CLASS.buses).filter(
    (bus) =>
      (bus.properties.id ?? bus.id) === busName || (bus.properties.bus ?? bus.properties.name ?? "cxf") === busName,
  );
  const written: Record<string, unknown> = {};
  for (const bus of buses)
    Object.assign(written, knownProperties(tableOf(bus.properties.properties), kind, bus.at, site, true));
  Object.assign(written, bean?.properties, knownProperties(tableOf(bean?.properties.properties), kind, at, site));
  Object.assign(written, knownProperties(propertiesInUri(shared, site), kind, site.at, site));
  const { transportId = "/http" } = written;
  if (!HTTP_TRANSPORT.test(String(transportId)))
    throw new Problem("OPTION_UNSUPPORTED", {
      at,
      message: `The transport ${transportId} is not supported.`,
      hint: "Only HTTP is. For SOAP on a queue, use jms: with the soap data format.",
    });
  const held = Object.fromEntries(kind.held.map((name) => [name, inUri[name] ?? written[name]]));
  const taken = [...EXTENSION_LISTS, ...kind.held, ...CAMEL_BEAN_PROPERTIES, "properties", "transportId"];
  const plain = Object.entries(written).filter(([name]) => !taken.includes(name));
  const options = Object.fromEntries(plain.map(([name, value]) => [name, textOf(value, site)]));
  const fromBeans = site.settings({ options, at }, kind, bean ? `"${bean.id}"` : `${endpoint.scheme}:`);
  const [strategy] = beansIn(inUri.headerFilterStrategy ?? written.headerFilterStrategy, site);
  const headerFilters = await headerFiltersOf(strategy, site);
  const values = {
    ...fromBeans,
    ...inUri,
    ...(!headerFilters.relaysHeaders && { relayHeaders: false }),
  } as Settings<O>["values"];
  return {
    values,
    bean,
    at,
    held,
    headerFilters,
    address: (bean ? values.address : endpoint.path || values.address) || undefined,
    extra: endpoint.extra.filter(([name]) => !name.startsWith("properties.")),
    ...(await extensionsOf([...buses.map(({ properties }) => properties), bean?.properties ?? {}, inUri], site)),
  };
}

/** The beans or references that a setting holds. */
export function heldBeans({ held }: Settings<Options>, name: string, site: Site): unknown[] {
  return beansIn(held[name], site);
}

export function refuseExtra({ extra }: Settings<Options>, scheme: string, options: Options): void {
  const name = extra[0]?.[0];
  if (name === undefined) return;
  const hint = didYouMean(name, Object.keys(options));
  throw new Problem("OPTION_UNKNOWN", { message: `${scheme}: has no option "${name}".`, hint });
}

/** Which messages `schemaValidationEnabled` covers, for a server or a client. */
export function validatedSides(
  { values }: Settings<Options>,
  isServer: boolean,
): { arriving: boolean; leaving: boolean } {
  const written = (values.schemaValidationEnabled ?? "false").toUpperCase();
  if (!/^(TRUE|BOTH|FALSE|NONE|IN|OUT|REQUEST|RESPONSE)$/.test(written))
    throw new Problem("OPTION_INVALID", {
      message: `"schemaValidationEnabled" must be true, false, IN, OUT, REQUEST or RESPONSE, not "${values.schemaValidationEnabled}".`,
    });
  return {
    arriving: ["TRUE", "BOTH", "IN", isServer ? "REQUEST" : "RESPONSE"].includes(written),
    leaving: ["TRUE", "BOTH", "OUT", isServer ? "RESPONSE" : "REQUEST"].includes(written),
  };
}

/** In an element's nested settings, the first child of this name at each step of the path. */
export function nested(value: unknown, ...path: string[]): unknown {
  return path.reduce((holder, name) => [tableOf(holder)[name]].flat()[0], value);
}
