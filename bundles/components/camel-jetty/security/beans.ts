// Jetty's security beans. Nothing in them is passed over: what is not understood is refused.
import { Problem } from "caravanserai";
import { isDeclaredBean, simpleName, type LibraryClass } from "caravanserai/camel-core";
import { splitList } from "caravanserai/internal";
import { isPlainObject } from "caravanserai/values";

const CLASSES = [
  "org.eclipse.jetty.security.ConstraintSecurityHandler",
  "org.eclipse.jetty.security.ConstraintMapping",
  "org.eclipse.jetty.security.DefaultIdentityService",
  "org.eclipse.jetty.security.HashLoginService",
  "org.eclipse.jetty.security.authentication.BasicAuthenticator",
  "org.eclipse.jetty.util.security.Constraint",
  "org.eclipse.jetty.http.security.Constraint",
  "org.eclipse.jetty.jaas.JAASLoginService",
  "org.eclipse.jetty.plus.jaas.JAASLoginService",
];

/** Each is made into a record of how it was written, so that one reader serves the check and the start. */
export const SECURITY_CLASSES: LibraryClass = {
  names: CLASSES,
  summary: "Jetty's basic authentication, for the option `handlers`.",
  create: (bean) => ({ ...bean, declaredBean: "library" }),
};

/** Each class's properties, and those that its constructor takes. */
const MEMBERS = {
  ConstraintSecurityHandler: {
    properties:
      "authenticator authMethod constraintMappings loginService identityService realmName roles strict denyUncoveredHttpMethods",
    constructed: [],
  },
  ConstraintMapping: { properties: "pathSpec constraint method methodOmissions", constructed: [] },
  Constraint: { properties: "name roles authenticate", constructed: ["name", "roles"] },
  BasicAuthenticator: { properties: "", constructed: [] },
  DefaultIdentityService: { properties: "", constructed: [] },
  HashLoginService: {
    properties: "name config hotReload refreshInterval identityService",
    constructed: ["name", "config"],
  },
  JAASLoginService: { properties: "name loginModuleName roleClassNames identityService", constructed: ["name"] },
} satisfies Record<string, { properties: string; constructed: string[] }>;

export function notUnderstood(subject: string, hint = "docs/security.md lists what is."): Problem {
  return new Problem("OPTION_UNSUPPORTED", { message: `${subject} is not supported in "handlers".`, hint });
}

/** The properties of one of Jetty's beans, or of a plain object that stands for it. */
export function membersOf(value: unknown, className: keyof typeof MEMBERS): Readonly<Record<string, unknown>> {
  const { properties, constructed } = MEMBERS[className];
  const isOfClass = isDeclaredBean(value)
    ? CLASSES.includes(value.className) &&
      simpleName(value.className) === className &&
      value.arguments.length <= constructed.length
    : isPlainObject(value);
  if (!isOfClass)
    throw notUnderstood(`${isDeclaredBean(value) ? value.className : "This value"}, where a ${className} belongs,`);
  const members = isDeclaredBean(value)
    ? {
        ...Object.fromEntries(value.arguments.map((given, index) => [constructed[index]!, given])),
        ...value.properties,
      }
    : (value as Record<string, unknown>);
  const unknown = Object.keys(members).find((name) => !properties.split(" ").includes(name));
  if (unknown !== undefined) throw notUnderstood(`"${unknown}" of ${className}`);
  return members;
}

export function textsOf(value: unknown): string[] {
  return [...(value instanceof Set ? value : [value ?? []].flat())].flatMap((item) => splitList(String(item)));
}

export function truthOf(value: unknown, fallback: boolean): boolean {
  if (value === undefined) return fallback;
  const written = String(value).trim().toLowerCase();
  if (written !== "true" && written !== "false") throw notUnderstood(`"${written}" in place of true or false`);
  return written === "true";
}
