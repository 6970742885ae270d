import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import {
  Unmet,
  type BundleContext,
  type Home,
  type Logger,
  type Need,
  type Place,
  type Problem,
  type Scope,
} from "caravanserai";
import type { ContextDefinition, Expression, Step } from "caravanserai/routes";
import { findBean } from "../beans/lookup.ts";
import { beanCall } from "../beans/invoke.ts";
import type { ErrorHandler } from "../errors/handler.ts";
import type { Deployment } from "../runtime/deployment.ts";
import { RouteExchange } from "../runtime/exchange.ts";
import type { Route } from "../runtime/route.ts";
import { pipeline, type Action, type Flow, type StepNode } from "../runtime/step-node.ts";
import { compilePredicate } from "../simple/predicate.ts";
import type { SimpleHost } from "../simple/syntax.ts";
import { compileTemplate } from "../simple/template.ts";
import type { StepSite } from "../spi/extensions.ts";
import type { Evaluator, Predicate, PreparingSite, Processor } from "../spi/site.ts";
import type { Build } from "./build.ts";
import { resolveEndpoint } from "./endpoints.ts";
import { compileExpression, compileTest } from "./expressions.ts";
import { staticProducer } from "./producers.ts";
import { compileSteps } from "./steps.ts";

export interface ContextScope {
  readonly id: string;
  /** With placeholders filled. */
  readonly definition: ContextDefinition;
  readonly endpoints: Set<string>;
}

export interface Frame {
  readonly build: Build;
  readonly context: ContextScope;
  readonly route: Route;
  /** The step being compiled; children are added below it. */
  readonly node: StepNode;
  readonly at: Place | undefined;
  /** Names the route in stored state: its id, or else its source. */
  readonly routeKey: string;
  /** How many steps of each kind the route has so far, for their ids. */
  readonly counts: Map<string, number>;
  /** The steps that have been compiled, so that a check can go on to those that a failed parent left out. */
  readonly visited: Set<Step>;
  readonly handler?: ErrorHandler | undefined;
  /** Runs before each step. */
  readonly intercept?: Flow | undefined;
  /** Wraps the sending to an endpoint. */
  readonly interceptSend?: ((uri: string, send: Action) => Action) | undefined;
  readonly scope?: Scope;
  /** It stands for the shell or a test, not for a route. */
  readonly outsider?: boolean;
}

/** A place in a route, as patterns and other bundles' extensions see it. */
export class RouteSite implements PreparingSite, StepSite {
  readonly frame: Frame;
  readonly build: Build;
  readonly route: Route;
  readonly node: StepNode;
  readonly deployment: Deployment;
  readonly at: Place | undefined;
  readonly contextId: string;
  readonly routeId: string;
  readonly home: Home;
  readonly log: Logger;

  constructor(frame: Frame) {
    this.frame = frame;
    this.build = frame.build;
    this.route = frame.route;
    this.node = frame.node;
    this.deployment = frame.build.deployment;
    this.at = frame.at;
    this.contextId = frame.context.id;
    this.routeId = frame.route.id;
    this.home = frame.build.ctx.home;
    this.log = frame.route.log;
  }

  with(changes: Partial<Frame>): RouteSite {
    return new RouteSite({ ...this.frame, ...changes });
  }

  get stepId(): string {
    return `${this.frame.routeKey}/${this.node.id}`;
  }

  get running(): boolean {
    return this.build.running !== undefined;
  }

  get ctx(): BundleContext {
    return this.build.running!.ctx;
  }

  get scope(): Scope {
    return this.frame.scope ?? this.ctx.scope;
  }

  get simpleHost(): SimpleHost {
    const laterRead = (compiled: Promise<Action>): Action => {
      const read = this.build.later(compiled);
      return (x) => {
        const value = read()(x);
        if (!(value instanceof Promise)) return value;
        value.catch(() => undefined);
        throw new Error("Simple cannot wait for a promise. Call the bean with a method expression or a bean step.");
      };
    };
    return {
      contextId: this.contextId,
      property: (key) => this.property(key),
      laterBean: (reference) => {
        const getter = this.build.later(this.bean(reference));
        return () => getter()();
      },
      laterCall: (bean, method) => laterRead(beanCall(this, bean, method)),
      laterExpression: (language, text, resultType) =>
        laterRead(this.expression({ language, text, options: { resultType } })),
    };
  }

  simple(text: string): Evaluator {
    return compileTemplate(text, this.simpleHost) as Evaluator;
  }

  simplePredicate(text: string): (x: Parameters<Predicate>[0]) => boolean {
    return compilePredicate(text, this.simpleHost) as (x: Parameters<Predicate>[0]) => boolean;
  }

  expression(definition: Expression, use: "value" | "parts" = "value"): Promise<Evaluator> {
    return compileExpression(this, definition, use);
  }

  predicate(definition: Expression): Promise<Predicate> {
    return compileTest(this, definition);
  }

  bean<T = unknown>(reference: string): Promise<() => T> {
    return findBean(this, reference) as Promise<() => T>;
  }

  hasBean(id: string): boolean {
    return this.build.environment.beans?.has(id) === true;
  }

  need<T>(need: Need<T>): () => T {
    return this.build.need(need);
  }

  provide(capability: string): Promise<boolean> {
    return this.build.provide(capability);
  }

  resource(uri: string): string {
    const path = uri.replace(/^(?:classpath|file):(?:\/\/)?/, "");
    const inBundle = ["", "resources", "src/main/resources"].map((folder) =>
      join(this.build.ctx.bundle.root, folder, join("/", path)),
    );
    const inHome = [
      resolve(this.home.base, path),
      join(this.home.etc, join("/", path)),
      join(this.home.deploy, join("/", path)),
    ];
    const found = (uri.startsWith("file:") ? inHome.slice(0, 1) : [...inBundle, ...inHome]).find((candidate) =>
      existsSync(candidate),
    );
    if (found) return found;
    throw new Unmet("REFERENCE_MISSING", {
      at: this.at,
      message: `The resource "${uri}" is not there.`,
      hint: "Put it in the bundle, or below the home.",
    });
  }

  property(key: string): string | undefined {
    return this.build.environment.property?.(key);
  }

  fill(text: string): string {
    return this.build.environment.fill?.(text, this.at) ?? text;
  }

  report(problem: Problem): void {
    this.build.report(problem, this.at);
  }

  producer(uri: string): Promise<Processor> {
    return staticProducer(this, uri) as Promise<Processor>;
  }

  async checkEndpoint(uri: string): Promise<void> {
    await this.producer(uri);
  }

  async checkSource(uri: string): Promise<void> {
    await resolveEndpoint(this, uri, "consume");
  }

  createExchange(body?: unknown): RouteExchange {
    const x = new RouteExchange(body);
    x.route = this.route;
    return x;
  }

  /** Runs when the bundle starts, once everything is compiled. */
  onStart(action: () => unknown): void {
    this.deployment.starters.push(() => this.build.guard(this.at, action));
  }

  /** Compiles steps into a pipeline below this site's step. */
  async flow(steps: readonly Step[] | undefined): Promise<Flow> {
    return pipeline(await compileSteps(this, steps ?? []));
  }

  steps(steps: readonly Step[], how: { readonly handlers?: boolean } = {}): Promise<Processor> {
    return (how.handlers === false ? this.with({ handler: undefined }) : this).flow(steps) as Promise<Processor>;
  }
}
