import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { clock } from "../format.ts";

const SHORTEST_SPAN_MS = 60_000;

export interface Series<Sample> {
  readonly name?: string;
  readonly value: (sample: Sample) => number | null | undefined;
  readonly look: "main" | "second" | "bad";
}

interface ChartProps<Sample> {
  title: string;
  samples: readonly Sample[];
  series: readonly [Series<Sample>, ...Series<Sample>[]];
  format: (value: number) => string;
  /** The axis ends at a round number of these. */
  unit?: number;
}

function roundUp(value: number): number {
  const power = 10 ** Math.floor(Math.log10(value));
  return ([1, 1.5, 2, 3, 4, 5, 8].find((step) => step * power >= value) ?? 10) * power;
}

export function Chart<Sample extends { time: number }>({
  title,
  samples,
  series,
  format,
  unit = 1,
}: ChartProps<Sample>): VNode {
  const [pointed, setPointed] = useState<number>();
  const end = samples.at(-1)?.time ?? 0;
  const span = Math.max(SHORTEST_SPAN_MS, end - (samples[0]?.time ?? 0));
  const top =
    roundUp(Math.max(0, ...samples.flatMap((sample) => series.map(({ value }) => value(sample) ?? 0))) / unit || 1) *
    unit;
  const x = (sample: Sample): number => 100 - ((end - sample.time) / span) * 100;
  const chosen =
    pointed === undefined ? samples.at(-1) : (samples.find((sample) => x(sample) >= pointed) ?? samples.at(-1));
  const figure = ({ value }: Series<Sample>): string => {
    const known = chosen && value(chosen);
    return typeof known === "number" ? format(known) : "–";
  };
  const draw = ({ value, look }: Series<Sample>): VNode | undefined => {
    const known = samples.filter((sample) => typeof value(sample) === "number");
    if (known.length < 2 || (look === "bad" && known.every((sample) => value(sample) === 0))) return undefined;
    const line = known.map((sample) => `${x(sample)},${100 - (value(sample)! / top) * 100}`).join(" ");
    return (
      <g class={look}>
        {look === "main" && <polygon points={`${x(known[0]!)},100 ${line} ${x(known.at(-1)!)},100`} />}
        <polyline points={line} />
      </g>
    );
  };
  const point = (event: PointerEvent): void =>
    setPointed((event.offsetX / (event.currentTarget as Element).clientWidth) * 100);
  return (
    <section class="card chart" aria-label={title}>
      <h2>{title}</h2>
      <p>
        <strong>{figure(series[0])}</strong>
        {series.slice(1).map((one) => (
          <span class={`key ${one.look}`}>
            {figure(one)} {one.name}
          </span>
        ))}
      </p>
      <small class="faint">{format(top)}</small>
      <svg
        viewBox="0 0 100 100"
        preserveAspectRatio="none"
        aria-hidden="true"
        onPointerMove={point}
        onPointerLeave={() => setPointed(undefined)}
      >
        <path class="grid" d="M0 0H100M0 50H100M0 100H100" />
        {series.map(draw)}
        {pointed !== undefined && chosen && <path class="cursor" d={`M${x(chosen)} 0V100`} />}
      </svg>
      <footer class="faint">
        <small>{Math.round(span / 60_000)} min ago</small>
        <small>{pointed !== undefined && chosen ? clock(chosen.time) : "now"}</small>
      </footer>
    </section>
  );
}
