// Qpid's and Camel's beans for AMQP 1.0, put into the terms of ActiveMQ's connection factory.
import { Problem } from "caravanserai";
import type { LibraryBean } from "caravanserai/camel-core";
import { isTrue } from "caravanserai/values";
import { asAmqp1 } from "./settings.ts";

const TOPIC_PREFIX = "topic://";

function withSettings(bean: LibraryBean, settings: Readonly<Record<string, unknown>>): LibraryBean {
  const given = Object.entries(settings).filter(([, value]) => value !== undefined);
  return { ...bean, arguments: [], properties: Object.fromEntries(given) };
}

/** Its arguments are the URL, or a username, a password and the URL. Its `requestTimeout` is not the wait for a reply. */
export function qpidFactory(bean: LibraryBean): LibraryBean {
  const { remoteURI = bean.arguments.at(-1), requestTimeout: _ofFrames, ...others } = bean.properties;
  const [username, password] = bean.arguments.slice(0, -1);
  const brokerURL = asAmqp1(String(remoteURI ?? "amqp://localhost:5672"));
  return withSettings(bean, { username, password, ...others, brokerURL });
}

export function connectionDetails(bean: LibraryBean): LibraryBean {
  const [url, username, password, setsPrefix = true] = bean.arguments;
  if (url === undefined) {
    const message = `The bean ${bean.id} needs the broker's URL as its first argument.`;
    throw new Problem("OPTION_MISSING", { at: bean.at, message, hint: "${env:NAME} reads it from the environment." });
  }
  const topicPrefix = isTrue(setsPrefix) ? TOPIC_PREFIX : undefined;
  return withSettings(bean, { brokerURL: asAmqp1(String(url)), username, password, topicPrefix, ...bean.properties });
}

/** Camel 4 names the broker by a host and a port. */
export function amqpAddress(properties: LibraryBean["properties"]): LibraryBean["properties"] {
  const { host, port, useSsl, useTopicPrefix, ...others } = properties;
  const prefix = isTrue(useTopicPrefix) ? { topicPrefix: TOPIC_PREFIX } : {};
  if ([host, port, useSsl].every((value) => value === undefined)) return { ...prefix, ...others };
  const brokerURL = `${isTrue(useSsl) ? "amqp1s" : "amqp1"}://${String(host ?? "localhost")}:${String(port ?? 5672)}`;
  return { brokerURL, ...prefix, ...others };
}

/** The factory method `amqpComponent` takes a URL and a login. */
export function amqpComponent(bean: LibraryBean): LibraryBean {
  if (typeof bean.arguments[0] === "string") return connectionDetails(bean);
  return { ...bean, properties: amqpAddress(bean.properties) };
}
