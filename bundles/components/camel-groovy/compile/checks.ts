// What can be known about a call or a property before any message comes.
import { messageOf } from "caravanserai/internal";
import { BEAN_NAME } from "../library/camel.ts";
import { fits, overloadsOf, parameterAt, type Overload } from "../library/signatures.ts";
import { capitalised, gettersOf } from "../runtime/members.ts";
import { Refusal, unsupported, type Expression } from "../syntax/tree.ts";
import { JAVA_METHODS } from "./java-names.ts";
import type { Compiled, Scope, Variable } from "./scope.ts";

/** Any name may be a property of these. */
const OPEN_KINDS = /^(?:Map|List|Set|Range|GPathResult|Own|Null)$/;
/** Methods that tell a GString from a String. Here there are only Strings, so they would answer otherwise. */
const BY_EQUALS = /^(?:equals|containsKey|containsValue)$/;
const BY_KEY = /^(?:get|getOrDefault|remove)$/;
const REFLECTION = /^(?:metaClass|classLoader|declaredFields|declaredMethods|stackTrace)$/;

/** HAPI reaches these through the groups of a message, which the hl7 format does not know. */
const HL7_GROUPED =
  /^(?:OB[XR]|ORC|NTE|IN[123]|GT1|SCH|TXA|RX[AEOR]|FT1|PR1|Q[RP]D|SPM|AI[SLP]|PATIENT_RESULT|ORDER_OBSERVATION)$/;

export interface Call {
  readonly name: string;
  readonly at: number;
  readonly nodes: readonly Expression[];
  readonly values: readonly Compiled[];
}

const holderName = (kind: string): string => kind.replace("static ", "");

/** Whether it is one of those about which a method's name says nothing. */
const isUnknown = (kind: string | undefined): kind is undefined => kind === undefined || /^(?:Map|Null)$/.test(kind);

export function checkLiteral(node: Expression, use: ((value: never) => unknown) | undefined): void {
  if (node.kind !== "literal" || typeof node.value !== "string") return;
  try {
    use?.(node.value as never);
  } catch (error) {
    throw new Refusal(messageOf(error), node.at);
  }
}

/** A pattern, format or charset that is written out must suit one of the forms. */
function checkLiterals(forms: readonly Overload[], { nodes }: Call, scope: Scope): void {
  for (const [index, node] of nodes.entries()) {
    const parameters = forms.map((form) => parameterAt(form, index));
    if (parameters.every(({ convert }) => convert === parameters[0]!.convert))
      checkLiteral(node, parameters[0]!.convert);
    if (!parameters.every((parameter) => parameter === BEAN_NAME)) continue;
    if (node.kind !== "literal") throw new Refusal("a bean's name must be written out", node.at);
    scope.unit.beans.add(String(node.value));
  }
}

function refuseHl7Group(kind: string | undefined, name: string, at: number): void {
  if (kind !== undefined || !HL7_GROUPED.test(name)) return;
  const advice = `For an HL7 message write body.get('OBX(0)-5'), and for a map's key ['${name}']`;
  throw new Refusal(`HAPI's ${name} is not supported. ${advice}`, at);
}

/** Those that hold a string with `${…}` for all their life. */
export const gStringVariables = new WeakSet<Variable>();

export function refuseGString(node: Expression | undefined, scope: Scope): void {
  if (node?.kind === "template" || (node?.kind === "name" && gStringVariables.has(scope.find(node.name)!)))
    throw new Refusal("in Groovy a string with ${…} never equals a plain string here; add .toString()", node.at);
}

function resultOf(forms: readonly Overload[], { values }: Call): string | undefined {
  const [result, other] = new Set(forms.map((form) => form.result));
  if (other !== undefined || forms.some((form) => form.result === undefined)) return undefined;
  // A star stands for the class that is given last.
  if (result !== "*") return result;
  return values.at(-1)?.kind === "static String" ? "String" : undefined;
}

/** Gives the kind of the result, if it is known. */
export function checkCall(kind: string | undefined, call: Call, scope: Scope): string | undefined {
  const { name, at, nodes, values } = call;
  if (kind === "Own") return undefined;
  refuseHl7Group(kind, name.replace(/^get|All$|Reps$/g, ""), at);
  if (BY_EQUALS.test(name) || (kind === "Map" && BY_KEY.test(name))) refuseGString(nodes[0], scope);
  const kinds = values.map((value) => value.kind);
  const named = overloadsOf(name, kind).filter(({ isField }) => !isField);
  const hasSpread = nodes.some((node) => node.kind === "spread");
  const forms = hasSpread ? named : named.filter((form) => fits(form, kinds));
  const mayBeOwn = isUnknown(kind) && scope.unit.hasOwnMethod(name);
  if (forms.length > 0 && !mayBeOwn && !hasSpread) checkLiterals(forms, call, scope);
  if (forms.length > 0) return kind === undefined || hasSpread ? undefined : resultOf(forms, call);
  const isJavas = JAVA_METHODS.has(name) || (named.length > 0 && !/^(?:get|set|is)[A-Z]/.test(name));
  if (mayBeOwn || kind === "JsonBuilder" || (isUnknown(kind) && !isJavas)) return undefined;
  const holder = kind === undefined ? "" : ` of ${holderName(kind)}`;
  const subject = name === "new" ? `the constructor${holder}` : `the method ${name}()${holder}`;
  throw unsupported(named.length > 0 ? `${subject}, with these arguments,` : subject, at);
}

/** Gives the kind of the value, if it is known. */
export function checkProperty(kind: string | undefined, name: string, at: number): string | undefined {
  if (REFLECTION.test(name) && kind !== "Map") throw unsupported(`the property "${name}"`, at);
  refuseHl7Group(kind, name.replace(/All$|Reps$/, ""), at);
  if (kind === "GPathResult") return name === "**" ? "List" : kind;
  if (kind === undefined || OPEN_KINDS.test(kind)) return undefined;
  const [getter] = gettersOf(name, kind);
  if (!getter) throw unsupported(`the property "${name}" of ${holderName(kind)}`, at);
  return getter.result === "*" ? undefined : getter.result;
}

export function checkSetter(kind: string | undefined, name: string, at: number): void {
  if (kind === undefined || /^(?:Map|Own|Null)$/.test(kind)) return;
  if (overloadsOf(`set${capitalised(name)}`, kind).length === 0)
    throw unsupported(`setting the property "${name}" of ${holderName(kind)}`, at);
}
