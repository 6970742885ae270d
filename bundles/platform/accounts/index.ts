import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { Command, type BundleContext } from "caravanserai";
import { writeFileAtomic } from "caravanserai/internal";
import { Accounts } from "./api.ts";
import { jaasCommands } from "./commands.ts";
import { Directory } from "./directory.ts";
import { Editor } from "./editor.ts";
import { FILE, grantsAny, readRealm, REALM_CONFIG, type Realm } from "./realm.ts";

export * from "./api.ts";

/** Once a right has been granted, deleting the last one must not open the broker. Only `restricted = false` does. */
function rememberGrants(ctx: BundleContext, realm: Realm): Realm {
  const marker = join(ctx.dataFolder, "restricted");
  const granted = grantsAny(realm);
  if (realm.restricted === false) rmSync(marker, { force: true });
  else if (granted && !existsSync(marker)) writeFileAtomic(marker, "");
  const closed = !granted && realm.restricted === undefined && existsSync(marker);
  const note = `No right is left, so only admins may use the broker. Grant one, or open it with restricted = false in ${FILE}.`;
  ctx.setCondition("rights", closed ? note : undefined, "note");
  return closed ? { ...realm, restricted: true } : realm;
}

export async function start(ctx: BundleContext): Promise<void> {
  const directory = new Directory(ctx.log);
  await ctx.config.watch(REALM_CONFIG, (values) => directory.replace(rememberGrants(ctx, readRealm(values))));
  if (existsSync(join(ctx.home.etc, "users.properties"))) {
    const warning = `etc/users.properties is not read. Add its accounts with jaas:user-add or to ${FILE}, and delete it.`;
    ctx.log.warn(warning);
    ctx.setCondition("users.properties", warning, "note");
  }
  ctx.services.register(Accounts, directory);
  for (const description of jaasCommands(directory, new Editor(ctx, directory)))
    ctx.services.register(Command, description);
}
