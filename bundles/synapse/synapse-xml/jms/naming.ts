// Names of connection factories and destinations, from jndi.properties and the JMS section of axis2.xml.
import { existsSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { Problem, Unmet, type Home } from "caravanserai";
import { didYouMean, parseProperties, parseXml } from "caravanserai/internal";
import { readDocument } from "../read/documents.ts";
import type { BrokerLogin, NamedDestination } from "./entries.ts";
import { CONNECTION_HINT, isConnectionUrl, readConnectionUrl, readDestination } from "./qpid.ts";

export const JNDI_FILE = "jndi.properties";
export const AXIS2_FILE = "axis2.xml";
const PROVIDER_URL = "java.naming.provider.url";
const FACTORY_NAME = "transport.jms.ConnectionFactoryJNDIName";
const BROKER_URL = /^(vm|tcp|nio|ssl|failover|amqps?):/i;

export type Parameters = Readonly<Record<string, string>>;

/** The text of the naming files that stand alone in `deploy/`, by file name. */
export const deployedNamingFiles = new Map<string, { readonly text: string }>();

export function parseJndi(text: string, file: string): Parameters {
  // Copied from a web page, a continued line often has a blank one after it.
  const mended = text.replaceAll(/\\[ \t]*\r?\n(?:[ \t]*\r?\n)*(?=[ \t]*\w+:\/\/)/g, (gap) =>
    "\\\n".repeat(gap.split("\n").length - 1),
  );
  return Object.fromEntries(
    [...parseProperties(mended, file)].map(([key, { value, at }]) => {
      if (value === "" && /^(queue|topic|destination|connectionfactory)\./i.test(key))
        throw new Problem("SYNAPSE_INVALID", { at, message: `"${key}" has no value.` });
      return [key, value.replace(/^"(.*)"$/s, "$1")];
    }),
  );
}

/** The connection factories of the JMS receiver and sender, by name. */
export function parseAxis2(text: string, file: string): Map<string, Parameters> {
  const root = parseXml(text, file);
  const sections = [root, ...root.children].filter(
    ({ name, attributes }) => /^transport(Receiver|Sender)$/.test(name) && attributes.get("name")?.value === "jms",
  );
  return new Map(
    sections
      .flatMap(({ children }) => children)
      .filter(({ children }) => children.length > 0)
      .map(({ attributes, children }) => {
        return [
          attributes.get("name")?.value ?? "",
          Object.fromEntries(children.map((child) => [child.attributes.get("name")?.value ?? "", child.text.trim()])),
        ];
      }),
  );
}

function loginOf(url: string, name: string): BrokerLogin {
  if (isConnectionUrl(url)) return readConnectionUrl(url, name);
  if (BROKER_URL.test(url)) return { brokerURL: /^vm:/i.test(url) ? "vm://localhost" : url };
  throw new Problem("SYNAPSE_INVALID", {
    message: `The connection factory "${name}" has no broker's URL.`,
    hint: CONNECTION_HINT,
  });
}

export function factoriesIn(names: Parameters): Map<string, BrokerLogin> {
  const provider = names[PROVIDER_URL] ?? "";
  const listed = BROKER_URL.test(provider)
    ? (names.connectionFactoryNames ?? "ConnectionFactory, QueueConnectionFactory, TopicConnectionFactory").split(
        /[\s,]+/,
      )
    : [];
  const defined = Object.entries(names)
    .filter(([key]) => /^connectionfactory\./i.test(key))
    .map(([key, url]) => [key.slice(key.indexOf(".") + 1), url] as const);
  return new Map(
    [...listed.map((name) => [name, provider] as const), ...defined].map(([name, url]) => [name, loginOf(url, name)]),
  );
}

function aliasIn(names: Parameters, alias: string, kind: NamedDestination["kind"]): NamedDestination | undefined {
  for (const candidate of [kind, kind === "queue" ? "topic" : "queue"] as const) {
    const name = names[`${candidate}.${alias}`];
    if (name !== undefined) return { kind: candidate, name };
  }
  const written = names[`destination.${alias}`];
  return written === undefined ? undefined : readDestination(written, kind);
}

export function lookUpDestination(
  names: Parameters,
  written: string,
  kind: NamedDestination["kind"],
): NamedDestination | undefined {
  const [, dynamic, bare] = /^(?:dynamic(Queue|Topic)s\/)?(.*)$/s.exec(written)!;
  const found =
    aliasIn(names, written, kind) ??
    aliasIn(names, `${kind === "queue" ? "dynamicQueues" : "dynamicTopics"}/${written}`, kind);
  return found ?? (dynamic ? { kind: dynamic === "Topic" ? "topic" : "queue", name: bare! } : undefined);
}

function pathOf(written: string): string {
  return written.replace(/^file:(\/\/)?/, "");
}

export interface NamingEnvironment {
  readonly parameters: Parameters;
  readonly login: BrokerLogin;
}

/** The naming files as one bundle sees them: its own, then those in `deploy/`, then those of the home. */
export class Naming {
  readonly #home: Home;
  readonly #bundleRoot: string;
  readonly #seen = new Map<string, string | undefined>();

  constructor(home: Home, bundleRoot: string) {
    this.#home = home;
    this.#bundleRoot = bundleRoot;
  }

  get factories(): Map<string, Parameters> {
    const text = this.#read(AXIS2_FILE);
    return text === undefined ? new Map<string, Parameters>() : parseAxis2(text, AXIS2_FILE);
  }

  /** Whether jndi.properties gives this name to a destination. */
  hasDestination(name: string): boolean {
    return lookUpDestination(parseJndi(this.#read(JNDI_FILE) ?? "", JNDI_FILE), name, "queue") !== undefined;
  }

  get outdated(): boolean {
    return [...this.#seen].some(([written, text]) => this.#load(written) !== text);
  }

  /** Where in the home, apart from `deploy/`, the files that were asked for may be. */
  get homePaths(): string[] {
    return [...this.#seen.keys()].flatMap((written) => this.#inHome(pathOf(written)));
  }

  #inHome(path: string): string[] {
    return [resolve(this.#home.base, path), join(this.#home.etc, basename(path))];
  }

  #read(written: string): string | undefined {
    return this.#seen.set(written, this.#load(written)).get(written);
  }

  #load(written: string): string | undefined {
    const path = pathOf(written);
    const name = basename(path);
    const first = (...paths: string[]): string | undefined =>
      paths.filter(existsSync).map((found) => readDocument(found))[0];
    const inBundle = first(
      join(this.#bundleRoot, path),
      join(this.#bundleRoot, name),
      join(this.#bundleRoot, "resources", name),
    );
    // At boot, one in deploy/ may not have been prepared yet.
    return (
      inBundle ?? deployedNamingFiles.get(name)?.text ?? first(join(this.#home.deploy, name), ...this.#inHome(path))
    );
  }

  /**
   * Adds to an address's or a proxy's own parameters those of its factory in axis2.xml, and the names of its JNDI file.
   */
  environment(own: Parameters): NamingEnvironment {
    const factories = this.factories;
    const factoryName = own["transport.jms.ConnectionFactory"];
    if (factoryName !== undefined && factoryName !== "default" && !factories.has(factoryName)) {
      const hint = didYouMean(factoryName, factories.keys()) ?? "Copy the axis2.xml that defines it into deploy/.";
      throw new Unmet("REFERENCE_MISSING", {
        message: `No axis2.xml defines the JMS connection factory "${factoryName}".`,
        hint,
      });
    }
    const given = {
      ...(own[PROVIDER_URL] === undefined ? factories.get(factoryName ?? "default") : undefined),
      ...own,
    };
    const provider = given[PROVIDER_URL];
    const file = provider === undefined || BROKER_URL.test(provider) ? undefined : provider;
    const text = this.#read(file ?? JNDI_FILE);
    if (file !== undefined && text === undefined) {
      throw new Unmet("REFERENCE_MISSING", {
        message: `The JNDI file ${file} is missing.`,
        hint: `Copy it into deploy/ as ${JNDI_FILE}, or put it at that path below the home.`,
      });
    }
    const parameters = { ...parseJndi(text ?? "", file ?? JNDI_FILE), ...given };
    const { "transport.jms.UserName": username, "transport.jms.Password": password } = parameters;
    return {
      parameters,
      login: { ...this.#login(parameters, file), ...(username === undefined ? {} : { username, password }) },
    };
  }

  #login(parameters: Parameters, file: string | undefined): BrokerLogin | undefined {
    const provider = parameters[PROVIDER_URL] ?? "";
    const name = parameters[FACTORY_NAME];
    const known = factoriesIn(parameters);
    if (BROKER_URL.test(provider)) return loginOf(provider, name ?? PROVIDER_URL);
    if (name === undefined) return known.get("QueueConnectionFactory") ?? [...known.values()][0];
    if (known.has(name) || (known.size === 0 && file === undefined)) return known.get(name);
    throw new Unmet("REFERENCE_MISSING", {
      message: `${file ?? JNDI_FILE} has no connection factory "${name}".`,
      hint: didYouMean(name, known.keys()),
    });
  }
}
