// The classes that a script may name, and what is one of them.
import { classesOf, declaredClass, simpleName, typesOf } from "caravanserai/values";
import { isArray, JavaClass, kindOf } from "./kinds.ts";

const BY_PACKAGE = {
  "java.lang": `Object String CharSequence StringBuilder StringBuffer Boolean Number Integer Long Double Float Math
    System Iterable int long double float boolean void byte[] String[] Object[]`,
  "java.math": "BigDecimal BigInteger RoundingMode MathContext",
  "java.util": `List ArrayList LinkedList Collection Set HashSet LinkedHashSet Map HashMap LinkedHashMap Arrays
    Collections Objects Date TimeZone Locale UUID Random Base64`,
  "java.util.regex": "Pattern Matcher",
  "java.text": "SimpleDateFormat DateFormat DecimalFormat",
  "java.time": "LocalDate LocalDateTime OffsetDateTime ZonedDateTime Instant ZoneId ZoneOffset",
  "java.time.format": "DateTimeFormatter",
  "java.time.temporal": "ChronoUnit",
  "java.io": "InputStream",
  "java.net": "URLEncoder URLDecoder",
  "java.nio.charset": "Charset StandardCharsets",
  "java.security": "MessageDigest",
  "groovy.lang": "Closure Range",
  "groovy.json": "JsonSlurper JsonSlurperClassic JsonOutput JsonBuilder",
  "groovy.xml": "XmlSlurper",
  "org.apache.camel": "Exchange Message CamelContext",
};
const PRIMITIVES = { int: "Integer", long: "Long", double: "Double", float: "Float", boolean: "Boolean" };

/** By simple name. */
export const CLASS_NAMES: ReadonlyMap<string, string> = new Map(
  Object.entries(BY_PACKAGE).flatMap(([holder, names]) =>
    names.split(/\s+/).map((name) => [name, `${holder}.${name}`]),
  ),
);

/** The kinds of a class's objects, where they are not just the one of its own name. */
const KINDS = new Map(
  Object.entries({
    ...PRIMITIVES,
    CharSequence: "String StringBuilder",
    StringBuffer: "StringBuilder",
    Number: "Integer Long Double Float BigDecimal BigInteger",
    Iterable: "List Range Set GPathResult",
    Collection: "List Range Set",
    List: "List Range",
    ArrayList: "List",
    LinkedList: "List",
    "String[]": "List",
    "Object[]": "List",
    HashSet: "Set",
    LinkedHashSet: "Set",
    HashMap: "Map",
    LinkedHashMap: "Map",
    DateFormat: "SimpleDateFormat",
    ZoneOffset: "ZoneId",
    InputStream: "byte[]",
    JsonSlurperClassic: "JsonSlurper",
  }).map(([name, kinds]) => [name, kinds.split(" ")]),
);
const CLASS_OF_KIND = new Map(Object.entries({ List: "ArrayList", Set: "LinkedHashSet", Map: "LinkedHashMap" }));

/** One of the above, an exception that is known by its name, or the user's own class. */
export type ScriptClass = JavaClass | (new (...values: unknown[]) => unknown);

export const isExceptionName = (name: string): boolean => /(?:Exception|Error|Throwable)$/.test(name);
export const isPrimitive = (name: string): boolean => Object.hasOwn(PRIMITIVES, name);
export const kindsOfClass = (name: string): readonly string[] => KINDS.get(name) ?? [name];

export function isInstanceOf(value: unknown, type: ScriptClass): boolean {
  if (value === null) return false;
  const declared = kindOf(value) === "Map" ? declaredClass(value as object) : undefined;
  if (!(type instanceof JavaClass)) return value instanceof type || simpleName(declared ?? "") === type.name;
  const name = simpleName(type.name);
  if (isExceptionName(name)) return value instanceof Error && classesOf(value).includes(name);
  if (Array.isArray(value) && name !== "Object" && isArray(value) !== name.endsWith("[]")) return false;
  return name === "Object" || kindsOfClass(name).includes(kindOf(value));
}

export function classOf(value: unknown): JavaClass {
  const kind = kindOf(value);
  if (kind === "Null") return new JavaClass("org.codehaus.groovy.runtime.NullObject");
  const isDeclared = kind === "Map" && declaredClass(value as object) !== undefined;
  if (isDeclared || kind === "Own" || kind === "Throwable") return new JavaClass(typesOf(value)[0]!);
  return new JavaClass(CLASS_NAMES.get(CLASS_OF_KIND.get(kind) ?? kind) ?? kind);
}
