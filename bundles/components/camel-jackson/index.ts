import { Readable } from "node:stream";
import { choice, flag, list, Problem, text, type BundleContext, type Option } from "caravanserai";
import {
  DataFormat,
  dataFormat,
  isAsyncIterable,
  isLazyBody,
  noEffect,
  refused,
  registerNamed,
  routeInvalid,
  simpleName,
  type Site,
  unbatched,
} from "caravanserai/camel-core";
import { entriesInOrder, orderedObject, stringifyJson } from "caravanserai/json";
import type { Exchange } from "caravanserai/routes";
import { withoutExcluded, type ExclusionStrategy } from "./exclusion.ts";
import { NAMINGS, renamed } from "./naming.ts";

const isNull = (value: unknown): boolean => value === null;
const isEmpty = (value: unknown): boolean =>
  isNull(value) ||
  value === "" ||
  (Array.isArray(value) && value.length === 0) ||
  (value instanceof Map && value.size === 0);
const LEFT_OUT = {
  ALWAYS: undefined,
  USE_DEFAULTS: undefined,
  NON_NULL: isNull,
  NON_ABSENT: isNull,
  NON_EMPTY: isEmpty,
};

function without(isLeftOut: (value: unknown) => boolean, value: unknown): unknown {
  if (Array.isArray(value)) return value.map((item) => without(isLeftOut, item));
  if (typeof value !== "object" || value === null || Object.getPrototypeOf(value) !== Object.prototype) return value;
  const filled = entriesInOrder(value).filter(([, item]) => !isLeftOut(item));
  return orderedObject(filled.map(([key, item]) => [String(key), without(isLeftOut, item)]));
}

async function* streamList(items: AsyncIterable<unknown>, write: (value: unknown) => string): AsyncIterable<Buffer> {
  let before = "[";
  for await (const next of items) {
    const batch = unbatched(next);
    if (batch.length === 0) continue;
    yield Buffer.from(before + batch.map(write).join(","));
    before = ",";
  }
  yield Buffer.from(before === "[" ? "[]" : "]");
}

/** An empty line in a file of JSON Lines is no record. */
function isBlankPart(x: Exchange): boolean {
  return typeof x.body === "string" && !/\S/.test(x.body) && x.properties.has("CamelSplitIndex");
}

/** A reference may name a list of them. */
async function strategiesOf(references: readonly string[], site: Site): Promise<ExclusionStrategy[]> {
  const strategies: ExclusionStrategy[] = [];
  for (const reference of references) {
    const found = [(await site.bean<ExclusionStrategy | ExclusionStrategy[]>(reference))()].flat();
    if (!found.every((strategy) => "shouldSkipField" in strategy || "shouldSkipClass" in strategy))
      throw routeInvalid(`The bean "${reference}" has neither shouldSkipField nor shouldSkipClass.`);
    strategies.push(...found);
  }
  return strategies;
}

const json = dataFormat({
  names: ["json", "jackson", "gson"],
  summary: "JSON, with every digit of its numbers kept.",
  options: {
    prettyPrint: flag({ aliases: ["prettyPrinting"], doc: "Indents what it writes." }),
    include: choice(Object.keys(LEFT_OUT) as (keyof typeof LEFT_OUT)[], {
      default: "ALWAYS",
      doc: "`NON_NULL` leaves out keys whose value is null, and `NON_EMPTY` also empty texts and lists.",
    }),
    namingStrategy: choice(Object.keys(NAMINGS) as (keyof typeof NAMINGS)[], {
      aliases: ["fieldNamingPolicy"],
      doc: "How fields such as `orderId` are named in JSON, by Jackson's or Gson's names. A Map keeps its keys.",
    }),
    serializeNulls: flag({
      default: undefined,
      doc: "Gson's way to say `include`: `false` is `NON_NULL`. Without it, nulls are written.",
    }) as Option<boolean | undefined>,
    exclusionStrategies: list({
      aliases: ["exclusionStrategiesRef"],
      doc: "Beans with Gson's `shouldSkipField({ name, declaringClass })` or `shouldSkipClass(className)`.",
    }),
    contentTypeHeader: flag({ default: true, doc: "Sets `Content-Type` on writing." }),
    library: choice(["Jackson", "Gson", "Fastjson", "Johnzon", "Jsonb", "XStream"], {
      doc: "Camel's name for the format. All give the same JSON.",
    }),
    unmarshalType: text({
      aliases: ["unmarshalTypeName"],
      doc: "The class that `${body} is` takes the result for. It stays a plain object.",
    }),
    useList: flag({ doc: "A JSON array is always read as a list." }),
    enableFeatures: list({
      doc: "Of Jackson's features, `INDENT_OUTPUT` is `prettyPrint`. The others bind Java classes.",
    }),
  },
  omitted: [
    noEffect(
      "It binds Java classes, and the result is plain objects and lists.",
      `collectionType collectionTypeName allowUnmarshallType allowJmsType disableFeatures useDefaultObjectMapper
    autoDiscoverObjectMapper autoDiscoverSchemaResolver schemaResolver moduleClassNames moduleRefs
    enableJaxbAnnotationModule permissions`,
    ),
    noEffect(
      "Characters are written as they are, and the size of a body is limited as a whole.",
      "combineUnicodeSurrogates maxStringLength",
    ),
    refused("Shape the object in a step before marshal.", "objectMapper jsonView timezone dateFormatPattern"),
  ],
  async prepare({ exclusionStrategies, library, serializeNulls, include }, site, direction) {
    if (direction === "marshal" && library === "Gson" && serializeNulls === undefined && !LEFT_OUT[include])
      site.report(
        new Problem("NO_EFFECT", {
          severity: "warning",
          message: "Gson would leave out the fields that are null, and here they are written.",
          hint: 'Set "serializeNulls" to false for what Gson writes, or to true to keep them.',
        }),
      );
    for (const reference of exclusionStrategies) await site.bean(reference);
  },
  async create(options, site) {
    const strategies = await strategiesOf(options.exclusionStrategies, site);
    const kept = (value: unknown, className?: string): unknown =>
      strategies.length === 0 ? value : withoutExcluded(value, strategies, className);
    const indent =
      options.prettyPrint || options.enableFeatures.some((name) => name.endsWith("INDENT_OUTPUT")) ? 2 : undefined;
    const isLeftOut = LEFT_OUT[options.include] ?? (options.serializeNulls === false ? isNull : undefined);
    const naming = options.namingStrategy && NAMINGS[options.namingStrategy];
    const write = (value: unknown): string => {
      const named = naming ? renamed(kept(value), naming.write) : kept(value);
      return stringifyJson(isLeftOut ? without(isLeftOut, named) : named, indent);
    };
    // Without a class Java reads maps, whose keys stay as they are.
    const fieldName = options.unmarshalType === undefined ? undefined : naming?.read;
    const read = (value: unknown): unknown => {
      const named = fieldName ? renamed(value, fieldName) : value;
      return options.unmarshalType === undefined ? named : kept(named, simpleName(options.unmarshalType));
    };
    return {
      marshal(x) {
        const { body } = x;
        if (options.contentTypeHeader) x.headers.set("Content-Type", "application/json");
        if (!isAsyncIterable(body)) return write(isLazyBody(body) ? x.text() : body);
        return Readable.from(streamList(body, write), { objectMode: false });
      },
      unmarshal(x) {
        if (!isBlankPart(x)) return read(x.json());
        x.stop();
        return null;
      },
    };
  },
});

export function start(ctx: BundleContext): void {
  registerNamed(ctx.services, DataFormat, json);
}
