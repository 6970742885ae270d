import { Graph, layout } from "@dagrejs/dagre";
import type { VNode } from "preact";
import { useMemo, useState } from "preact/hooks";
import { href } from "../address.ts";
import type { Bundle, Diagnosis } from "../data.ts";
import { useCommand } from "../live.ts";
import { Empty, Loaded } from "./layout.tsx";

const MAX_WIRES = 300;
const NODE_HEIGHT = 28;
const CHARACTER_WIDTH = 7.3;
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
interface Point {
  x: number;
  y: number;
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

function curve([first, ...rest]: readonly Point[]): string {
  const bends = rest.slice(0, -1).map((point, index) => {
    const next = rest[index + 1]!;
    const end = index === rest.length - 2 ? next : { x: (point.x + next.x) / 2, y: (point.y + next.y) / 2 };
    return `Q${point.x} ${point.y} ${end.x} ${end.y}`;
  });
  return `M${first!.x} ${first!.y}${bends.join("")}`;
}

function lookOf(state: string | undefined): string {
  if (!state || state === "Failure") return "bad";
  return state === "Waiting" ? "warn" : "";
}

/** While the pointer is on a bundle, its own wires stand out from the others. */
function emphasisOf(pointed: string | undefined, from: string, to: string): string {
  if (pointed === undefined) return "";
  return pointed === from || pointed === to ? "lit" : "dim";
}

function Drawing({
  wires,
  bundles,
  focus,
}: {
  wires: readonly Wire[];
  bundles: readonly Bundle[];
  focus: string | undefined;
}): VNode {
  const [pointed, setPointed] = useState<string>();
  const byId = new Map(bundles.map((bundle) => [String(bundle.id), bundle]));
  const nameOf = (id: string): string => byId.get(id)?.name.replace("@caravanserai/", "") ?? id;
  const graph = useMemo(() => {
    const made = new Graph().setGraph({
      rankdir: "LR",
      nodesep: 12,
      edgesep: 6,
      ranksep: 110,
      marginx: 20,
      marginy: 20,
    });
    for (const { from, to } of wires) {
      for (const id of [from, to])
        made.setNode(id, { width: nameOf(id).length * CHARACTER_WIDTH + 24, height: NODE_HEIGHT });
      made.setEdge(from, to, {});
    }
    layout(made);
    return made;
  }, [JSON.stringify(wires), bundles.length]);
  const { width, height } = graph.graph() as { width: number; height: number };
  const node = (id: string): VNode => {
    const box = graph.node(id) as Point & { width: number };
    const state = byId.get(id)?.state;
    const look = id === focus ? "focus" : lookOf(state);
    const enter = (): void => setPointed(id);
    const leave = (): void => setPointed(undefined);
    return (
      <a
        href={state && href("bundles", id)}
        class={look}
        aria-label={`${nameOf(id)}, ${state ?? "missing"}`}
        onPointerEnter={enter}
        onFocus={enter}
        onPointerLeave={leave}
        onBlur={leave}
      >
        <rect x={box.x - box.width / 2} y={box.y - NODE_HEIGHT / 2} width={box.width} height={NODE_HEIGHT} rx="6" />
        <text x={box.x} y={box.y}>
          {nameOf(id)}
        </text>
      </a>
    );
  };
  return (
    <div class="canvas">
      <svg
        class="wiring"
        viewBox={`0 0 ${width} ${height}`}
        style={{ maxWidth: `${width}px`, minWidth: `${width * 0.7}px` }}
      >
        <marker
          id="arrow"
          viewBox="0 0 8 8"
          refX="8"
          refY="4"
          markerWidth="6"
          markerHeight="6"
          markerUnits="userSpaceOnUse"
          orient="auto"
        >
          <path d="M0 0L8 4 0 8z" />
        </marker>
        {wires.map(({ from, to, kind }) => {
          return (
            <path
              class={`wire ${kind} ${emphasisOf(pointed, from, to)}`}
              d={curve((graph.edge(from, to) as { points: Point[] }).points)}
              marker-end="url(#arrow)"
            />
          );
        })}
        {graph.nodes().map(node)}
      </svg>
    </div>
  );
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
            <Drawing wires={all.slice(0, MAX_WIRES)} bundles={bundles!} focus={focus} />
          </>
        )
      }
    </Loaded>
  );
}
