// Takes a request apart, and commits all of its work or none.
import type { DataSource } from "caravanserai/jdbc";
import type { Exchange } from "caravanserai/routes";
import { BOX_RESPONSE, NAMESPACE, REQUEST_BOX, STATUS, type Config, type Request, type Service } from "../model.ts";
import { Execution, type Lookup } from "./execution.ts";
import { incompatible } from "./faults.ts";
import { valuesOf, type Input } from "./input.ts";
import type { Output } from "./output.ts";

const SUCCESSFUL: Output = {
  kind: "element",
  name: STATUS,
  namespace: NAMESPACE,
  xsdType: "string",
  text: "SUCCESSFUL",
};

function lookUpIn(input: Input): Lookup {
  const values = valuesOf(input);
  return ({ key }) => values.get(key);
}

async function perform(execution: Execution, request: Request, input: Input): Promise<Output | undefined> {
  const { call, query, batchOf } = request;
  const lookUps = batchOf === undefined ? [lookUpIn(input)] : input.children.map(lookUpIn);
  const stray = batchOf === undefined ? undefined : input.children.find(({ text }) => text?.trim());
  if (stray) throw incompatible(`A batch holds requests, and ${stray.name} is a plain value.`);
  if (!query.mapping) {
    await execution.runAll(call, lookUps);
    return undefined;
  }
  const children: Output[] = [];
  for (const lookUp of lookUps) await execution.addRows(children, call, lookUp);
  return { kind: "group", name: query.mapping.wrapper!, namespace: query.mapping.namespace, children };
}

export class Runner {
  readonly #service: Service;
  readonly #sources: ReadonlyMap<Config, DataSource>;
  /** Whether a nested query may write, so that a request is more than one statement. */
  readonly #nestsWrites: boolean;

  constructor(service: Service, sources: ReadonlyMap<Config, DataSource>) {
    this.#service = service;
    this.#sources = sources;
    this.#nestsWrites = service.nested.some(({ writes }) => writes);
  }

  #requestNamed(name: string): Request {
    const request = this.#service.requests.get(name);
    if (!request) throw incompatible(`The data service ${this.#service.name} has no operation ${name.slice(0, 200)}.`);
    return request;
  }

  /** Only the last request's result is given. */
  async #performBox(execution: Execution, box: Input): Promise<Output> {
    execution.keepExports();
    let last: Output | undefined;
    for (const input of box.children) last = await perform(execution, this.#requestNamed(input.name), input);
    return { kind: "group", name: BOX_RESPONSE, namespace: NAMESPACE, children: last ? [last] : [] };
  }

  /** `write` runs before the commit, so a result that cannot be written leaves nothing behind. */
  async run<T>(x: Exchange, input: Input, write: (result: Output | undefined) => T): Promise<T> {
    const request = input.name === REQUEST_BOX && this.#service.takesBoxes ? undefined : this.#requestNamed(input.name);
    const mapsWrites = request?.query.mapping !== undefined && (request.query.writes || this.#nestsWrites);
    const isTransactional = !request || request.batchOf !== undefined || mapsWrites;
    const execution = new Execution(x, this.#service, this.#sources, isTransactional);
    try {
      const result = await (request ? perform(execution, request, input) : this.#performBox(execution, input));
      const written = write(result ?? (request?.returnsStatus ? SUCCESSFUL : undefined));
      await execution.commit();
      return written;
    } catch (error) {
      await execution.rollback();
      throw error;
    }
  }
}
