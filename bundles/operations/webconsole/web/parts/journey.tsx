// One message, step by step, with what each step changed.
import type { VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import type { Snapshot } from "../data.ts";
import { detailsOf, plural } from "../format.ts";

interface Difference {
  readonly name: string;
  readonly before: string | undefined;
  readonly after: string | undefined;
}

type View = Pick<Snapshot, "headers" | "body">;

function headersOf(step: View, earlier: View): Difference[] {
  const before = new Map(Object.entries(earlier.headers));
  const after = new Map(Object.entries(step.headers));
  return [...new Set([...after.keys(), ...before.keys()])].map((name) => ({
    name,
    before: before.get(name),
    after: after.get(name),
  }));
}

function summary(step: Snapshot): string {
  const earlier = step.before ?? step;
  const headers = headersOf(step, earlier).filter(({ before, after }) => before !== after).length;
  return [step.body !== earlier.body && "body", headers > 0 && plural(headers, "header")].filter(Boolean).join(", ");
}

function redeliveryOf({ headers, before }: Snapshot): VNode | undefined {
  const count = Number((before?.headers ?? headers).CamelRedeliveryCounter ?? 0);
  return count > 0 ? <span class="warn">redelivery {count} · </span> : undefined;
}

function Change({ before, after }: Omit<Difference, "name">): VNode {
  if (before === after) return after === undefined ? <span class="faint">None</span> : <span>{after}</span>;
  return (
    <>
      {before !== undefined && <del>{before}</del>}
      {after !== undefined && <ins>{after}</ins>}
    </>
  );
}

export function SnapshotView({ step }: { step: Snapshot }): VNode {
  const earlier = step.before ?? step;
  const changed = ({ before, after }: Difference): number => Number(before !== after);
  const headers = headersOf(step, earlier).sort((one, other) => changed(other) - changed(one));
  return (
    <div class="snapshot">
      {step.error && <p class="alert bad">{step.error}</p>}
      <h3>
        Body <span class="faint">{step.bodyType}</span>
      </h3>
      <pre>
        <Change before={earlier.body ?? undefined} after={step.body ?? undefined} />
      </pre>
      {headers.length > 0 && <h3>Headers</h3>}
      <dl class="facts mono">
        {headers.map(({ name, ...change }) => (
          <>
            <dt>{name}</dt>
            <dd>
              <Change {...change} />
            </dd>
          </>
        ))}
      </dl>
    </div>
  );
}

export function Journey({
  steps,
  index,
  onChoose,
}: {
  steps: readonly Snapshot[];
  index: number;
  onChoose: (index: number) => void;
}): VNode {
  const list = useRef<HTMLOListElement>(null);
  // Only the list scrolls, and not the page.
  useLayoutEffect(() => {
    const { top, height } = list.current!.getBoundingClientRect();
    const chosen = list.current!.children[index]?.getBoundingClientRect();
    if (chosen && (chosen.top < top || chosen.bottom > top + height))
      list.current!.scrollTop += chosen.top - top - height / 2;
  }, [index, steps[0]]);
  const move = (event: KeyboardEvent): void => {
    const next = index + ({ ArrowDown: 1, ArrowUp: -1 }[event.key] ?? NaN);
    if (!steps[next]) return;
    event.preventDefault();
    onChoose(next);
    (event.currentTarget as Element).querySelectorAll("button")[next]!.focus();
  };
  return (
    <>
      <ol ref={list} class="journey" aria-label="Steps" onKeyDown={move}>
        {steps.map((step, at) => (
          <li>
            <button
              type="button"
              aria-current={at === index}
              tabIndex={at === index ? 0 : -1}
              onClick={() => onChoose(at)}
            >
              <span class="faint">{at + 1}</span>
              <b>
                {step.closes && "end of "}
                {step.label.split("[")[0]}
              </b>
              <code>
                {step.routeId !== steps[0]!.routeId && <span class="faint">{step.routeId} · </span>}
                {redeliveryOf(step)}
                {detailsOf(step.label)}
              </code>
              {step.error ? <span class="bad">failed</span> : <span class="changed">{summary(step)}</span>}
            </button>
          </li>
        ))}
      </ol>
      {steps[index] && <SnapshotView step={steps[index]} />}
    </>
  );
}
