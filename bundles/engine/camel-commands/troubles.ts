import { command, type Command } from "caravanserai";
import type { CamelAdmin, RouteInfo } from "caravanserai/camel-core";
import { clock } from "caravanserai/internal";

const RECENT_MS = 24 * 3_600_000;

interface Trouble {
  readonly context: string;
  readonly route: string;
  readonly state: "Stopped" | "Suspended" | "Failing" | "Handled";
  readonly failed: number;
  readonly handled: number;
  readonly lastFailure: Date | undefined;
}

function stateOf({ state, autoStartup, lastFailureAt = 0, statistics }: RouteInfo): Trouble["state"] | undefined {
  if (state === "Suspended" || (state === "Stopped" && autoStartup)) return state;
  if (clock.now() - lastFailureAt > RECENT_MS) return undefined;
  if (statistics.failed > 0) return "Failing";
  return statistics.handled > 0 ? "Handled" : undefined;
}

export function troublesCommand(admin: CamelAdmin): Command {
  return command({
    name: "camel:troubles",
    summary:
      "Lists the routes that somebody stopped or suspended, and those with failures in the last day, handled ones too.",
    role: "viewer",
    run: () =>
      admin.routes().flatMap((info): Trouble[] => {
        const { contextId: context, id: route, statistics, lastFailureAt } = info;
        const state = stateOf(info);
        const lastFailure = lastFailureAt === undefined ? undefined : new Date(lastFailureAt);
        return state
          ? [{ context, route, state, failed: statistics.failed, handled: statistics.handled, lastFailure }]
          : [];
      }),
  });
}
