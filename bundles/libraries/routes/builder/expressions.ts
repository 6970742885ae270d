import type { ExchangeFunction } from "../exchange.ts";
import type { Expression, Settings } from "../model.ts";

/** An expression that carries the type of its value. */
export interface Typed<T = unknown> extends Expression {
  /** Never set. */
  readonly type?: T;
}

/** A function of the exchange, or an expression. */
export type Computed<T, Body> = ExchangeFunction<T | PromiseLike<T>, Body> | Typed<T>;

export type Plain = string | number | boolean | null;

/** Plain text, numbers and booleans are constants: Simple has to be asked for with `simple()`. */
export type Source<T, Body> = Computed<T, Body> | (T & Plain);

export type Condition<Body> = Computed<unknown, Body>;

/** For a condition, a key or a list. There Simple that is written as text would make every message look alike. */
export function toExpression(source: unknown): Expression {
  if (typeof source === "string" && source.includes("${"))
    throw new Error(
      `${JSON.stringify(source)} is plain text here. Write simple(${JSON.stringify(source)}), or a function.`,
    );
  return toValue(source);
}

/** For what becomes a body, a header or the like. */
export function toValue(source: unknown): Expression {
  if (typeof source === "function") return { language: "function", run: source as ExchangeFunction };
  return typeof source === "object" && source !== null ? (source as Expression) : constant(source);
}

/** An expression in any installed language. */
export function expression<T = unknown>(language: string, text: string, options?: Settings): Typed<T> {
  return { language, text, options };
}

export function simple<T = unknown>(text: string, options?: { readonly resultType?: string }): Typed<T> {
  return expression("simple", text, { trim: false, ...options });
}

/** In text, `{{placeholders}}` are filled and nothing else is. */
export function constant<T>(value: T): Typed<T> {
  return typeof value === "string" ? expression("constant", value, { trim: false }) : { language: "constant", value };
}

export function body<T = unknown>(): Typed<T> {
  return simple("${body}");
}

export function header<T = unknown>(name: string): Typed<T> {
  return expression("header", name);
}

export function exchangeProperty<T = unknown>(name: string): Typed<T> {
  return expression("exchangeProperty", name);
}

export function variable<T = unknown>(name: string): Typed<T> {
  return expression("variable", name);
}

/** The result of a method of an object, or of the service with this name. */
export function method<T = unknown>(bean: string | object, name?: string): Typed<T> {
  return expression("method", "", { ref: bean, method: name });
}

export interface TokenizeOptions {
  readonly regex?: boolean;
  /** The token is the name of an XML element. */
  readonly xml?: boolean;
  readonly endToken?: string;
  readonly includeTokens?: boolean;
  /** So many parts make one. */
  readonly group?: number;
  readonly skipFirst?: boolean;
}

export function tokenize(token: string, options?: TokenizeOptions): Typed<string[]> {
  return expression("tokenize", "", { token, ...options });
}

export function xpath<T = unknown>(
  text: string,
  options: { readonly namespaces?: Readonly<Record<string, string>>; readonly resultType?: string } = {},
): Typed<T> {
  const { namespaces, ...rest } = options;
  return { ...expression<T>("xpath", text, rest), namespaces };
}

export function jsonpath<T = unknown>(
  text: string,
  options?: { readonly suppressExceptions?: boolean; readonly resultType?: string },
): Typed<T> {
  return expression("jsonpath", text, options);
}
