// Which roles a request needs, by the servlet specification's rules.
import { Problem } from "caravanserai";
import { HttpRefusal } from "caravanserai/http-server";
import { membersOf, notUnderstood, textsOf, truthOf } from "./beans.ts";

/** Stands for every user who has logged in. */
export const ANY_USER = "**";
const ANY_ROLE = "*";

interface Mapping {
  readonly pathSpec: string;
  readonly covers: (method: string) => boolean;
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
    pathSpec: pathSpec.replaceAll(/\/+/g, "/").replace(/(?<=.)\/$/, ""),
    covers: (name) => (only!.length === 0 || only!.includes(name)) && !omitted!.includes(name),
    roles: isChecked ? textsOf(roles) : undefined,
  };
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

/** The path specs that match, the best first. */
function specsFor(path: string): string[] {
  const segments = segmentsOf(path);
  const specs = segments.length > 0 ? [`/${segments.join("/")}`] : [];
  for (let length = segments.length; length >= 0; length--)
    specs.push(["", ...segments.slice(0, length), "*"].join("/"));
  const extension = /\.\w+$/.exec(segments.at(-1) ?? "")?.[0];
  return [...specs, ...(extension ? [`*${extension}`] : []), "/"];
}

/** Gives the roles of which a request needs one, or nothing if it is open to all. */
export function constraintsOf(
  handler: Readonly<Record<string, unknown>>,
): (method: string, path: string) => string[] | undefined {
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
  return (method, path) => {
    const best = specsFor(path).find((spec) => specs.has(spec));
    if (best === undefined) return undefined;
    // A route for GET answers HEAD too.
    const covering = mappings.filter(
      ({ pathSpec, covers }) => pathSpec === best && (covers(method) || (method === "HEAD" && covers("GET"))),
    );
    if (covering.length === 0) return deniesUncovered ? [] : undefined;
    if (covering.some(({ roles }) => roles?.length === 0)) return [];
    if (covering.every(({ roles }) => roles === undefined)) return undefined;
    return covering.flatMap(({ roles = [] }) => roles).flatMap((role) => (role === ANY_ROLE ? anyRole : role));
  };
}
