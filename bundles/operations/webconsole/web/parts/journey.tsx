// One message, step by step, with what each step changed.
import type { VNode } from "preact";
import type { Snapshot } from "../data.ts";
import { detailsOf, plural } from "../format.ts";

interface Difference {
  readonly name: string;
  readonly before: string | undefined;
  readonly after: string | undefined;
}

/** A part of a split begins from its parent, and goes on from its own last step. */
function predecessor(steps: readonly Snapshot[], index: number): Snapshot | undefined {
  const earlier = steps.slice(0, index);
  const { exchangeId, correlationId } = steps[index]!;
  return (
    earlier.findLast((step) => step.exchangeId === exchangeId) ??
    earlier.findLast((step) => step.exchangeId === correlationId) ??
    earlier.at(-1)
  );
}

function headersOf(step: Snapshot, earlier = step): Difference[] {
  const before = new Map(Object.entries(earlier.headers));
  const after = new Map(Object.entries(step.headers));
  return [...new Set([...after.keys(), ...before.keys()])].map((name) => ({
    name,
    before: before.get(name),
    after: after.get(name),
  }));
}

function summary(step: Snapshot, earlier = step): string {
  const headers = headersOf(step, earlier).filter(({ before, after }) => before !== after).length;
  return [step.body !== earlier.body && "body", headers > 0 && plural(headers, "header")].filter(Boolean).join(", ");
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

export function SnapshotView({ step, earlier = step }: { step: Snapshot; earlier?: Snapshot }): VNode {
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
  const move = (event: KeyboardEvent): void => {
    const next = index + ({ ArrowDown: 1, ArrowUp: -1 }[event.key] ?? NaN);
    if (!steps[next]) return;
    event.preventDefault();
    onChoose(next);
    (event.currentTarget as Element).querySelectorAll("button")[next]!.focus();
  };
  return (
    <>
      <ol class="journey" aria-label="Steps" onKeyDown={move}>
        {steps.map((step, at) => (
          <li>
            <button
              type="button"
              aria-current={at === index}
              tabIndex={at === index ? 0 : -1}
              onClick={() => onChoose(at)}
            >
              <span class="faint">{at + 1}</span>
              <b>{step.label.split("[")[0]}</b>
              <code>
                {step.routeId !== steps[0]!.routeId && <span class="faint">{step.routeId} · </span>}
                {detailsOf(step.label)}
              </code>
              {step.error ? (
                <span class="bad">failed</span>
              ) : (
                <span class="changed">{summary(step, predecessor(steps, at))}</span>
              )}
            </button>
          </li>
        ))}
      </ol>
      {steps[index] && <SnapshotView step={steps[index]} earlier={predecessor(steps, index)} />}
    </>
  );
}
