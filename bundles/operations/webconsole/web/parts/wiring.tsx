import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { href } from "../address.ts";
import type { Bundle, Diagnosis } from "../data.ts";
import { useCommand } from "../live.ts";
import { CHARACTER_WIDTH, Drawing, type Box } from "./graph.tsx";
import { Empty, Loaded } from "./layout.tsx";

const MAX_WIRES = 300;
const NODE_HEIGHT = 28;
const SLOWLY = { every: 5000 };

interface Import {
  id: number;
  packageName: string;
  provider?: { id: number };
}
interface Service {
  names: string[];
  provider: string;
  users: string[];
}
/** `to` is a bundle's id, or the name of a package or service that is missing. */
interface Wire {
  from: string;
  to: string;
  kind: "import" | "service" | "unmet";
}

function wiresOf(imports: readonly Import[], services: readonly Service[], diagnoses: readonly Diagnosis[]): Wire[] {
  const idIn = (label: string): string => /\((\d+)\)$/.exec(label)![1]!;
  const all = [
    ...imports.map(({ id, packageName, provider }): Wire => ({
      from: String(id),
      to: String(provider?.id ?? packageName),
      kind: provider ? "import" : "unmet",
    })),
    ...services.flatMap(({ provider, users }) =>
      users.map((user): Wire => ({ from: idIn(user), to: idIn(provider), kind: "service" })),
    ),
    ...diagnoses.flatMap(({ id, problems }) =>
      problems.flatMap(({ code, message }): Wire[] => {
        const service = code === "SERVICE_MISSING" && /the service (\S+?)\.?(?: |$)/.exec(message)?.[1];
        return service && id !== undefined ? [{ from: String(id), to: service, kind: "unmet" }] : [];
      }),
    ),
  ];
  // Nearly every bundle is wired to the container, which tells nothing.
  return [
    ...new Map(
      all.filter(({ from, to }) => to !== "0" && from !== to).map((wire) => [`${wire.from} ${wire.to}`, wire]),
    ).values(),
  ];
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
          <Empty title="No wires">It imports no other bundle, and names no service in its needs.</Empty>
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
              arrows={all.slice(0, MAX_WIRES).map((wire) => ({ ...wire, look: wire.kind }))}
              gap={110}
            />
          </>
        )
      }
    </Loaded>
  );
}
