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

const consoleConfig = configuration({
  pid: "webconsole",
  summary: "The web console's address, TLS and sessions.",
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
  const at = { file: "etc/webconsole.cfg" };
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
  if (values.idleTimeout <= 0 || values.sessionLifetime <= 0)
    throw new Problem("OPTION_INVALID", { at, message: '"idleTimeout" and "sessionLifetime" must be above 0.' });
  return { ...values, tls, url };
}
