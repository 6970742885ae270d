import type { VNode } from "preact";
import { href } from "../address.ts";
import type { Failure } from "../data.ts";
import { moment } from "../format.ts";
import { useReading } from "../live.ts";
import { announceChange } from "../server.ts";
import { useRefusal } from "../session.ts";
import { SnapshotView } from "./journey.tsx";
import { Empty, Loaded } from "./layout.tsx";

const SHOWN_FAILURES = 20;

function NoFailures({ counted }: { counted: number }): VNode {
  if (counted === 0) return <Empty title="No exchange has failed" />;
  return (
    <Empty title="Their causes are no longer kept">
      The latest 100 failures are kept, until a restart. The <a href={href("log")}>log</a> has those that were not
      handled.
    </Empty>
  );
}

/**
 * The latest exchanges that failed, in one route or in all. The list follows `count` until it is full, and then holds
 * still for its reader.
 */
export function Failures({ names = [], count }: { names?: readonly string[]; count: number }): VNode {
  const refusal = useRefusal("camel:failures");
  const words = ["camel:failures", `--count=${SHOWN_FAILURES}`, "--", ...names];
  const failures = useReading<Failure[]>(refusal ? undefined : words, Math.min(count, SHOWN_FAILURES));
  if (refusal)
    return <Empty title="Failures are hidden">They hold messages, and reading those {refusal.toLowerCase()}.</Empty>;
  const list = (
    <Loaded live={failures} feature="camel-core">
      {(all) =>
        all.length === 0 ? (
          <NoFailures counted={count} />
        ) : (
          all.toReversed().map((failure) => (
            <details class="message" key={`${failure.exchangeId} ${failure.time}`}>
              <summary>
                <time class="muted">{moment(failure.time)}</time>
                <span class="origin">
                  {failure.routeId !== names[0] && `${failure.routeId} · `}
                  {failure.stepId}
                </span>
                <span class="cut bad">
                  {failure.outcome !== "failed" && <span class="muted">{failure.outcome}: </span>}
                  {failure.error}
                </span>
              </summary>
              <p class="snapshot muted">
                {failure.errorType} at <code>{failure.label}</code> in{" "}
                <a href={href("routes", failure.contextId, failure.routeId)}>{failure.routeId}</a>; {failure.outcome}.
              </p>
              <SnapshotView step={failure} />
            </details>
          ))
        )
      }
    </Loaded>
  );
  const refresh = (
    <div class="toolbar">
      <span class="muted">The latest {SHOWN_FAILURES}</span>
      <button type="button" class="end" onClick={announceChange}>
        Refresh
      </button>
    </div>
  );
  return (
    <>
      {failures.data?.length === SHOWN_FAILURES && refresh}
      {list}
    </>
  );
}
