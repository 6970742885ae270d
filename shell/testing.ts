import { cpSync, existsSync, mkdirSync, writeFileSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { isProblem, Shell, type Container, type DeployedFile } from "../core/api/index.ts";
import { explain } from "../core/internal/index.ts";
import type { ContainerOptions, Kernel } from "../core/kernel-api.ts";
import { openContainer } from "./container.ts";
import { movableTime, type TestClock } from "./testing/clock.ts";
import { StepCoverage } from "./testing/coverage.ts";
import { RouteTesting, type MockEndpoint, type TestMessage, type TestRequest } from "./testing/engine.ts";
import { ScriptedMock, type Mock } from "./testing/mock.ts";
import { makeThrowawayHome, portlessFeatures, removeHome } from "./throwaway.ts";

export { sourceConformance, type ConformanceCase, type SourceUnderTest } from "./source-conformance.ts";
export type { CoveredStep } from "./testing/coverage.ts";
export type { AnswerOptions, ReplyOptions, WaitOptions } from "./testing/mock.ts";
export { StepCoverage, type Mock, type TestClock, type TestMessage, type TestRequest };

type Content = string | Uint8Array;

export interface TestOptions extends Pick<ContainerOptions, "base" | "safe" | "strict" | "config" | "artifacts"> {
  /** Runs in this folder, which is kept afterwards. By default the home is temporary. */
  readonly home?: string;
  /** Starts with a copy of this home's `etc/` and `deploy/`, but not with its boot features. */
  readonly copyOf?: string;
  /** Files to write into `etc/` before the boot. */
  readonly etc?: Readonly<Record<string, Content>>;
  /** The boot features; `camel-core` and `activemq-broker` by default. */
  readonly features?: readonly string[];
  /** Endpoint patterns (exact, with a trailing `*`, or a regular expression), and the name of the mock that takes each one's place. */
  readonly mocks?: Readonly<Record<string, string>>;
  /** Watches `deploy/` and `etc/`; off by default. */
  readonly watch?: boolean;
  /** The time of day at which the clock starts. */
  readonly now?: Date | string | number;
  /** Gathers the steps that ran, through redeploys and for every container that is given it. */
  readonly coverage?: StepCoverage;
}

export interface TestContainer {
  /** The home's folder. */
  readonly home: string;
  readonly container: Container;
  /** The containers that run at once in a process share it. */
  readonly clock: TestClock;
  /** Which steps of the deployed routes have run, added to the option `coverage` if there is one. */
  coverage(): StepCoverage;
  /** Deploys a file, or a folder of files by relative path. Resolves when it is active, and rejects with the diagnosis. */
  deploy(name: string, content: Content | Readonly<Record<string, Content>>): Promise<DeployedFile>;
  /** Also forgets what its mocks received. */
  undeploy(name: string): Promise<void>;
  request(uri: string, message?: TestRequest): Promise<TestMessage>;
  mock(name: string): Mock;
  /** Puts a mock in place of the matching endpoints of routes that are deployed from now on. */
  replaceEndpoint(uriPattern: string, mockName: string): void;
  /** The text that the shell prints, without the last line break. */
  exec(line: string): Promise<string>;
  /** Rejects if a bundle left a timer or a server behind. */
  stop(): Promise<void>;
}

export async function startContainer(options: TestOptions = {}): Promise<TestContainer> {
  const home = options.home === undefined ? makeThrowawayHome() : resolve(options.home);
  let kernel: Kernel | undefined;
  let leaveClock: (() => void) | undefined;
  const discard = (): void => {
    leaveClock?.();
    if (options.home === undefined) removeHome(home);
  };
  try {
    const startAt = options.now === undefined ? undefined : new Date(options.now);
    leaveClock = movableTime.join(() => kernel?.services.get(RouteTesting)?.activity(), startAt);
    const { base, safe, strict, artifacts, watch = false } = options;
    const hosted = await openContainer({
      home,
      base,
      safe,
      strict,
      artifacts,
      watch,
      config: writeHome(home, options),
    });
    kernel = hosted.kernel;
    const box = testContainer(kernel, options, discard);
    await hosted.boot();
    // A boot leaves slow starts to go on beside it, and a test would race them.
    if (artifacts || options.copyOf !== undefined) await hosted.kernel.deploy.sync();
    return box;
  } catch (error) {
    discard();
    throw isProblem(error) ? diagnosis([error]) : error;
  }
}

/** Writes the home's files, and returns the configuration that stands over them. */
function writeHome(home: string, { copyOf, etc = {}, features, config }: TestOptions): ContainerOptions["config"] {
  if (copyOf !== undefined) {
    const parts = ["etc", "deploy"].filter((part) => existsSync(join(copyOf, part)));
    if (parts.length === 0) throw new Error(`${copyOf} is not a home: it has neither etc/ nor deploy/.`);
    for (const part of parts) cpSync(join(copyOf, part), join(home, part), { recursive: true, dereference: true });
  }
  const write = (name: string, content: Content): void => {
    mkdirSync(dirname(join(home, "etc", name)), { recursive: true });
    writeFileSync(join(home, "etc", name), content);
  };
  for (const [name, content] of Object.entries(etc)) write(name, content);
  const featuresBoot = (features ?? portlessFeatures()).join(", ");
  if (!existsSync(join(home, "etc/features.cfg")))
    write("features.cfg", `featuresBoot = ${featuresBoot}\nfeaturesRepositories =\n`);
  else if (features || (copyOf !== undefined && !etc["features.cfg"]))
    return { ...config, features: { featuresBoot, ...config?.features } };
  return config;
}

function testContainer(kernel: Kernel, options: TestOptions, discard: () => void): TestContainer {
  const { artifacts = [], coverage } = options;
  const mocks = new Map(Object.entries(options.mocks ?? {}));
  const scripted = new Map<MockEndpoint, ScriptedMock>();
  let engine: RouteTesting | undefined;
  kernel.services.track(RouteTesting, {
    added(service) {
      engine = service;
      for (const [pattern, name] of mocks) service.replaceEndpoint(pattern, name);
    },
    removed(service) {
      if (engine === service) engine = undefined;
    },
  });
  kernel.onBundleEvent(({ type, bundle }) => {
    if (type === "stopping") coverage?.record(engine?.steps(bundle.id) ?? []);
  });
  const noEngine = (): Error =>
    new Error('The route engine is not running. Start the container with the feature "camel-core".');
  let awaited = artifacts.map((path) => basename(resolve(path)));
  /** Without its routes, a request would go to the real endpoint or fail for no visible reason. */
  const absence = (): Error | undefined => {
    const files = kernel.deploy.files().filter(({ name, state }) => awaited.includes(name) && state !== "deployed");
    awaited = files.map(({ name }) => name);
    return files.length > 0 ? diagnosis(files.flatMap(({ problems }) => problems)) : undefined;
  };
  const session = kernel.services.get(Shell)!.open({ name: "test", role: "admin" });
  let stopping: Promise<void> | undefined;
  const stop = async (): Promise<void> => {
    await kernel.stop().finally(discard);
    for (const mock of scripted.values()) mock.close();
    const leaks = kernel.leaks();
    if (leaks.length > 0) throw new Error(["Bundles leaked:", ...leaks].join("\n  "));
  };
  return {
    home: kernel.home.root,
    container: kernel,
    clock: { now: () => movableTime.now(), advance: (time) => movableTime.advance(time) },
    coverage() {
      if (!engine && !coverage) throw noEngine();
      const gathered = coverage ?? new StepCoverage();
      gathered.record(engine?.steps() ?? []);
      return gathered;
    },
    async deploy(name, content) {
      const file = await kernel.deploy.put(name, content);
      if (file.state !== "deployed")
        throw diagnosis(file.problems, `${name} ${file.state === "waiting" ? "is waiting" : "failed"}.`);
      return file;
    },
    async undeploy(name) {
      const bundleId = kernel.deploy.files().find((file) => file.name === name)?.bundleId;
      await kernel.deploy.remove(name);
      if (bundleId !== undefined) engine?.forget(bundleId);
    },
    request(uri, message = {}) {
      const obstacle = awaited.length > 0 ? absence() : undefined;
      return engine && !obstacle ? engine.request(uri, message) : Promise.reject(obstacle ?? noEngine());
    },
    mock(name) {
      if (!engine) throw noEngine();
      const endpoint = engine.mock(name);
      if (!scripted.has(endpoint))
        scripted.set(endpoint, new ScriptedMock(name, endpoint, () => engine?.lastFailure()));
      return scripted.get(endpoint)!;
    },
    replaceEndpoint(uriPattern, mockName) {
      mocks.set(uriPattern, mockName);
      engine?.replaceEndpoint(uriPattern, mockName);
    },
    async exec(line) {
      let printed = "";
      await session
        .execute(line, {
          write: (text) => {
            printed += text;
          },
        })
        .catch((error: unknown) => {
          throw diagnosis([error]);
        });
      return printed.replace(/\n$/, "");
    },
    stop: () => {
      stopping ??= stop();
      return stopping;
    },
  };
}

/** Test runners print only an error's message, so it holds the places and remedies too. */
function diagnosis(errors: readonly unknown[], fallback = ""): Error {
  const problems = errors.filter(isProblem);
  const first = problems.find(({ severity }) => severity === "error") ?? problems[0];
  const error = new Error(errors.map(explain).join("\n") || fallback, { cause: errors[0] });
  return Object.assign(error, { code: first?.code, at: first?.at, hint: first?.hint, problems });
}
