// Which roles a request needs, by the servlet specification's rules.
import { Problem } from "caravanserai";
import { HttpRefusal } from "caravanserai/http-server";
import { membersOf, notUnderstood, textsOf, truthOf } from "./beans.ts";

/** Stands for every user who has logged in. */
export const ANY_USER = "**";
const ANY_ROLE = "*";

interface Mapping {
  readonly pathSpec: string;
  /** Empty stands for all. */
  readonly methods: readonly string[];
  readonly omitted: readonly string[];
  /** Undefined lets all in, and an empty list nobody. */
  readonly roles: readonly string[] | undefined;
}

function readMapping(bean: unknown): Mapping {
  const { pathSpec, constraint, method, methodOmissions } = membersOf(bean, "ConstraintMapping");
  if (typeof pathSpec !== "string" || !/^(\/[^*%;]*|(\/[^*%;]*)?\/\*|\*\.\w+)$/.test(pathSpec))
    throw notUnderstood(`The pathSpec "${String(pathSpec)}"`, "Write /path, /path/* or *.extension.");
  const { roles, authenticate } = membersOf(constraint, "Constraint");
  const isChecked = truthOf(authenticate, false);
  if (!isChecked && textsOf(roles).length > 0)
    throw new Problem("OPTION_INVALID", {
      message: `The constraint for ${pathSpec} names roles, and Jetty would check none.`,
      hint: 'Set its "authenticate" to true.',
    });
  const [only, omitted] = [method, methodOmissions].map((value) => textsOf(value).map((name) => name.toUpperCase()));
  return {
    pathSpec: pathSpec.replaceAll(/\/+/g, "/"),
    methods: only!,
    omitted: omitted!,
    roles: isChecked ? textsOf(roles) : undefined,
  };
}

function covers({ methods, omitted }: Mapping, method: string): boolean {
  return (methods.length === 0 || methods.includes(method)) && !omitted.includes(method);
}

/** Every spelling that reaches one route must meet the same constraint. */
function segmentsOf(path: string): string[] {
  const ambiguous = (): HttpRefusal => new HttpRefusal(400, "The path can be read in more than one way.");
  const segments = path.split("/").map((segment) => {
    try {
      return decodeURIComponent(segment.split(";", 1)[0]!);
    } catch {
      throw ambiguous();
    }
  });
  if (segments.some((segment) => /^\.\.?$|[/\\]/.test(segment))) throw ambiguous();
  return segments.filter(Boolean);
}

/** The path specs that match, the best first. `ending` is the slash that the path ends in, if any. */
function specsFor(segments: readonly string[], ending: "" | "/"): string[] {
  const specs = segments.length > 0 ? [`/${segments.join("/")}${ending}`] : [];
  for (let length = segments.length; length >= 0; length--)
    specs.push(["", ...segments.slice(0, length), "*"].join("/"));
  const extension = /\.\w+$/.exec(`${segments.at(-1) ?? ""}${ending}`)?.[0];
  return [...specs, ...(extension ? [`*${extension}`] : []), "/"];
}

export interface Constraints {
  /** A request needs one role of each list. With no list it is open to all. */
  demandsOf(this: void, method: string, path: string): string[][];
  /** All that the demands depend on, as plain data. */
  readonly settings: unknown;
}

export function constraintsOf(handler: Readonly<Record<string, unknown>>): Constraints {
  const mappings = [handler.constraintMappings ?? []].flat().map(readMapping);
  if (mappings.length === 0)
    throw new Problem("OPTION_INVALID", {
      message: "The security handler has no constraintMappings, so it would guard nothing.",
    });
  const declared = [...textsOf(handler.roles), ...mappings.flatMap(({ roles = [] }) => roles)].filter(
    (role) => !role.startsWith("*"),
  );
  const anyRole = truthOf(handler.strict, true) ? declared : [ANY_USER];
  const deniesUncovered = truthOf(handler.denyUncoveredHttpMethods, false);
  const specs = new Set(mappings.map(({ pathSpec }) => pathSpec));
  const rolesAt = (spec: string, method: string): string[] | undefined => {
    // A route for GET answers HEAD too.
    const covering = mappings.filter(
      (mapping) =>
        mapping.pathSpec === spec && (covers(mapping, method) || (method === "HEAD" && covers(mapping, "GET"))),
    );
    if (covering.length === 0) return deniesUncovered ? [] : undefined;
    if (covering.some(({ roles }) => roles?.length === 0)) return [];
    if (covering.every(({ roles }) => roles === undefined)) return undefined;
    return covering.flatMap(({ roles = [] }) => roles).flatMap((role) => (role === ANY_ROLE ? anyRole : role));
  };
  return {
    settings: { mappings, anyRole, deniesUncovered },
    demandsOf(method, path) {
      const segments = segmentsOf(path);
      const hasSlash = /\/(;[^/]*)?$/.test(path);
      const asSent = specsFor(segments, hasSlash ? "/" : "").find((spec) => specs.has(spec));
      // To Jetty a last slash makes another path, but here both reach one route. So a spec that names the other counts too.
      const twin = specsFor(segments, hasSlash ? "" : "/").find((spec) => specs.has(spec));
      const named = twin === undefined || twin === "/" || twin.endsWith("/*") ? undefined : twin;
      const demands = [asSent, named].map((spec) => (spec === undefined ? undefined : rolesAt(spec, method)));
      return demands.filter((roles) => roles !== undefined);
    },
  };
}
