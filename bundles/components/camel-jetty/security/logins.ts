// Who may log in: the users of a properties file, or the container's accounts.
import { hash, timingSafeEqual } from "node:crypto";
import { readFileSync, statSync } from "node:fs";
import { Problem } from "caravanserai";
import { isDeclaredBean, type Awaitable, type Site } from "caravanserai/camel-core";
import { decodeDefinition, parseProperties, splitList } from "caravanserai/internal";
import { membersOf, notUnderstood, textsOf, truthOf } from "./beans.ts";

/** Gives the user's roles, or nothing for a wrong name or password. */
export type Login = (name: string, password: string, address: string) => Awaitable<readonly string[] | undefined>;

/** The part of the accounts bundle's service that is needed. That bundle is installed only for those who use it. */
interface Accounts {
  signIn(name: string, password: string, address: string): Promise<{ readonly roles: readonly string[] } | undefined>;
}

const ACCOUNTS = "serai.Accounts";
const KARAF_ROLES = /^org\.apache\.karaf\.jaas\.(boot\.principal|modules)\.RolePrincipal$/;

export async function needAccounts(site: Site): Promise<() => Accounts> {
  await site.provide(`service:${ACCOUNTS}`);
  return site.need<Accounts>(ACCOUNTS);
}

/** Jetty's `OBF:`, which writes each byte as four digits of base 36, or as `U` and four more. */
function deobfuscated(written: string): Buffer {
  const groups = written.match(/U?.{4}/g) ?? [];
  return Buffer.from(
    groups.map((group) => {
      const value = Number.parseInt(group.slice(-4), 36);
      return group.startsWith("U") ? value >> 8 : ((value >> 8) + (value & 0xff) - 254) / 2;
    }),
  );
}

function readUsers(path: string, file: string): Login {
  const users = new Map<string, { digest: string; expected: Buffer; roles: string[] }>();
  for (const [name, { value, at }] of parseProperties(decodeDefinition(readFileSync(path), file), file)) {
    const [first = "", ...rest] = value.split(",");
    const password = first.trim();
    if (password === "" || /^CRYPT:|^MD5:(?![\da-fA-F]{32}$)/.test(password))
      throw new Problem("OPTION_UNSUPPORTED", {
        at,
        message: `The password of "${name}" must be plain text, OBF: or MD5:.`,
      });
    const plain = password.startsWith("OBF:") ? deobfuscated(password.slice(4)) : password;
    const check = password.startsWith("MD5:")
      ? { digest: "md5", expected: Buffer.from(password.slice(4), "hex") }
      : { digest: "sha256", expected: hash("sha256", plain, "buffer") };
    users.set(name, { ...check, roles: splitList(rest.join(",")) });
  }
  return (name, password) => {
    const user = users.get(name);
    const offered = hash(user?.digest ?? "sha256", password, "buffer");
    return user && timingSafeEqual(offered, user.expected) ? user.roles : undefined;
  };
}

function fileLogin({ config, hotReload, refreshInterval }: Readonly<Record<string, unknown>>, site: Site): Login {
  if (typeof config !== "string") throw notUnderstood('A HashLoginService without a "config" file');
  const path = site.resource(config);
  let stamp = statSync(path).ctimeMs;
  let login = readUsers(path, config);
  if (!truthOf(hotReload, Number(refreshInterval ?? 0) > 0)) return login;
  // While the file cannot be read, every login fails.
  return (...given) => {
    const { ctimeMs } = statSync(path);
    if (ctimeMs !== stamp) login = readUsers(path, config);
    stamp = ctimeMs;
    return login(...given);
  };
}

async function accountLogin(
  { name, loginModuleName = name, roleClassNames }: Readonly<Record<string, unknown>>,
  site: Site,
): Promise<Login> {
  if (loginModuleName !== "karaf")
    throw notUnderstood(
      `The JAAS realm "${String(loginModuleName)}"`,
      'There is "karaf", which holds the container\'s accounts.',
    );
  const other = textsOf(roleClassNames).find((className) => !KARAF_ROLES.test(className));
  if (other !== undefined) throw notUnderstood(`The role class ${other}`);
  const accounts = await needAccounts(site);
  return async (...given) => (await accounts().signIn(...given))?.roles;
}

/** `users` says where they are kept. */
export async function loginOf(bean: unknown, site: Site): Promise<{ realm: unknown; login: Login; users: string }> {
  if (bean === undefined) throw notUnderstood('A security handler without a "loginService"');
  const isFile = isDeclaredBean(bean) ? bean.className.endsWith("HashLoginService") : "config" in Object(bean);
  const members = membersOf(bean, isFile ? "HashLoginService" : "JAASLoginService");
  if (members.identityService !== undefined) membersOf(members.identityService, "DefaultIdentityService");
  const login = isFile ? fileLogin(members, site) : await accountLogin(members, site);
  return { realm: members.name, login, users: isFile ? site.resource(members.config as string) : ACCOUNTS };
}
