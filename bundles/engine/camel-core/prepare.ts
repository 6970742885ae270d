import type { PrepareContext, PreparedPart } from "caravanserai";
import type { ContextDefinition } from "caravanserai/routes";
import { BUILT_INS } from "./built-ins.ts";
import { Build } from "./compile/build.ts";
import { compileContext } from "./compile/context.ts";
import type { OwnServices } from "./compile/own-services.ts";
import { EngineService } from "./engine.ts";
import { CamelAdmin } from "./spi/admin.ts";
import type { Environment } from "./spi/front-end.ts";
import { SharedState } from "./spi/shared-inputs.ts";
import { problemOf } from "./workers/bonds.ts";

const IN_PROCESS = /^(direct|direct-vm|nmr|seda|vm):/;

/** Checks contexts that share an environment, reporting every problem through `ctx`, and returns the part that runs them. */
export async function prepareContexts(
  ctx: PrepareContext,
  contexts: readonly ContextDefinition[],
  environment: Environment = {},
): Promise<PreparedPart> {
  const check = new Build(ctx, environment, BUILT_INS);
  check.need(CamelAdmin);
  for (const context of contexts) await compileContext(check, context);
  declareBonds(check, contexts);
  const own = check.own!;
  return {
    ...runner(contexts, environment, { ...environment.needs, ...check.needs }, check.crossChecks, own),
    outdated: whenOutdated(own, check.sharedState, ctx),
    serves: [...check.deployment.serves],
    calls: [...check.deployment.calls],
    requires: [...check.deployment.calls].filter((address) => IN_PROCESS.test(address)),
  };
}

function declareBonds(build: Build, contexts: readonly ContextDefinition[]): void {
  const { bundle, bonds } = build.deployment;
  const declared = { serves: [...bonds.serves], calls: [...bonds.calls] };
  const broken = build.engine.neighbours.line?.callSync("declare", bundle.name, declared);
  if (broken) build.report(problemOf(broken), contexts[0]?.at);
}

function whenOutdated(own: OwnServices, asked: Build["sharedState"], { services }: PrepareContext): () => boolean {
  // Joining or leaving a cluster changes what steps need.
  const moved = (): boolean => asked !== undefined && services.get(SharedState)?.repository !== asked.found?.repository;
  return () => moved() || own.outdated();
}

// Apart from the check, so that what the check compiled is not kept alive.
function runner(
  contexts: readonly ContextDefinition[],
  environment: Environment,
  needs: PreparedPart["needs"],
  crossChecks: Build["crossChecks"],
  own: OwnServices,
): PreparedPart {
  return {
    needs,
    crossCheck: () => crossChecks.flatMap((check) => check() ?? []),
    async start(ctx, services) {
      own.noteMissing();
      // Its last writes must reach the main process before word of its stop, for its successor in another worker to read.
      const { line } = ctx.services.get(EngineService)!.neighbours;
      ctx.onStop(() => line?.flush());
      const build = new Build(
        { ctx, services, beans: await environment.start?.(ctx, services) },
        environment,
        BUILT_INS,
      );
      for (const context of contexts) await compileContext(build, context);
      // At boot the engine may not have been there when they were checked.
      declareBonds(build, contexts);
      build.engine.takeOver(build.deployment);
      await build.deployment.start(ctx);
      ctx.afterChange(() => build.engine.stranded.inspect(ctx));
    },
  };
}
