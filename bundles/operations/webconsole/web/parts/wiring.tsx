import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { href } from "../address.ts";
import type { Bundle, Diagnosis, Problem } from "../data.ts";
import { useCommand } from "../live.ts";
import { CHARACTER_WIDTH, Drawing, type Box } from "./graph.tsx";
import { Empty, Loaded } from "./layout.tsx";
import { idIn, type Service } from "./services.tsx";

const MAX_WIRES = 300;
const NODE_HEIGHT = 28;
const SLOWLY = { every: 5000 };

interface Import {
  id: number;
  packageName: string;
  provider?: { id: number };
}
/** `to` is a bundle's id, or the name of a package or service that is missing. */
interface Wire {
  from: string;
  to: string;
  kind: "import" | "service" | "unmet";
  name?: string | undefined;
}

/** What a waiting bundle lacks, as its reason names it. */
function missingIn({ code, message }: Problem): string | undefined {
  if (code === "SERVICE_MISSING") return /the service (\S+?)\.?(?: |$)/.exec(message)?.[1];
  if (code !== "REFERENCE_MISSING") return undefined;
  return /^There is no (.{1,60})\.$/.exec(message)?.[1] ?? /"(.{1,60}?)"/.exec(message)?.[1];
}

function wiresOf(imports: readonly Import[], services: readonly Service[], diagnoses: readonly Diagnosis[]): Wire[] {
  const all = [
    ...imports.map(({ id, packageName, provider }): Wire => ({
      from: String(id),
      to: String(provider?.id ?? packageName),
      kind: provider ? "import" : "unmet",
    })),
    ...services.flatMap(({ names, provider, users }) =>
      users.map((user): Wire => ({ from: idIn(user), to: idIn(provider), kind: "service", name: names[0] })),
    ),
    ...diagnoses.flatMap(({ id, problems }) =>
      problems.flatMap((problem): Wire[] => {
        const missing = missingIn(problem);
        return missing && id !== undefined ? [{ from: String(id), to: missing, kind: "unmet" }] : [];
      }),
    ),
  ];
  // Nearly every bundle is wired to the container, which tells nothing.
  const byEnds = new Map<string, Wire[]>();
  for (const wire of all.filter(({ from, to }) => to !== "0" && from !== to)) {
    const ends = `${wire.from} ${wire.to}`;
    byEnds.set(ends, [...(byEnds.get(ends) ?? []), wire]);
  }
  return [...byEnds.values()].map((parallel) => {
    const [first, ...more] = parallel.flatMap(({ name }) => name?.split(".").at(-1) ?? []);
    return { ...parallel.at(-1)!, name: more.length > 0 ? `${first} +${more.length}` : first };
  });
}

function lookOf(state: string | undefined): string {
  if (!state || state === "Failure") return "bad";
  return state === "Waiting" ? "warn" : "";
}

function boxesOf(wires: readonly Wire[], bundles: readonly Bundle[], focus: string | undefined): Box[] {
  const byId = new Map(bundles.map((bundle) => [String(bundle.id), bundle]));
  return [...new Set(wires.flatMap(({ from, to }) => [from, to]))].map((id) => {
    const state = byId.get(id)?.state;
    const name = byId.get(id)?.name.replace("@caravanserai/", "") ?? id;
    return {
      id,
      width: name.length * CHARACTER_WIDTH + 24,
      height: NODE_HEIGHT,
      label: `${name}, ${state ?? "missing"}`,
      look: id === focus ? "focus" : lookOf(state),
      link: state && href("bundles", id),
      content: <text>{name}</text>,
    };
  });
}

/** Who imports from whom and who uses whose services: all bundles, or one with its neighbours. */
export function Wiring({ focus }: { focus?: string }): VNode {
  const [shippedToo, setShippedToo] = useState(false);
  const bundles = useCommand<Bundle[]>(["bundle:list", "--threshold=0"], SLOWLY).data;
  const services = useCommand<Service[]>(["service:list"], SLOWLY).data;
  const imports = useCommand<Import[]>(["package:imports"], SLOWLY);
  const diagnoses = useCommand<Diagnosis[]>(["bundle:diag"], SLOWLY).data;
  const every = bundles && services && diagnoses && imports.data && wiresOf(imports.data, services, diagnoses);
  const shipped = new Set(bundles?.filter(({ location }) => location.startsWith("serai:")).map(({ id }) => String(id)));
  const users = every?.filter(({ from }) => !shipped.has(from));
  const hasChoice = focus === undefined && users !== undefined && users.length > 0;
  const wires =
    hasChoice && !shippedToo ? users : every?.filter(({ from, to }) => [undefined, from, to].includes(focus));
  return (
    <Loaded live={{ ...imports, data: wires }}>
      {(all) =>
        all.length === 0 ? (
          <Empty title="No wires">It imports no other bundle, and no service joins it to one.</Empty>
        ) : (
          <>
            <p class="toolbar muted">
              <span class="legend import">imports</span>
              <span class="legend service">uses a service</span>
              <span class="legend unmet">is missing</span>
              {hasChoice && (
                <label class="check">
                  <input type="checkbox" checked={shippedToo} onChange={() => setShippedToo(!shippedToo)} />
                  Among the container’s own too
                </label>
              )}
              {all.length > MAX_WIRES && (
                <span class="end">
                  The first {MAX_WIRES} of {all.length} wires. Open a bundle to see its own.
                </span>
              )}
            </p>
            <Drawing
              boxes={boxesOf(all.slice(0, MAX_WIRES), bundles!, focus)}
              arrows={all.slice(0, MAX_WIRES).map((wire) => ({ ...wire, look: wire.kind, text: focus && wire.name }))}
              gap={focus ? 160 : 110}
            />
          </>
        )
      }
    </Loaded>
  );
}
