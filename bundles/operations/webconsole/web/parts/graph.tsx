// Lays boxes and arrows out from left to right, or downwards where only that fits the page.
import { Graph, layout } from "@dagrejs/dagre";
import type { ComponentChildren, VNode } from "preact";
import { useMemo, useState } from "preact/hooks";

export const CHARACTER_WIDTH = 7.3;

/** More boxes than this are too wide either way. */
const MOST_DOWNWARDS = 40;

interface Point {
  x: number;
  y: number;
}

export interface Box {
  id: string;
  width: number;
  height: number;
  /** For a screen reader, and as the tooltip. */
  label: string;
  look: string;
  link?: string | undefined;
  round?: boolean;
  /** Drawn around the box's centre. */
  content: ComponentChildren;
}

export interface Arrow {
  from: string;
  to: string;
  look: string;
  text?: string | undefined;
}

function curve([first, ...rest]: readonly Point[]): string {
  const bends = rest.slice(0, -1).map((point, index) => {
    const next = rest[index + 1]!;
    const end = index === rest.length - 2 ? next : { x: (point.x + next.x) / 2, y: (point.y + next.y) / 2 };
    return `Q${point.x} ${point.y} ${end.x} ${end.y}`;
  });
  return `M${first!.x} ${first!.y}${bends.join("")}`;
}

/** While the pointer is on a box, its own arrows stand out from the others. */
function emphasisOf(pointed: string | undefined, { from, to }: Arrow): string {
  if (pointed === undefined) return "";
  return pointed === from || pointed === to ? "lit" : "dim";
}

function laidOut(boxes: readonly Box[], arrows: readonly Arrow[], rankdir: "LR" | "TB", ranksep: number): Graph {
  const graph = new Graph().setGraph({ rankdir, ranksep, nodesep: 12, edgesep: 6, marginx: 20, marginy: 20 });
  for (const { id, width, height } of boxes) graph.setNode(id, { width, height });
  for (const { from, to } of arrows) graph.setEdge(from, to, {});
  layout(graph);
  return graph;
}

function fittingLayout(boxes: readonly Box[], arrows: readonly Arrow[], gap: number): Graph {
  const widthOf = (graph: Graph): number => (graph.graph() as { width: number }).width;
  const across = laidOut(boxes, arrows, "LR", gap);
  if (widthOf(across) <= document.querySelector("main")!.clientWidth || boxes.length > MOST_DOWNWARDS) return across;
  const downwards = laidOut(boxes, arrows, "TB", gap / 2);
  return widthOf(downwards) < widthOf(across) ? downwards : across;
}

export function Drawing({
  boxes,
  arrows,
  gap,
}: {
  boxes: readonly Box[];
  arrows: readonly Arrow[];
  gap: number;
}): VNode {
  const [pointed, setPointed] = useState<string>();
  const shape = JSON.stringify([boxes.map(({ id, width }) => [id, width]), arrows.map(({ from, to }) => [from, to])]);
  const graph = useMemo(() => fittingLayout(boxes, arrows, gap), [shape]);
  const { width, height } = graph.graph() as { width: number; height: number };
  const drawBox = (box: Box): VNode => {
    const { x, y } = graph.node(box.id) as Point;
    const enter = (): void => setPointed(box.id);
    const leave = (): void => setPointed(undefined);
    return (
      <a
        key={box.id}
        href={box.link}
        class={box.look}
        aria-label={box.label}
        onPointerEnter={enter}
        onFocus={enter}
        onPointerLeave={leave}
        onBlur={leave}
      >
        <title>{box.label}</title>
        <g transform={`translate(${x} ${y})`}>
          <rect
            x={-box.width / 2}
            y={-box.height / 2}
            width={box.width}
            height={box.height}
            rx={box.round ? box.height / 2 : 6}
          />
          {box.content}
        </g>
      </a>
    );
  };
  const drawArrow = (arrow: Arrow): VNode => {
    const { points } = graph.edge(arrow.from, arrow.to) as { points: Point[] };
    const middle = points[points.length >> 1]!;
    return (
      <>
        <path class={`wire ${arrow.look} ${emphasisOf(pointed, arrow)}`} d={curve(points)} marker-end="url(#arrow)" />
        {arrow.text && (
          <text class="rate" x={middle.x} y={middle.y - 8}>
            {arrow.text}
          </text>
        )}
      </>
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
        {arrows.map(drawArrow)}
        {boxes.map(drawBox)}
      </svg>
    </div>
  );
}
