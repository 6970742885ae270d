import type { PrepareContext, PreparedPart } from "caravanserai";
import type { ContextDefinition } from "caravanserai/routes";
import { BUILT_INS } from "./built-ins.ts";
import { Build } from "./compile/build.ts";
import { compileContext } from "./compile/context.ts";
import { CamelAdmin } from "./spi/admin.ts";
import type { Environment } from "./spi/front-end.ts";
import { SharedState } from "./spi/shared-inputs.ts";

/** Checks contexts that share an environment, reporting every problem through `ctx`, and returns the part that runs them. */
export async function prepareContexts(
  ctx: PrepareContext,
  contexts: readonly ContextDefinition[],
  environment: Environment = {},
): Promise<PreparedPart> {
  const check = new Build(ctx, environment, BUILT_INS);
  check.need(CamelAdmin);
  for (const context of contexts) await compileContext(check, context);
  const part = {
    ...runner(contexts, environment, { ...environment.needs, ...check.needs }, check.crossChecks),
    serves: [...check.deployment.serves],
    calls: [...check.deployment.calls],
  };
  return check.sharedState ? { ...part, outdated: movedFrom(check.sharedState.found, ctx) } : part;
}

/** Joining or leaving a cluster changes what steps need. */
function movedFrom(found: SharedState | undefined, { services }: PrepareContext): () => boolean {
  return () => services.get(SharedState)?.repository !== found?.repository;
}

// Apart from the check, so that what the check compiled is not kept alive.
function runner(
  contexts: readonly ContextDefinition[],
  environment: Environment,
  needs: PreparedPart["needs"],
  crossChecks: Build["crossChecks"],
): PreparedPart {
  return {
    needs,
    crossCheck: () => crossChecks.flatMap((check) => check() ?? []),
    async start(ctx, services) {
      const build = new Build(
        { ctx, services, beans: await environment.start?.(ctx, services) },
        environment,
        BUILT_INS,
      );
      for (const context of contexts) await compileContext(build, context);
      build.engine.takeOver(build.deployment);
      await build.deployment.start(ctx);
      ctx.afterChange(() => build.engine.stranded.inspect(ctx));
    },
  };
}
