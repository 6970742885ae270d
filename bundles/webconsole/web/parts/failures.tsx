import type { VNode } from "preact";
import { href } from "../address.ts";
import type { Failure } from "../data.ts";
import { moment } from "../format.ts";
import { useReading } from "../live.ts";
import { useRefusal } from "../session.ts";
import { SnapshotView } from "./journey.tsx";
import { Empty, Loaded } from "./layout.tsx";

/** The latest exchanges that failed, in one route or in all. They are read again when `version` changes. */
export function Failures({ names = [], version }: { names?: readonly string[]; version: unknown }): VNode {
  const refusal = useRefusal("camel:failures");
  const failures = useReading<Failure[]>(refusal ? undefined : ["camel:failures", "--", ...names], version);
  if (refusal) return <Empty title="Failures are hidden">They hold messages, and reading those {refusal.toLowerCase()}.</Empty>;
  return (
    <Loaded live={failures} feature="camel-core">
      {(all) => all.length === 0 ? <Empty title="No exchange has failed" /> : all.toReversed().map((failure) => (
        <details class="message" key={`${failure.exchangeId} ${failure.time}`}>
          <summary>
            <time class="muted">{moment(failure.time)}</time>
            <span class="origin">{names.length === 0 && `${failure.routeId} · `}{failure.stepId}</span>
            <span class="cut bad">{failure.error}</span>
          </summary>
          <p class="snapshot muted">
            {failure.errorType} at <code>{failure.label}</code> in <a href={href("routes", failure.contextId, failure.routeId)}>{failure.routeId}</a>; {failure.outcome}.
          </p>
          <SnapshotView step={failure} />
        </details>
      ))}
    </Loaded>
  );
}
