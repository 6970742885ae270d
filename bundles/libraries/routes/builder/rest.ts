import type { Configured, ContextDefinition, ContextShare, RestVerbDefinition } from "../model.ts";
import { settings } from "./draft.ts";
import type { OpenApiOptions, RestConfiguration, RestOptions, VerbOptions } from "./options.ts";
import { from } from "./starts.ts";
import type { Steps } from "./steps.ts";

/** The endpoint that serves an operation, or a function that writes its steps. */
export type Operation = string | ((steps: Steps) => ContextShare);

/** The operations below one path. A `{name}` in a path arrives as a header. */
export class Rest implements ContextShare {
  readonly #verbs: RestVerbDefinition[] = [];
  readonly #path: string;
  readonly #options: RestOptions;
  #openApi: Configured | undefined;

  constructor(path: string, options: RestOptions) {
    this.#path = path;
    this.#options = options;
  }

  /** Serves each operation of an OpenAPI contract by the route `direct:OPERATION_ID`. */
  openApi(specification: string, options: OpenApiOptions = {}): this {
    const { at } = from("rest:openApi").toContext().routes![0]!;
    this.#openApi = { options: settings({ specification, ...options }), at };
    return this;
  }

  get(path: string, operation: Operation, options?: VerbOptions): this {
    return this.verb("get", path, operation, options);
  }

  post(path: string, operation: Operation, options?: VerbOptions): this {
    return this.verb("post", path, operation, options);
  }

  put(path: string, operation: Operation, options?: VerbOptions): this {
    return this.verb("put", path, operation, options);
  }

  patch(path: string, operation: Operation, options?: VerbOptions): this {
    return this.verb("patch", path, operation, options);
  }

  delete(path: string, operation: Operation, options?: VerbOptions): this {
    return this.verb("delete", path, operation, options);
  }

  verb(
    method: string,
    path: string,
    operation: Operation,
    { id, description, params = [], ...options }: VerbOptions = {},
  ): this {
    const builder = from(`rest:${method}:${path}`);
    if (typeof operation === "string") builder.to(operation);
    else operation(builder);
    const route = builder.toContext().routes![0]!;
    if (route.errorHandler)
      throw new Error("An operation has the module's error handler. For one of its own, send to a direct: route.");
    const described = params.map((param) => ({ options: settings(param) }));
    const { steps, at } = route;
    this.#verbs.push({
      method: method.toLowerCase(),
      id: route.id ?? id,
      description,
      params: described,
      options: settings({ path, ...options }),
      steps,
      at,
    });
    return this;
  }

  toContext(): Partial<ContextDefinition> {
    const { id, ...options } = this.#options;
    return {
      rests: [{ id, options: settings({ path: this.#path, ...options }), verbs: this.#verbs, openApi: this.#openApi }],
    };
  }
}

export function rest(path = "/", options: RestOptions = {}): Rest {
  return new Rest(path, options);
}

/** Where and how the module's REST operations are served. */
export function restConfiguration({
  endpointProperties = {},
  corsHeaders = {},
  ...options
}: RestConfiguration): ContextShare {
  return {
    toContext: () => ({
      restConfiguration: {
        options: settings(options),
        properties: { endpointProperty: endpointProperties, corsHeaders },
      },
    }),
  };
}
