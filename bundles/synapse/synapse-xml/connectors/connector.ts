// What the built-in connectors share: `init` and `configKey`, parameters, `responseVariable` and error codes.
import { didYouMean, type XmlElement } from "caravanserai/internal";
import type { Awaitable, PreparingSite, StepSite } from "caravanserai/camel-core";
import { stringifyJson } from "caravanserai/json";
import type { Exchange, Step } from "caravanserai/routes";
import { withCode } from "../endpoints/delivery.ts";
import { errorCodeOf } from "../flow/flow.ts";
import { block, step } from "../flow/steps.ts";
import { replacePayload } from "../mediators/payload-factory.ts";
import { Fragment, readJson, type Value } from "../message/fragment.ts";
import { InternalProperty, isSet } from "../message/state.ts";
import { attributesOf, invalid } from "../read/elements.ts";
import type { MediatorReader, Reading } from "../read/reading.ts";
import { optionalText } from "../read/values.ts";
import { Parameters, type Given } from "./parameters.ts";

/** What an operation has come to. */
export interface Result {
  /** It becomes the body, unless there is a `responseVariable` without `overwriteBody`. A string is plain text. */
  readonly payload?: Value;
  readonly headers?: Readonly<Record<string, unknown>>;
  readonly attributes?: Readonly<Record<string, unknown>>;
}

/** Without a result, the message and the variable stay as the operation has left them. */
export type Perform = (x: Exchange, given: Given, connection: Given) => Awaitable<Result | undefined>;

export interface Use {
  readonly parameters: Parameters;
  /** The `init` that `configKey` names. Without that attribute, the connection is the flow's last `init`. */
  readonly init: Parameters | undefined;
  readonly reading: Reading;
}

export interface Operation {
  /** Besides `responseVariable` and `overwriteBody`. Any other is refused. */
  readonly parameters: readonly string[];
  readonly required?: readonly string[];
  /** Further parameters, whose names this use of the operation lists itself. */
  namedIn?(element: XmlElement): readonly string[];
  /** Throws what `serai check` is to report. */
  read(use: Use): {
    prepare?(site: PreparingSite): unknown;
    create(site: StepSite): Awaitable<Perform>;
  };
}

export interface Connector {
  /** Absent if the operations need no connection. */
  readonly init?: {
    readonly parameters: readonly string[];
    readonly required?: readonly string[];
    /** Throws what `serai check` is to report. */
    check?(init: Parameters, reading: Reading): void;
  };
  readonly operations: Readonly<Record<string, Operation>>;
  /** The ERROR_CODE of a failure that has none from `withCode`. */
  readonly errorCode?: number;
}

const RESPONSE_PARAMETERS = ["responseVariable", "overwriteBody"];

function inVariable(payload: Value | undefined): unknown {
  return payload instanceof Fragment && payload.kind === "json" ? readJson(payload.text) : payload?.toString();
}

export function deliver(x: Exchange, { payload, headers, attributes }: Result, given: Given): void {
  const variable = given.responseVariable?.toString();
  const overwrites = variable === undefined || isSet(given.overwriteBody);
  if (overwrites && payload !== undefined)
    replacePayload(x, String(payload), payload instanceof Fragment ? payload.kind : "text");
  if (variable === undefined) return;
  const kept = overwrites ? undefined : inVariable(payload);
  const described = Object.entries({ payload: kept, headers, attributes }).filter(([, part]) => part !== undefined);
  x.variables.set(variable, new Fragment("json", stringifyJson(Object.fromEntries(described))));
}

class BuiltIn {
  readonly #name: string;
  readonly #connector: Connector;
  readonly #lastInit: InternalProperty<Given>;

  constructor(name: string, connector: Connector) {
    this.#name = name;
    this.#connector = connector;
    this.#lastInit = new InternalProperty(`Connection.${name}`);
  }

  #parametersOfInit(element: XmlElement, reading: Reading): Parameters {
    const { init } = this.#connector;
    const parameters = new Parameters(element, init?.parameters ?? [], init?.required);
    init?.check?.(parameters, reading);
    return parameters;
  }

  /** Null while the entry has yet to be deployed. */
  #initNamedBy(element: XmlElement, reading: Reading): Parameters | undefined | null {
    const { configKey } = attributesOf(element, { configKey: optionalText });
    if (configKey === undefined) return undefined;
    const entry = reading.lookUp("localEntry", configKey, element);
    if (!entry) return null;
    const [init] = entry.element.children;
    if (init?.name === `${this.#name}.init`) return this.#parametersOfInit(init, reading);
    const hint = init && didYouMean(init.name, [`${this.#name}.init`]);
    throw invalid(element, `The local entry that "configKey" names holds no <${this.#name}.init>.`, hint);
  }

  readInit(element: XmlElement, reading: Reading): Step {
    const named = this.#initNamedBy(element, reading);
    if (named === null) return block(element, []);
    const init = named ?? this.#parametersOfInit(element, reading);
    return step(element, undefined, (x) => this.#lastInit.set(x, init.given(x)));
  }

  #connectionOf(x: Exchange, init: Parameters | undefined): Given {
    // As in WSO2, the entry's `init` runs before the operation, and so holds for those that follow.
    if (init) this.#lastInit.set(x, init.given(x));
    const connection = this.#lastInit.get(x);
    if (connection || !this.#connector.init) return connection ?? {};
    throw new Error(`There is no connection. Set "configKey", or put <${this.#name}.init> before the operation.`);
  }

  readOperation(operation: Operation, element: XmlElement, reading: Reading): Step {
    const known = [...operation.parameters, ...RESPONSE_PARAMETERS, ...(operation.namedIn?.(element) ?? [])];
    const parameters = new Parameters(element, known, operation.required);
    const init = this.#initNamedBy(element, reading);
    if (init === null) return block(element, []);
    const work = operation.read({ parameters, init, reading });
    const { errorCode } = this.#connector;
    return step(element, undefined, {
      callsOut: true,
      prepare: (site) => work.prepare?.(site),
      create: async (site) => {
        const perform = await work.create(site);
        return async (x) => {
          try {
            const given = parameters.given(x);
            const result = await perform(x, given, this.#connectionOf(x, init));
            if (result) deliver(x, result, given);
          } catch (error) {
            const lacksCode = errorCode !== undefined && errorCodeOf(error) === undefined;
            throw lacksCode ? withCode(error as Error, errorCode) : error;
          }
        };
      },
    });
  }
}

/** The mediators `NAME.init` and `NAME.OPERATION`. */
export function builtIn(name: string, connector: Connector): Record<string, MediatorReader> {
  const built = new BuiltIn(name, connector);
  const readers: Record<string, MediatorReader> = {};
  if (connector.init) readers[`${name}.init`] = (element, reading) => built.readInit(element, reading);
  for (const [operationName, operation] of Object.entries(connector.operations))
    readers[`${name}.${operationName}`] = (element, reading) => built.readOperation(operation, element, reading);
  return readers;
}
