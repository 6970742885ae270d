// An exchange under the names that Camel's has, for scripts and templates that were written for Java.
import type { Exchange } from "caravanserai/routes";
import { bodyText, isBytes } from "caravanserai/values";
import type { RouteExchange } from "../runtime/exchange.ts";
import { readProperty, readVariable, writeVariable } from "../runtime/variables.ts";

interface Table {
  get(name: string): unknown;
  has(name: string): boolean;
  set(name: string, value: unknown): unknown;
  delete(name: string): unknown;
  keys(): Iterable<string>;
}

/** Scripts read an entry as a property or by Java's methods. Templates bring those methods themselves. */
export type Viewer = "script" | "template";

const MAP_METHODS: ReadonlyMap<unknown, (table: Table, name: string, value: unknown) => unknown> = new Map(
  Object.entries({
    get: (table: Table, name: string) => table.get(name) ?? null,
    getOrDefault: (table: Table, name: string, other: unknown) => table.get(name) ?? other,
    containsKey: (table: Table, name: string) => table.has(name),
    keySet: (table: Table) => [...table.keys()],
    put(table: Table, name: string, value: unknown) {
      const earlier = table.get(name) ?? null;
      table.set(name, value);
      return earlier;
    },
    remove(table: Table, name: string) {
      const earlier = table.get(name) ?? null;
      table.delete(name);
      return earlier;
    },
  }),
);

/** A plain object whose entries are the table's, also when they are written. */
function viewOf(table: Table, viewer: Viewer): Record<string, unknown> {
  const has = (name: string | symbol): name is string => typeof name === "string" && table.has(name);
  const write = (name: string | symbol, value: unknown): boolean => {
    table.set(String(name), value);
    return true;
  };
  return new Proxy<Record<string, unknown>>(
    {},
    {
      get(target, name) {
        const method = viewer === "script" ? MAP_METHODS.get(name) : undefined;
        if (method) return (key: string, value: unknown) => method(table, key, value);
        return has(name) ? table.get(name) : Reflect.get(target, name);
      },
      set: (_target, name, value) => write(name, value),
      defineProperty: (_target, name, { value }) => write(name, value),
      deleteProperty(_target, name) {
        table.delete(String(name));
        return true;
      },
      has: (_target, name) => has(name),
      ownKeys: () => [...table.keys()],
      getOwnPropertyDescriptor: (_target, name) =>
        has(name) ? { value: table.get(name), enumerable: true, configurable: true, writable: true } : undefined,
    },
  );
}

class MessageView {
  readonly #x: Exchange;
  readonly #viewer: Viewer;

  constructor(x: Exchange, viewer: Viewer) {
    this.#x = x;
    this.#viewer = viewer;
  }

  /** Content that has not been decoded reads as text. */
  get body(): unknown {
    return isBytes(this.#x.body) ? bodyText(this.#x) : (this.#x.body ?? null);
  }

  set body(body: unknown) {
    this.#x.body = body;
  }

  get headers(): Record<string, unknown> {
    return viewOf(this.#x.headers, this.#viewer);
  }

  get messageId(): string {
    return this.#x.id;
  }

  getMessageId(): string {
    return this.messageId;
  }

  getBody(): unknown {
    return this.body;
  }

  setBody(body: unknown): void {
    this.body = body;
  }

  getHeaders(): Record<string, unknown> {
    return this.headers;
  }

  getHeader(name: string, other: unknown = null): unknown {
    return this.#x.headers.get(name) ?? other;
  }

  setHeader(name: string, value: unknown): void {
    this.#x.headers.set(name, value);
  }

  removeHeader(name: string): unknown {
    return MAP_METHODS.get("remove")!(this.#x.headers, name, undefined);
  }
}

export class ExchangeView {
  /** There is one message, so what is set on `out` keeps the other headers. */
  readonly message: MessageView;
  readonly in: MessageView;
  readonly out: MessageView;
  readonly #x: RouteExchange;
  readonly #viewer: Viewer;

  constructor(x: Exchange, viewer: Viewer) {
    this.#x = x as RouteExchange;
    this.#viewer = viewer;
    this.message = new MessageView(x, viewer);
    this.in = this.message;
    this.out = this.message;
  }

  get exchangeId(): string {
    return this.#x.id;
  }

  get fromRouteId(): string | undefined {
    return this.#x.fromRoute?.id;
  }

  get exception(): unknown {
    return this.#x.exception ?? null;
  }

  get properties(): Record<string, unknown> {
    return viewOf(this.#x.properties, this.#viewer);
  }

  get variables(): Record<string, unknown> {
    return viewOf(this.#x.variables, this.#viewer);
  }

  get context(): { readonly name: string | undefined; getName(): string | undefined } {
    const name = this.#x.route?.contextId;
    return { name, getName: () => name };
  }

  getMessage(): MessageView {
    return this.message;
  }

  getIn(): MessageView {
    return this.message;
  }

  getOut(): MessageView {
    return this.message;
  }

  getExchangeId(): string {
    return this.exchangeId;
  }

  getFromRouteId(): string | undefined {
    return this.fromRouteId;
  }

  getException(): unknown {
    return this.exception;
  }

  getContext(): ExchangeView["context"] {
    return this.context;
  }

  getProperties(): Record<string, unknown> {
    return this.properties;
  }

  getProperty(name: string, other: unknown = null): unknown {
    return readProperty(this.#x, name) ?? other;
  }

  setProperty(name: string, value: unknown): void {
    this.#x.properties.set(name, value);
  }

  removeProperty(name: string): unknown {
    return MAP_METHODS.get("remove")!(this.#x.properties, name, undefined);
  }

  getVariable(name: string): unknown {
    return readVariable(this.#x, name) ?? null;
  }

  setVariable(name: string, value: unknown): void {
    writeVariable(this.#x, name, value);
  }
}

/** The variables that Camel gives to scripts and templates. */
export const JAVA_VARIABLES: ReadonlyMap<string, (exchange: ExchangeView) => unknown> = new Map(
  Object.entries<(exchange: ExchangeView) => unknown>({
    body: ({ message }) => message.body,
    headers: ({ message }) => message.headers,
    header: ({ message }) => message.headers,
    variables: ({ variables }) => variables,
    variable: ({ variables }) => variables,
    exchangeProperties: ({ properties }) => properties,
    exchangeProperty: ({ properties }) => properties,
    exception: (exchange) => exchange.exception ?? exchange.getProperty("CamelExceptionCaught"),
    exchange: (exchange) => exchange,
    camelContext: ({ context }) => context,
    in: ({ message }) => message,
    out: ({ message }) => message,
    request: ({ message }) => message,
    response: ({ message }) => message,
  }),
);
