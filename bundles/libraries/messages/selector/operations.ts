// What the operators do to values, by JMS's rules. `null` is SQL's unknown.
import { formatDestination } from "../destination.ts";
import type { Message, TypedNumber, Value } from "../message.ts";

export type Evaluate = (message: Message, failures: number) => Value;
export type Comparator = "=" | "<>" | "<" | "<=" | ">" | ">=";
export type Operator = "+" | "-" | "*" | "/";

const HEADERS = new Map<string, Evaluate>([
  ["JMSDeliveryMode", (message) => (message.persistent ? "PERSISTENT" : "NON_PERSISTENT")],
  ["JMSPriority", (message) => message.priority],
  ["JMSMessageID", (message) => message.id],
  ["JMSTimestamp", (message) => message.timestamp],
  ["JMSExpiration", (message) => message.expiration],
  ["JMSCorrelationID", (message) => message.correlationId ?? null],
  ["JMSType", (message) => message.type ?? null],
  ["JMSDestination", (message) => formatDestination(message.originalDestination ?? message.destination)],
  ["JMSReplyTo", (message) => (message.replyTo ? formatDestination(message.replyTo) : null)],
  ["JMSRedelivered", (_message, failures) => failures > 0],
  ["JMSXDeliveryCount", (_message, failures) => failures + 1],
  ["JMSXGroupID", (message) => message.groupId ?? null],
  ["JMSXGroupSeq", (message) => message.groupSequence],
  ["JMSXUserID", (message) => message.userId ?? null],
]);

export function identifier(name: string): Evaluate {
  return HEADERS.get(name) ?? ((message) => message.properties.get(name) ?? null);
}

function magnitude(value: Value): number | bigint | undefined {
  if (typeof value === "number" || typeof value === "bigint") return value;
  return typeof value === "object" && (value as TypedNumber | null)?.type !== "char"
    ? (value as TypedNumber | null)?.value
    : undefined;
}

function isWhole(value: Value): boolean {
  if (typeof value === "object")
    return (value as TypedNumber).type === "byte" || (value as TypedNumber).type === "short";
  return typeof value === "bigint" || Number.isSafeInteger(value);
}

function isFloat(value: Value): boolean {
  return typeof value === "object" && (value as TypedNumber).type === "float";
}

/** Reads text as the number or boolean that it spells, for protocols whose properties are all text. */
export function converted(value: Value): Value {
  if (typeof value !== "string") return value;
  if (/^[+-]?\d{1,19}$/.test(value)) return value.length < 16 ? Number(value) : BigInt(value);
  if (value.length < 100 && /^[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?$/i.test(value))
    return { type: "double", value: Number(value) };
  return /^(?:true|false)$/i.test(value) ? value.length === 4 : value;
}

/** Values of unlike types are never equal, unequal or in order. */
export function compare(comparator: Comparator, left: Value, right: Value): boolean | null {
  if (left === null || right === null) return null;
  if (typeof left === "string" || typeof left === "boolean") {
    return (
      typeof left === typeof right && (comparator === "=" ? left === right : comparator === "<>" && left !== right)
    );
  }
  let a = magnitude(left);
  let b = magnitude(right);
  if (a === undefined || b === undefined) return false;
  if (typeof a !== typeof b) [a, b] = isWhole(left) && isWhole(right) ? [BigInt(a), BigInt(b)] : [Number(a), Number(b)];
  switch (comparator) {
    case "=":
      return a === b;
    case "<>":
      return a !== b;
    case "<":
      return a < b;
    case "<=":
      return a <= b;
    case ">":
      return a > b;
    default:
      return a >= b;
  }
}

function apply(operator: Operator, x: bigint, y: bigint): bigint;
function apply(operator: Operator, x: number, y: number): number;
function apply(operator: Operator, left: number | bigint, right: number | bigint): number | bigint {
  // The operators work on two bigints as they do on two numbers.
  const x = left as number;
  const y = right as number;
  if (operator === "+") return x + y;
  if (operator === "-") return x - y;
  return operator === "*" ? x * y : x / y;
}

/** Whole numbers are worked as Java longs, so that 7 / 2 is 3. Dividing by zero gives an infinity, as in ActiveMQ. */
export function calculate(operator: Operator, left: Value, right: Value): Value {
  const a = magnitude(left);
  const b = magnitude(right);
  if (a === undefined || b === undefined) return null;
  if (isWhole(left) && isWhole(right) && !(operator === "/" && Number(b) === 0)) {
    return BigInt.asIntN(64, apply(operator, BigInt(a), BigInt(b)));
  }
  const value = apply(operator, Number(a), Number(b));
  return [left, right].every((side) => isFloat(side) || isWhole(side))
    ? { type: "float", value: Math.fround(value) }
    : { type: "double", value };
}

/** The pieces between `%` signs are matched one after another, so no pattern can make it backtrack. */
export function likeMatcher(pattern: string, escape: string | undefined): (text: string) => boolean {
  const pieces = [""];
  const characters = Array.from(pattern);
  for (let index = 0; index < characters.length; index++) {
    const following = characters[index + 1];
    const escaped = characters[index] === escape && (following === "%" || following === "_" || following === escape);
    const character = characters[escaped ? ++index : index]!;
    if (character === "%" && !escaped) pieces.push("");
    else
      pieces[pieces.length - 1] +=
        character === "_" && !escaped ? "." : `\\u{${character.codePointAt(0)!.toString(16)}}`;
  }
  const shapes = pieces.map(
    (piece, index) => new RegExp(index === pieces.length - 1 ? `${piece}$` : piece, index === 0 ? "suy" : "sug"),
  );
  return (text) => {
    let position = 0;
    for (const shape of shapes) {
      shape.lastIndex = position;
      if (!shape.test(text)) return false;
      position = shape.lastIndex;
    }
    return true;
  };
}
