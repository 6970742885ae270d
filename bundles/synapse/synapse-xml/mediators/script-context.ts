// The `mc` of a script: the methods of Synapse's ScriptMessageContext that need no Java.
import type { Logger } from "caravanserai";
import { parseJson, stringifyJson } from "caravanserai/json";
import type { Exchange } from "caravanserai/routes";
import { bodyOf, detached, makeHeader } from "caravanserai/soap";
import { isNothing, isNumeric, toText } from "caravanserai/values";
import { isXmlNode, parseDocument, type XmlNode } from "caravanserai/xml";
import { scriptRegistry } from "../libraries/saved-tokens.ts";
import {
  actionOf,
  changeEnvelope,
  envelopeOf,
  formatOf,
  jsonOf,
  parseEnvelope,
  setBody,
  setEnvelope,
  textOf,
} from "../message/envelope.ts";
import { Fragment, literalValue } from "../message/fragment.ts";
import { SCOPES } from "../message/properties.ts";
import { isResponse, RESPONSE, TO } from "../message/state.ts";
import { checkedName, SCOPE_NAMES, setAction, setReference, write } from "./properties.ts";
import { AxiomNode, EndpointReference } from "./script-envelope.ts";
import { JavaDate } from "./script-java.ts";

type Scope = (typeof SCOPE_NAMES)[number];

function scopeOf(written: unknown): Scope {
  const scope = SCOPE_NAMES.find((name) => name === (written ?? "default"));
  if (!scope) throw new Error(`There is no scope "${toText(written)}".`);
  return scope;
}

/** A script gets XML and the JSON in a property as their text. */
function forScript(value: unknown): unknown {
  if (value === undefined) return null;
  if (isXmlNode(value) || value instanceof Fragment) return value.toString();
  return isNumeric(value) && typeof value === "object" ? Number(value) : value;
}

const elementOf = (xml: unknown): XmlNode => parseDocument(toText(xml).trim()).elements[0]!;

const addressOf = (given: unknown): string | undefined =>
  given instanceof EndpointReference ? given.getAddress() : (given as string | null | undefined)?.toString();

export class MessageContext {
  readonly #exchange: Exchange;
  /** What `getEnvelope` has handed out, and the body that it stands for. */
  #open: { readonly envelope: XmlNode; body: unknown; isChanged: boolean } | undefined;
  readonly #asksForAddresses: boolean;
  readonly #log: Logger;
  /** The texts that the script has made of objects and lists. They are JSON for certain, which a message's text is not. */
  readonly #serialized: ReadonlySet<string>;

  constructor(x: Exchange, log: Logger, serialized: ReadonlySet<string>, asksForAddresses: boolean) {
    this.#exchange = x;
    this.#asksForAddresses = asksForAddresses;
    this.#log = log;
    this.#serialized = serialized;
  }

  /** Makes the body what the script has made of the envelope. */
  static settle(context: MessageContext): void {
    const open = context.#open;
    if (!open?.isChanged || open.body !== context.#exchange.body) return;
    setEnvelope(context.#exchange, open.envelope);
    open.body = context.#exchange.body;
    open.isChanged = false;
  }

  get #x(): Exchange {
    MessageContext.settle(this);
    return this.#exchange;
  }

  #reference(name: string): EndpointReference | null {
    const address = this.getProperty(name);
    return address === null ? null : new EndpointReference(toText(address));
  }

  #held(value: unknown): unknown {
    if (value instanceof AxiomNode) return AxiomNode.nodeOf(value).clone();
    if (value instanceof EndpointReference || value instanceof JavaDate) return value.toString();
    if (isNothing(value)) return undefined;
    if (typeof value === "string") return this.#serialized.has(value) ? new Fragment("json", value) : value;
    if (value instanceof Date) return value.toISOString();
    return typeof value === "object" && !isNumeric(value) ? new Fragment("json", stringifyJson(value)) : value;
  }

  getProperty(name: string, scope?: string): unknown {
    return forScript(SCOPES.get(scopeOf(scope))!(this.#x, checkedName(name)));
  }

  setProperty(name: string, value: unknown, scope?: string): void {
    write(this.#x, scopeOf(scope), checkedName(name), this.#held(value));
  }

  removeProperty(name: string, scope?: string): void {
    this.setProperty(name, undefined, scope);
  }

  getVariable(name: string): unknown {
    const value = this.#x.variables.get(name);
    return value instanceof Fragment && value.kind === "json" ? parseJson(value.text) : forScript(value);
  }

  setVariable(name: string, value: unknown): void {
    this.#x.variables.set(name, this.#held(value));
  }

  getEntry(key: string): unknown {
    return forScript(SCOPES.get("registry")!(this.#x, key));
  }

  getJsonText(): string {
    return formatOf(this.#x) === "json" ? textOf(this.#x) : stringifyJson(jsonOf(this.#x));
  }

  getPayloadJSON(): unknown {
    // Reading it there first makes a malformed body the message's fault, and counts it against the budget.
    jsonOf(this.#x);
    return parseJson(this.getJsonText());
  }

  setPayloadJSON(payload: unknown): void {
    const isJsonText = typeof payload === "string" && literalValue(payload) instanceof Fragment;
    setBody(this.#x, isJsonText ? payload : stringifyJson(payload), "json");
  }

  getPayloadXML(): string | null {
    const [payload] = bodyOf(envelopeOf(this.#x)).elements;
    return payload ? detached(payload).toString() : null;
  }

  setPayloadXML(xml: unknown): void {
    changeEnvelope(this.#x, (envelope) => {
      const body = bodyOf(envelope);
      if (body.elements[0]) body.elements[0].replaceWith(elementOf(xml));
      else body.append(elementOf(xml));
    });
  }

  getEnvelope(): AxiomNode {
    const x = this.#exchange;
    if (!this.#open || this.#open.body !== x.body)
      this.#open = { envelope: parseEnvelope(x), body: x.body, isChanged: false };
    const open = this.#open;
    return new AxiomNode(open.envelope, () => {
      open.isChanged = true;
    });
  }

  /** Only for a library's script, which keeps its access token there. */
  getConfiguration(): { getRegistry(): typeof scriptRegistry } {
    return { getRegistry: () => scriptRegistry };
  }

  getEnvelopeXML(): string {
    return envelopeOf(this.#x).toString();
  }

  addHeader(mustUnderstand: boolean, xml: unknown): void {
    changeEnvelope(this.#x, (envelope) => {
      const block = elementOf(xml);
      if (mustUnderstand) block.setAttribute(`${envelope.prefix || "soapenv"}:mustUnderstand`, "1", envelope.namespace);
      makeHeader(envelope).append(block);
    });
  }

  /** Text, unless the script would ask it for `getAddress()`. */
  getTo(): unknown {
    return this.#asksForAddresses ? this.#reference("To") : this.getProperty("To");
  }

  setTo(address: unknown): void {
    TO.set(this.#x, addressOf(address));
  }

  getReplyTo(): EndpointReference | null {
    return this.#reference("ReplyTo");
  }

  setReplyTo(address: unknown): void {
    setReference(this.#x, "ReplyTo", addressOf(address));
  }

  getFaultTo(): EndpointReference | null {
    return this.#reference("FaultTo");
  }

  setFaultTo(address: unknown): void {
    setReference(this.#x, "FaultTo", addressOf(address));
  }

  getFrom(): EndpointReference | null {
    return this.#reference("From");
  }

  setFrom(address: unknown): void {
    setReference(this.#x, "From", addressOf(address));
  }

  getSoapAction(): string | null {
    return actionOf(this.#x) ?? null;
  }

  setSoapAction(action: string): void {
    setAction(this.#x, toText(action));
  }

  getWSAAction(): string | null {
    return this.getSoapAction();
  }

  setWSAAction(action: string): void {
    this.setSoapAction(action);
  }

  getMessageID(): unknown {
    return this.getProperty("MessageID");
  }

  getWSAMessageID(): unknown {
    return this.getMessageID();
  }

  isResponse(): boolean {
    return isResponse(this.#x);
  }

  setResponse(response: boolean): void {
    RESPONSE.set(this.#x, response || undefined);
  }

  isFaultResponse(): boolean {
    return this.getProperty("FAULT") !== null;
  }

  getServiceLog(): Record<string, (message: unknown) => void> {
    const levels = ["trace", "debug", "info", "warn", "error", "fatal"] as const;
    return Object.fromEntries(
      levels.map((level) => [level, (message: unknown) => this.#log[level]("%s", toText(message))]),
    );
  }
}
