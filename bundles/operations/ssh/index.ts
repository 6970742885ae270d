import {
  Command,
  command,
  configuration,
  duration,
  flag,
  integer,
  Shell,
  text,
  type Bound,
  type BundleContext,
} from "caravanserai";
import { Accounts } from "caravanserai/accounts";
import { loadHostKey } from "./host-key.ts";
import { listen } from "./server.ts";

export const needs = { accounts: Accounts, shell: Shell } as const;

const sshConfig = configuration({
  pid: "ssh",
  summary: "The shell for SSH clients.",
  options: {
    host: text({ doc: "The address to listen on; 0.0.0.0 for all.", default: "127.0.0.1", aliases: ["sshHost"] }),
    port: integer({ doc: "The port.", default: 8101, min: 0, max: 65_535, aliases: ["sshPort"] }),
    hostKey: text({
      doc: "A private key file, as ssh-keygen writes it. By default an Ed25519 key is made once and kept under data/.",
    }),
    hostKeyPassword: text({ doc: "The passphrase of that file.", secret: true }),
    passwords: flag({ doc: "Whether accounts may sign in by password, besides by key.", default: true }),
    idleTimeout: duration({
      doc: "Closes a connection on which nothing was typed or printed for this long; 0 never does.",
      default: "30m",
      aliases: ["sshIdleTimeout"],
    }),
  },
});

export async function start(ctx: BundleContext, { accounts, shell }: Bound<typeof needs>): Promise<void> {
  const settings = ctx.config.get(sshConfig);
  const hostKey = await loadHostKey(ctx, settings.hostKey, settings.hostKeyPassword);
  const server = await listen(ctx, { ...settings, hostKey, accounts, shell });
  ctx.log.info("SSH is listening on %s:%d, with the host key %s", settings.host, server.port, hostKey.fingerprint);
  const showAccounts = (): void =>
    ctx.setCondition(
      "accounts",
      accounts.exist ? undefined : "Nobody can sign in yet. Add an account with jaas:user-add.",
      "note",
    );
  ctx.scope.own("accounts listener", accounts.onChange(showAccounts));
  showAccounts();
  ctx.services.register(
    Command,
    command({
      name: "ssh:info",
      summary: "Shows the SSH server's address, its host key and who is signed in.",
      role: "viewer",
      run: () => ({
        host: settings.host,
        port: server.port,
        fingerprint: hostKey.fingerprint,
        hostKey: hostKey.publicKey,
        signedIn: server.signedIn(),
      }),
    }),
  );
}
