// The properties of a message, as an operator writes them after -p.
import { list, Problem, type Option } from "caravanserai";
import { converted, plainValue, type Value } from "caravanserai/messages";

/** The next `name=`, or the end. A comma that anything else follows belongs to the value. */
const BOUNDARY = String.raw`(?:\s*,\s*(?=[^\s=,]+\s*=)|\s*$)`;
const PAIR = new RegExp(String.raw`([^=,]+)=('.*?'|.*?)${BOUNDARY}`, "gsy");
const TEXT_HEADERS = new Map<string, "correlationId" | "type" | "replyTo" | "groupId">([
  ["JMSCorrelationID", "correlationId"],
  ["JMSType", "type"],
  ["JMSReplyTo", "replyTo"],
  ["JMSXGroupID", "groupId"],
]);
const BROKERS_HEADERS =
  /^JMS(?:MessageID|Timestamp|Expiration|DeliveryMode|DeliveryTime|Destination|Redelivered|X(?:UserID|DeliveryCount|GroupSeq))$/;

/** Its words stay whole, since only `readProperties` can tell which commas separate. */
export const PROPERTIES: Option<readonly string[]> = {
  ...list({
    short: "p",
    doc: "Properties as name=value. Numbers and booleans keep their type; name='5' is text. JMS names set headers.",
  }),
  parse: (word) => (word === "" ? [] : [word]),
};

interface Headers {
  correlationId?: string;
  type?: string;
  replyTo?: string;
  groupId?: string;
  priority?: number;
}

function invalid(message: string, hint?: string): Problem {
  return new Problem("OPTION_INVALID", { message, hint });
}

function pairsOf(word: string, whole: boolean): [name: string, value: string][] {
  const found = [...word.matchAll(whole ? /^([^=]+)=(.*)$/gs : PAIR)];
  if (found.length === 0) throw invalid(`The property "${word}" must be written name=value.`);
  const pairs = found.map(([, name, value]): [string, string] => [name!.trim(), value!]);
  const doubtful = pairs.slice(0, -1).find(([, value]) => value.includes("=") && !value.startsWith("'"));
  if (doubtful) {
    const hint = `Write ${doubtful[0]}='…' to keep the commas in its value, or give each property its own -p.`;
    throw invalid(`"${word}" may be one property or several.`, hint);
  }
  return pairs;
}

/** `5` is a number and `true` a boolean, unless that would change how the value is spelt; quotes make it text. */
export function readProperties(
  words: readonly string[],
  whole: boolean,
): { properties: Map<string, Value>; headers: Headers } {
  const properties = new Map<string, Value>();
  const headers: Headers = {};
  for (const [name, written] of words.flatMap((word) => pairsOf(word, whole))) {
    const unquoted = written.replace(/^'(.*)'$/s, "$1");
    const header = TEXT_HEADERS.get(name);
    if (header) {
      headers[header] = unquoted;
    } else if (name === "JMSPriority") {
      if (!/^\d$/.test(unquoted)) throw invalid(`JMSPriority must be from 0 to 9, not "${unquoted}".`);
      headers.priority = Number(unquoted);
    } else if (BROKERS_HEADERS.test(name)) {
      throw invalid(`${name} cannot be sent as a property.`, "--ttl, --delay and --transient say how it is delivered.");
    } else {
      const typed = converted(unquoted);
      properties.set(name, String(plainValue(typed)) === written ? typed : unquoted);
    }
  }
  return { properties, headers };
}
