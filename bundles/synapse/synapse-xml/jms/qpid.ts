// Qpid's spellings of brokers and destinations.
import { unescape } from "node:querystring";
import { Problem } from "caravanserai";
import type { BrokerLogin, NamedDestination } from "./entries.ts";

const CONNECTION_URL = /^amqp:\/\/(?:([^:]*):([^?]*)@)?[^/@?]*\/?([^?]*)\?(.*)$/is;
/** A broker's own options are quoted inside the quotes of the list. */
const BROKER = /^(?:(\w+):\/\/)?([\w.-]+|\[[\da-f:.]+\]|)(:\d+)?\/?(?:\?((?:\w+='[^']*'&?)*))?(?=$|[;'])/i;
const SECURE = /(?:^|&)ssl='?true/i;
const BINDING_URL = /^(?:BURL:)?(\w+):\/\/[^/]*\/([^/?]*)\/?([^?]*)(?:\?.*?\b(?:routing|binding)key='([^']*)')?/i;

export const CONNECTION_HINT =
  "Write it on one line, as amqp://user:password@client/host?brokerlist='tcp://localhost:5672'.";

export function isConnectionUrl(url: string): boolean {
  return /^amqp:.*brokerlist/is.test(url);
}

/**
 * Reads `amqp://user:password@client/host?brokerlist='tcp://a:5672;tcp://b:5672'`. What it cannot read is refused, lest
 * messages go to the wrong broker.
 */
export function readConnectionUrl(url: string, name: string): BrokerLogin {
  const unreadable = (): Problem =>
    new Problem("SYNAPSE_INVALID", {
      message: `The brokerlist of the connection factory "${name}" cannot be read.`,
      hint: CONNECTION_HINT,
    });
  const [, username, password, virtualHost = "", options = ""] = CONNECTION_URL.exec(url) ?? [];
  const [, before = "", list] = /^(.*?)\bbrokerlist='(.*)$/is.exec(options) ?? [];
  if (list === undefined) throw unreadable();
  const brokers: RegExpExecArray[] = [];
  let rest = `;${list}`;
  while (/^;(?!')/.test(rest)) {
    rest = rest.slice(1).trimStart();
    const broker = BROKER.exec(rest);
    if (!broker) throw unreadable();
    brokers.push(broker);
    rest = rest.slice(broker[0].length);
  }
  if (brokers.length === 0) throw unreadable();
  const allSecure = SECURE.test(before) || SECURE.test(rest);
  const servers = brokers.map(([, transport = "tcp", host, port = "", own = ""]) => {
    if (/^vm$/i.test(transport)) return "vm://localhost";
    if (!/^tcp$/i.test(transport) || host === "") throw unreadable();
    return `${allSecure || SECURE.test(own) ? "amqps" : "amqp"}://${host}${port}/${virtualHost}`;
  });
  const brokerURL = servers.length > 1 ? `failover:(${servers.join(",")})` : servers[0]!;
  return { brokerURL, username: username && unescape(username), password: password && unescape(password) };
}

/** Reads an address, `orders; {create:always}`, or a binding URL, `direct://amq.direct//orders`. */
export function readDestination(written: string, kind: NamedDestination["kind"]): NamedDestination {
  const [, exchangeClass, destination, queue, key] = BINDING_URL.exec(written) ?? [];
  if (exchangeClass === undefined) {
    const [address = "", options = ""] = written.replace(/^ADDR:/, "").split(/;(.*)/s);
    const isTopic = address.startsWith("amq.topic") || /type\s*:\s*['"]?topic/.test(options);
    return { kind: isTopic ? "topic" : kind, name: address.trim().replace(/^amq\.topic\//, "") };
  }
  if (exchangeClass === "direct" && (queue || destination || key))
    return { kind: "queue", name: queue || destination || key! };
  if (exchangeClass === "topic" && (key || destination)) return { kind: "topic", name: key || destination! };
  const hint = "Write direct://amq.direct//QUEUE, or topic://amq.topic/TOPIC.";
  throw new Problem("SYNAPSE_UNSUPPORTED", {
    message: `The destination "${written}" is neither a queue nor a topic.`,
    hint,
  });
}
