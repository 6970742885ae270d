import type { Exchange, ExchangeFunction } from "../exchange.ts";
import type { DataFormatDefinition } from "../model.ts";
import type { Draft, DraftStep } from "./draft.ts";
import { toExpression, toValue, type Computed, type Condition, type Plain, type Source } from "./expressions.ts";
import type { FormatName, FormatOptions, LogLevel, Schema } from "./options.ts";
import type { Steps } from "./steps.ts";

type Widened<Value> = Value extends string
  ? string
  : Value extends number
    ? number
    : Value extends boolean
      ? boolean
      : Value;
/** A JSON Schema or an XSD, in the bundle or below the home. */
type SchemaFile = `${string}.json` | `${string}.xsd`;
interface Conversions {
  String: string;
  "byte[]": Buffer;
  Integer: number;
  Long: number;
  Double: number;
  Boolean: boolean;
}
type Rows<Options> = Options extends { useMaps: true } | { useOrderedMaps: true } ? Record<string, string> : string[];
type Unmarshalled<Name, Options> = Name extends "csv"
  ? Options extends { lazyLoad: true }
    ? AsyncIterable<Rows<Options>>
    : Rows<Options>[]
  : unknown;
type MethodOf<Bean> = {
  [Key in keyof Bean]: Bean[Key] extends (...values: never[]) => unknown ? Key : never;
}[keyof Bean] &
  string;
/** A method that returns nothing leaves the body as it is. */
type Returned<Method, Body> = Method extends (...values: never[]) => infer Result
  ? undefined extends Awaited<Result>
    ? Body | Exclude<Awaited<Result>, void>
    : Awaited<Result>
  : unknown;

/** The steps that read or change one message. */
export class MessageSteps<Body, Open> {
  protected readonly draft: Draft;

  constructor(draft: Draft) {
    this.draft = draft;
  }

  /** A builder changes in place: each call returns the same object under the type that the route now has. */
  protected retyped<Next, Blocks = Open>(): Steps<Next, Blocks> {
    return this as unknown as Steps<Next, Blocks>;
  }

  protected add<Next = Body>(step: DraftStep): Steps<Next, Open> {
    this.draft.add(step);
    return this.retyped();
  }

  /** Names the step before it, for traces, statistics and the state that it keeps. */
  id(id: string): Steps<Body, Open> {
    if (!this.draft.last)
      throw new Error("id() names the step before it. A route is named with routeId(), or from(uri, { id }).");
    this.draft.last.id = id;
    return this.retyped();
  }

  /** Tells the compiler what the body is. Nothing is checked: `validate` does that. */
  bodyAs<Next>(): Steps<Next, Open> {
    return this.retyped();
  }

  setBody<Value extends Plain>(value: Value): Steps<Widened<Value>, Open>;
  setBody<Next>(value: Computed<Next, Body>): Steps<Next, Open>;
  setBody(value: unknown): unknown {
    return this.add({ kind: "setBody", expression: toValue(value) });
  }

  transform<Value extends Plain>(value: Value): Steps<Widened<Value>, Open>;
  transform<Next>(value: Computed<Next, Body>): Steps<Next, Open>;
  transform(value: unknown): unknown {
    return this.add({ kind: "transform", expression: toValue(value) });
  }

  convertBodyTo<Type extends keyof Conversions>(type: Type, charset?: string): Steps<Conversions[Type], Open> {
    return this.add({ kind: "convertBodyTo", options: { type, charset } });
  }

  setHeader(name: string, value: Source<unknown, Body>): Steps<Body, Open> {
    return this.add({ kind: "setHeader", options: { name }, expression: toValue(value) });
  }

  setHeaders(values: Readonly<Record<string, Source<unknown, Body>>>): Steps<Body, Open> {
    for (const [name, value] of Object.entries(values)) this.setHeader(name, value);
    return this.retyped();
  }

  setProperty(name: string, value: Source<unknown, Body>): Steps<Body, Open> {
    return this.add({ kind: "setProperty", options: { name }, expression: toValue(value) });
  }

  setVariable(name: string, value: Source<unknown, Body>): Steps<Body, Open> {
    return this.add({ kind: "setVariable", options: { name }, expression: toValue(value) });
  }

  removeHeader(name: string): Steps<Body, Open> {
    return this.add({ kind: "removeHeader", options: { name } });
  }

  /** A pattern is a name, a prefix with `*`, or a regular expression. */
  removeHeaders(pattern: string, excludePattern?: string): Steps<Body, Open> {
    return this.add({ kind: "removeHeaders", options: { pattern, excludePattern } });
  }

  removeProperty(name: string): Steps<Body, Open> {
    return this.add({ kind: "removeProperty", options: { name } });
  }

  removeProperties(pattern: string, excludePattern?: string): Steps<Body, Open> {
    return this.add({ kind: "removeProperties", options: { pattern, excludePattern } });
  }

  removeVariable(name: string): Steps<Body, Open> {
    return this.add({ kind: "removeVariable", options: { name } });
  }

  setExchangePattern(pattern: Exchange["pattern"]): Steps<Body, Open> {
    return this.add({ kind: "setExchangePattern", options: { pattern } });
  }

  marshal(name: FormatName, options?: FormatOptions): Steps<unknown, Open> {
    return this.add({ kind: "marshal", dataFormat: formatOf(name, options) });
  }

  unmarshal<const Name extends FormatName, const Options extends FormatOptions = Record<never, never>>(
    name: Name,
    options?: Options,
  ): Steps<Unmarshalled<Name, Options>, Open> {
    return this.add({ kind: "unmarshal", dataFormat: formatOf(name, options) });
  }

  /** With a Standard Schema, such as zod's, the body becomes the schema's output. An HTTP caller whose body fails gets 400 with the fields. */
  validate<Output>(schema: Schema<Output>): Steps<Output, Open>;
  validate(check: SchemaFile | Condition<Body>): Steps<Body, Open>;
  validate(check: SchemaFile | Schema | Condition<Body>): unknown {
    if (typeof check === "string") return this.add({ kind: "validate", options: { schema: check } });
    return this.add(
      "~standard" in check ? { kind: "validate", data: check } : { kind: "validate", expression: toExpression(check) },
    );
  }

  /** Sorts the list that the expression gives, or else the body. */
  sort(list?: Computed<unknown, Body>): Steps<Body, Open> {
    return this.add({ kind: "sort", expression: list && toExpression(list) });
  }

  /** The message is a Simple template. */
  log(message: string, options: { readonly level?: LogLevel; readonly logName?: string } = {}): Steps<Body, Open> {
    return this.add({ kind: "log", options: { message, loggingLevel: options.level, logName: options.logName } });
  }

  /** Runs code on the exchange. What it returns is awaited and otherwise ignored. */
  process(
    processor: ExchangeFunction<unknown, Body> | { process: ExchangeFunction<unknown, Body> } | string,
  ): Steps<Body, Open> {
    return this.add(
      typeof processor === "function"
        ? { kind: "process", expression: toExpression(processor) }
        : { kind: "process", options: { ref: processor } },
    );
  }

  /** Calls a method of an object, or of the service with this name. Its result is the new body. */
  bean(service: string, method?: string): Steps<unknown, Open>;
  bean<Bean extends object, Method extends MethodOf<Bean>>(
    bean: Bean,
    method: Method,
  ): Steps<Returned<Bean[Method], Body>, Open>;
  bean(bean: object): Steps<unknown, Open>;
  bean(ref: string | object, method?: string): unknown {
    return this.add({ kind: "bean", options: { ref, method } });
  }

  claimCheck<const Operation extends "Get" | "GetAndRemove" | "Set" | "Push" | "Pop">(
    operation: Operation,
    options?: { readonly key?: string; readonly filter?: string },
  ): Steps<Operation extends "Set" | "Push" ? Body : unknown, Open> {
    return this.add({ kind: "claimCheck", options: { operation, ...options } });
  }

  stop(): Steps<never, Open> {
    return this.add({ kind: "stop" });
  }

  /** With a Java class name the message is a Simple template; with a class of your own it is plain text. */
  throwException(type: string | (new (message: string) => Error), message: string): Steps<never, Open> {
    if (typeof type === "string")
      return this.add({ kind: "throwException", options: { exceptionType: type, message } });
    const fail = (): never => {
      throw new type(message);
    };
    return this.add({ kind: "process", expression: toExpression(fail) });
  }

  rollback(message?: string): Steps<never, Open> {
    return this.add({ kind: "rollback", options: { message } });
  }
}

function formatOf(name: string | undefined, options: FormatOptions | undefined): DataFormatDefinition {
  if (name === undefined) throw new Error('The data format is an argument, as in unmarshal("csv") or marshal("json").');
  return { name, options };
}
