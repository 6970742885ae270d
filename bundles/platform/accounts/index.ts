import { existsSync } from "node:fs";
import { join } from "node:path";
import { Command, type BundleContext } from "caravanserai";
import { Accounts } from "./api.ts";
import { jaasCommands } from "./commands.ts";
import { Directory } from "./directory.ts";
import { Editor } from "./editor.ts";
import { FILE, readRealm, REALM_CONFIG } from "./realm.ts";

export * from "./api.ts";

export async function start(ctx: BundleContext): Promise<void> {
  const directory = new Directory(ctx.log);
  await ctx.config.watch(REALM_CONFIG, (values) => directory.replace(readRealm(values)));
  if (existsSync(join(ctx.home.etc, "users.properties"))) {
    const warning = `etc/users.properties is not read. Add its accounts with jaas:user-add or to ${FILE}, and delete it.`;
    ctx.log.warn(warning);
    ctx.setCondition("users.properties", warning, "note");
  }
  ctx.services.register(Accounts, directory);
  for (const description of jaasCommands(directory, new Editor(ctx, directory)))
    ctx.services.register(Command, description);
}
