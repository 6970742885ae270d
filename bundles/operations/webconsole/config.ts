import {
  configuration,
  duration,
  integer,
  list,
  Problem,
  size,
  text,
  type BundleContext,
  type PrepareContext,
  type Values,
} from "caravanserai";
import { loadServerTls, tlsOptions, type TlsMaterial } from "caravanserai/http-server";

export const SETTINGS_FILE = { file: "etc/webconsole.cfg" };

/** Open pages ask every few seconds. A shorter session would end before anyone could mend the setting. */
const SHORTEST_SESSION_MS = 10_000;
const SIGNS_OUT = "The console restarts and signs everybody out, you too. You will need an account or a new link";

const consoleConfig = configuration({
  pid: "webconsole",
  summary: "The web console's address, TLS and sessions.",
  cautions: {
    edit: `${SIGNS_OUT}, and the new address if you change that.`,
    deletion: `${SIGNS_OUT}, at localhost:8181.`,
  },
  options: {
    host: text({ doc: "The address to listen on; 0.0.0.0 for all.", default: "localhost" }),
    port: integer({
      doc: "The port. It speaks HTTPS once a certificate is named.",
      default: 8181,
      min: 0,
      max: 65_535,
    }),
    ...tlsOptions,
    allowedHosts: list({
      doc: "Names that the console may be reached by, besides localhost, IP addresses, host and that of publicUrl.",
    }),
    publicUrl: text({ doc: "The address that browsers use, behind a proxy. Sign-in links start with it." }),
    idleTimeout: duration({ doc: "Ends a session that no open page has used for so long.", default: "30m" }),
    sessionLifetime: duration({ doc: "Ends a session so long after its sign-in.", default: "12h" }),
    maxUploadSize: size({ doc: "The largest file that an admin may upload.", default: "32mb" }),
  },
});

export type Settings = Values<typeof consoleConfig.options> & {
  readonly tls: TlsMaterial | undefined;
  readonly url: URL | undefined;
};

export async function readSettings(ctx: BundleContext | PrepareContext): Promise<Settings> {
  const values = ctx.config.get(consoleConfig);
  const at = SETTINGS_FILE;
  const tls = await loadServerTls(values, ctx.home.base, at);
  const url = values.publicUrl ? URL.parse(values.publicUrl.replace(/\/?$/, "/")) : undefined;
  if (url === null || (url && !/^https?:$/.test(url.protocol))) {
    throw new Problem("OPTION_INVALID", {
      at,
      message: `"publicUrl" must be an address such as https://serai.example.com/, not "${values.publicUrl}".`,
    });
  }
  const notAName = values.allowedHosts.find((name) => !/^[\w.-]+$/.test(name));
  if (notAName)
    throw new Problem("OPTION_INVALID", {
      at,
      message: `"allowedHosts" takes bare host names with commas between them, not "${notAName}".`,
    });
  const tooShort = (["idleTimeout", "sessionLifetime"] as const).find((key) => values[key] < SHORTEST_SESSION_MS);
  if (tooShort) {
    throw new Problem("OPTION_INVALID", {
      at,
      message: `"${tooShort}" must be at least 10s, not ${values[tooShort]} ms.`,
      hint: "A number without a unit is milliseconds. Write 30m for half an hour.",
    });
  }
  return { ...values, tls, url };
}
