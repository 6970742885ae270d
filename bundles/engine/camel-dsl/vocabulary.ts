import type { PrepareContext, ServiceKey } from "caravanserai";
import { BUILT_IN_STEPS, Component, shapeOf, StepKind, type StepPart, type StepShape } from "caravanserai/camel-core";

/** What the readers know of steps and components: their descriptions, be they the engine's or another bundle's. */
export class Vocabulary {
  readonly #ctx: PrepareContext;
  readonly #shapes = new Map<string, StepShape>();
  readonly #components = new Map<string, Component>();
  /** The capabilities that were looked for in vain, and whether a feature has been asked for them. */
  readonly #missed = new Map<string, boolean>();

  constructor(ctx: PrepareContext) {
    this.#ctx = ctx;
    this.#load();
  }

  #load(): void {
    const offered = <T>(key: ServiceKey<T>): T[] => this.#ctx.services.references(key).map(({ service }) => service);
    for (const kind of [...offered(StepKind), ...BUILT_IN_STEPS])
      for (const name of kind.names) this.#shapes.set(name, shapeOf(kind));
    for (const component of offered(Component))
      for (const scheme of component.schemes) this.#components.set(scheme, component);
  }

  #miss(capability: string): void {
    if (!this.#missed.has(capability)) this.#missed.set(capability, false);
  }

  get stepKinds(): string[] {
    return [...this.#shapes.keys()];
  }

  /** For an element that may be anything. */
  shape(name: string): StepShape | undefined {
    return this.#shapes.get(name);
  }

  /** For an element that stands where a step must. */
  stepShape(kind: string): StepShape | undefined {
    if (!this.#shapes.has(kind)) this.#miss(`step:${kind}`);
    return this.#shapes.get(kind);
  }

  /** Whether some step has a named expression in an element of this name. */
  wrapsExpression(name: string): boolean {
    return [...this.#shapes.values()].some(({ expressions }) => expressions?.includes(name));
  }

  pathParameters(scheme: string): string | undefined {
    if (!this.#components.has(scheme)) this.#miss(`scheme:${scheme}`);
    const names = this.#components.get(scheme)?.pathParameters;
    return typeof names === "object" ? names[scheme] : names;
  }

  /**
   * Installs the features that have what was missed. True if there were any, so that the files should be read again.
   */
  async installMissed(): Promise<boolean> {
    const wanted = [...this.#missed].filter(([, asked]) => !asked).map(([capability]) => capability);
    if (wanted.length === 0) return false;
    for (const capability of wanted) this.#missed.set(capability, true);
    const unprovided = await this.#ctx.provide(wanted);
    this.#load();
    return unprovided.length < wanted.length;
  }
}

/** The part of a step that an element of this name is. */
export function partNamed(shape: StepShape | undefined, name: string): StepPart | undefined {
  return Object.entries(shape?.parts ?? {}).find(([own, { aliases }]) => own === name || aliases?.includes(name))?.[1];
}
