import { flag, text, type BundleContext } from "caravanserai";
import {
  isTrue,
  javaError,
  Language,
  language,
  registerNamed,
  simpleName,
  sourceOption,
  sourceReader,
  toText,
  type LanguageSource,
  type Site,
} from "caravanserai/camel-core";
import { parseJson, stringifyJson } from "caravanserai/json";
import type { Exchange } from "caravanserai/routes";
import { isObject } from "./compare.ts";
import { compileJsonPath } from "./compile.ts";

export { compileJsonPath, type JsonPath } from "./compile.ts";

const options = {
  suppressExceptions: flag({ doc: "A path that leads nowhere gives null instead of failing." }),
  writeAsString: flag({ doc: "Gives objects, and each item of a list, as JSON text." }),
  unpackArray: flag({ doc: "A list of one item gives that item." }),
  allowSimple: flag({ default: true, doc: "Fills `${…}` in the path, as data." }),
  allowEasyPredicate: flag({ default: true, doc: "Reads a predicate such as `order.total > 100` as a filter." }),
  source: sourceOption,
  option: text({
    doc: "Jayway's `SUPPRESS_EXCEPTIONS`, `DEFAULT_PATH_LEAF_TO_NULL` and `ALWAYS_RETURN_LIST`, joined by commas.",
  }),
};

type Source = LanguageSource<typeof options>;

/** Camel's short form: `book.price < 10` means `$.book[?(@.price < 10)]`, and `price < 10` looks at any depth. */
function expandEasy(written: string): string {
  const easy = /^([^\s$@[\]]+)\s+((?:[=!<>]=|[<>]|=~|n?in|size|empty|contains)\s.*)$/s.exec(written);
  if (!easy) return written;
  const dot = easy[1]!.lastIndexOf(".");
  return `${dot < 0 ? "$.." : `$.${easy[1]!.slice(0, dot)}`}[?(@.${easy[1]!.slice(dot + 1)} ${easy[2]})]`;
}

function asJson(value: unknown, name: string): unknown {
  return Array.isArray(value) || (isObject(value) && !(value instanceof Uint8Array))
    ? value
    : parseJson(toText(value), name);
}

function compile({ options: settings }: Source, written: string, site: Site): (x: Exchange) => unknown {
  const path = compileJsonPath<Exchange>(
    written,
    settings.allowSimple ? (template) => site.simple(template) : undefined,
  );
  const lenient =
    settings.suppressExceptions || /SUPPRESS_EXCEPTIONS|DEFAULT_PATH_LEAF_TO_NULL/.test(settings.option ?? "");
  const wraps = path.definite && settings.option?.includes("ALWAYS_RETURN_LIST");
  const source = sourceReader(settings.source);
  return (x) => {
    const value = path.read(source ? asJson(source.read(x), source.name) : x.json(), x);
    if (value === undefined && !lenient) {
      throw javaError(
        "com.jayway.jsonpath.PathNotFoundException",
        `The JSON has nothing at ${written}. Set suppressExceptions if it may be missing.`,
      );
    }
    if (wraps) return value === undefined ? [] : [value];
    return value ?? null;
  };
}

const jsonpath = language({
  names: ["jsonpath"],
  summary: "JSONPath, in Jayway's spelling, on a JSON body.",
  readsOnlyMessage: true,
  options,
  expression(source, site) {
    const read = compile(source, source.text, site);
    const type = source.resultType && simpleName(source.resultType).toLowerCase();
    const unpacks = source.options.unpackArray || (type !== undefined && !/list|collection|object|\[\]/.test(type));
    const asText = (value: unknown): unknown =>
      Array.isArray(value) || isObject(value) ? stringifyJson(value) : value;
    return (x) => {
      let value = read(x);
      if (unpacks && Array.isArray(value) && value.length === 1) value = value[0];
      if (source.options.writeAsString)
        value = Array.isArray(value) ? value.map((item) => stringifyJson(item)) : asText(value);
      // One object is one part, and so is one text.
      if (source.use === "parts") {
        if (Array.isArray(value)) return value;
        return value === null ? [] : [value];
      }
      return type === "string" ? asText(value) : value;
    };
  },
  predicate(source, site) {
    const read = compile(source, source.options.allowEasyPredicate ? expandEasy(source.text) : source.text, site);
    return (x) => isTrue(read(x));
  },
});

export function start(ctx: BundleContext): void {
  registerNamed(ctx.services, Language, jsonpath);
}
