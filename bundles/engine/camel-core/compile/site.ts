import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import {
  Problem,
  Unmet,
  type BundleContext,
  type Home,
  type Logger,
  type Need,
  type Options,
  type Place,
  type ProblemDetails,
  type Scope,
  type ServiceKey,
  type Values,
} from "caravanserai";
import { Crossing } from "caravanserai/internal";
import type { Configured, ContextDefinition, Exchange, Expression, Step } from "caravanserai/routes";
import { beanCall } from "../beans/invoke.ts";
import { findBean } from "../beans/lookup.ts";
import type { Engine } from "../engine.ts";
import { holdFor } from "../runtime/admission.ts";
import type { Deployment } from "../runtime/deployment.ts";
import { RouteExchange } from "../runtime/exchange.ts";
import type { Wait } from "../runtime/flow.ts";
import type { Route } from "../runtime/route.ts";
import { pipeline, type Action, type Flow, type StepNode } from "../runtime/step-node.ts";
import { compilePredicate } from "../simple/predicate.ts";
import type { SimpleHost } from "../simple/syntax.ts";
import { compileTemplate } from "../simple/template.ts";
import { compileUriTemplate } from "../simple/uri-template.ts";
import type { Poller } from "../spi/component.ts";
import { conversionTo } from "../spi/conversion.ts";
import type { Described } from "../spi/options.ts";
import { SharedState } from "../spi/shared-inputs.ts";
import type { Awaitable, Evaluator, Predicate, Processor } from "../spi/site.ts";
import type { StepKind, StepSite } from "../spi/step.ts";
import type { Surroundings } from "../spi/surroundings.ts";
import type { Build } from "./build.ts";
import { resolveEndpoint } from "./endpoints.ts";
import { compileExpression, compileTest } from "./expressions.ts";
import type { CompilerSite, Frame } from "./frame.ts";
import { provideSchemes, staticProducer } from "./producers.ts";
import { readSettings } from "./settings.ts";
import { compileSteps, enterStep, stepOptions } from "./steps.ts";
import { keepTurnForSimple } from "./turns.ts";

/** A place in a route, as patterns and other bundles' extensions see it. */
export class RouteSite implements CompilerSite {
  readonly frame: Frame;
  readonly build: Build;
  readonly engine: Engine;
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
    this.engine = frame.build.engine;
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

  awaitReply(x: Exchange, address: string, reply: Promise<unknown>): Promise<void> {
    return this.engine.replies.wait(x as RouteExchange, address, reply);
  }

  get stepId(): string {
    return `${this.frame.routeKey}/${this.node.id}`;
  }

  get bundleRoot(): string {
    return this.build.ctx.bundle.root;
  }

  get context(): ContextDefinition {
    return this.frame.context.definition;
  }

  get surroundings(): Surroundings {
    const { environment, running } = this.build;
    return {
      beans: new Map(),
      files: [],
      classes: () => Promise.resolve(new Map()),
      ...environment.surroundings,
      made: ({ id }) => running?.beans?.get(id),
    };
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

  get #simpleHost(): SimpleHost {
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
      keepOriginals: () => {
        this.deployment.keepsOriginals = true;
      },
      predicate: (source, outer) => compilePredicate(source, { ...this.#simpleHost, outer }),
      laterBean: (reference) => {
        const getter = this.build.later(this.bean(reference));
        return () => getter()();
      },
      laterCall: (bean, method) => laterRead(beanCall(this, bean, method)),
      laterConversion: (className) => {
        const conversion = this.build.later(conversionTo(className, this));
        return (value, x) => conversion()(value, x);
      },
      laterExpression: (language, text, resultType) =>
        laterRead(this.expression({ language, text, options: { resultType } })),
    };
  }

  requireMainProcess(subject: string, reason: string): void {
    const { services, bundle } = this.build.ctx;
    const placement = services.get(Crossing)?.placementOf(bundle.name);
    if (!placement) return;
    throw new Problem("WORKER_CANNOT_CROSS", {
      at: this.at,
      message: `${subject} cannot be used in a worker: ${reason}`,
      hint: `Move this route to a bundle that the group "${placement.group}" of etc/workers.cfg does not name.`,
    });
  }

  requireOneProcess(subject: string, reason: string): void {
    const { services, bundle } = this.build.ctx;
    const placement = services.get(Crossing)?.placementOf(bundle.name);
    if (!placement || placement.count === 1) return;
    throw new Problem("WORKER_CANNOT_CROSS", {
      at: this.at,
      message: `${subject} cannot be used in several workers: ${reason}`,
      hint: `Set ${placement.group}.count to 1 in etc/workers.cfg, or move this route to a bundle outside that group.`,
    });
  }

  mask(text: string): string {
    return this.engine.watch.mask(text);
  }

  logger(name: string): Logger {
    return this.build.ctx.logger(name);
  }

  settings<O extends Options>(element: Configured | undefined, described: Described<O>, subject: string): Values<O> {
    return readSettings(this.build, element, described, subject);
  }

  guard<T>(compile: () => Awaitable<T>): Promise<T | undefined> {
    return this.build.guard(this.at, compile);
  }

  uriTemplate(text: string, delimiter?: string): (x: RouteExchange) => string {
    return compileUriTemplate(text, this.#simpleHost, delimiter);
  }

  simple(text: string): Evaluator {
    keepTurnForSimple(this.frame, text);
    return compileTemplate(text, this.#simpleHost) as Evaluator;
  }

  simplePredicate(text: string): (x: Parameters<Predicate>[0]) => boolean {
    keepTurnForSimple(this.frame, text);
    return compilePredicate(text, this.#simpleHost) as (x: Parameters<Predicate>[0]) => boolean;
  }

  expression(definition: Expression, use: "value" | "parts" = "value"): Promise<Evaluator> {
    return compileExpression(this, definition, use);
  }

  predicate(definition: Expression): Promise<Predicate> {
    return compileTest(this, definition);
  }

  bean<T = unknown>(reference: string): Promise<() => T> {
    this.#callsOut();
    return findBean(this, reference) as Promise<() => T>;
  }

  /** A clause such as `when` is run by the step that holds it. */
  #callsOut(): void {
    this.node.callsOut = true;
    if (this.frame.holder) this.frame.holder.callsOut = true;
  }

  hasBean(id: string): boolean {
    return this.build.environment.beans?.has(id) === true;
  }

  exportOf(reference: string): unknown {
    return this.build.namedObject(reference) ?? this.build.environment.exportOf?.(nameIn(reference));
  }

  boundClassesOf(reference: string): ReadonlyMap<string, string> {
    return this.build.environment.boundClassesOf?.(nameIn(reference)) ?? new Map();
  }

  extension<T>(key: ServiceKey<T>, kind: string, name: string): Promise<T | undefined> {
    return this.build.extension(key, kind, name);
  }

  missingExtension(key: ServiceKey<unknown>, kind: string, name: string, details: ProblemDetails): Problem {
    return this.build.missingExtension(key, kind, name, details);
  }

  offered(key: ServiceKey<unknown>, kind: string): string[] {
    return this.build.offered(key, kind);
  }

  sharedState(): SharedState | undefined {
    const found = this.need({ service: SharedState, optional: true })();
    this.build.sharedState = { found };
    return found;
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
      join(this.bundleRoot, folder, join("/", path)),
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

  checkAtStart(check: () => Problem | undefined): void {
    const { build, route } = this;
    if (build.checking) build.crossChecks.push(() => (route.autoStartup ? check() : undefined));
  }

  report(problem: Problem): void {
    this.build.report(problem, this.at);
  }

  producer(uri: string, how: { readonly dynamic?: boolean } = {}): Promise<Processor> {
    return staticProducer(this, uri, how.dynamic) as Promise<Processor>;
  }

  async poller(uri: string, how: { readonly dynamic?: boolean } = {}): Promise<Poller> {
    this.#callsOut();
    const { component, endpoint } = await resolveEndpoint(this, uri, "poll", how);
    return this.running ? component.poll!(endpoint, this) : () => undefined;
  }

  provideSchemes(template: string | undefined, required: boolean): Promise<void> {
    return provideSchemes(this, template, required);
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

  hold(copy: RouteExchange): (error?: unknown) => void {
    return holdFor(copy, this.route);
  }

  onStart(action: () => unknown): void {
    this.deployment.starters.push(() => this.guard(action));
  }

  async steps(steps: readonly Step[] = [], how: { readonly handlers?: boolean } = {}): Promise<(x: Exchange) => Wait> {
    const site = how.handlers === false ? this.with({ handler: undefined }) : this;
    return pipeline(await compileSteps(site, steps)) as (x: Exchange) => Wait;
  }

  async branches(steps: readonly Step[] = []): Promise<Flow[]> {
    const nodes = await compileSteps(this, steps);
    return nodes.map((node) => (x) => node.run(x));
  }

  clause<O extends Options>(step: Step, kind: StepKind<O>): { site: StepSite; options: Values<O> } {
    const site = enterStep(this, step, kind).with({ holder: this.node });
    return { site, options: stepOptions(site, step, kind) };
  }
}

function nameIn(reference: string): string {
  return reference.replace(/^#?(?:(?:class|type|bean):)?/, "");
}
