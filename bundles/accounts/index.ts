import { Command, type BundleContext, type PrepareContext } from "caravanserai";
import { Accounts } from "./api.ts";
import { jaasCommands } from "./commands.ts";
import { Directory } from "./directory.ts";
import { Editor } from "./editor.ts";
import { PID, readRealm } from "./realm.ts";

export * from "./api.ts";

export function prepare(ctx: PrepareContext): void {
  // Reading it here in a running container would make each edit restart every bundle that uses accounts.
  if (ctx.checking) readRealm(ctx.config.get(PID));
}

export async function start(ctx: BundleContext): Promise<void> {
  const directory = new Directory(ctx.log);
  await ctx.config.watch(PID, (values) => directory.replace(readRealm(values)));
  ctx.services.register(Accounts, directory);
  for (const description of jaasCommands(directory, new Editor(ctx, directory))) ctx.services.register(Command, description);
}
