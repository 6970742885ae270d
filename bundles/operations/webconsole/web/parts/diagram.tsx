import type { VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import type { RouteDetail, Step } from "../data.ts";
import { count, detailsOf, milliseconds } from "../format.ts";

/** Their children are alternatives, or copies, rather than a sequence. */
const BRANCHING = new Set(["choice", "multicast", "loadBalance"]);
/** These run only on some event, so no arrow leads to them. */
const ASIDE = new Set([
  "onException",
  "onCompletion",
  "intercept",
  "interceptFrom",
  "interceptSendToEndpoint",
  "doCatch",
]);
const ENDPOINTS = new Set(["from", "to", "toD", "wireTap", "enrich", "pollEnrich"]);
/** A wide diagram shrinks to fit, but no further than can be read. */
const SMALLEST_SCALE = 0.72;

interface Marks {
  /** The steps that the traced message passed. */
  readonly passed: ReadonlySet<string>;
  readonly current: string | undefined;
}

function Box({ step, marks }: { step: Step; marks: Marks }): VNode {
  const { id, kind, label, at, total, failed, timing } = step;
  const looks = [
    "step",
    ENDPOINTS.has(kind) && "endpoint",
    marks.passed.has(id) && "passed",
    marks.current === id && "current",
  ];
  return (
    <div
      class={looks.filter(Boolean).join(" ")}
      data-step={id}
      title={[id, label, at && `${at.file}:${at.line ?? 1}`].filter(Boolean).join("\n")}
    >
      <div>
        <b>{kind}</b>
        <span class="counts">
          {timing && <span class="faint">{milliseconds(timing.mean)}</span>}
          {failed > 0 && <span class="bad">{count(failed)} failed</span>}
          <span class={`total ${total === 0 ? "faint" : ""}`}>{count(total)}</span>
        </span>
      </div>
      {detailsOf(label) && <code>{detailsOf(label)}</code>}
    </div>
  );
}

/** A branch's own column already shows what belongs to it. */
function Branch({ branch, marks }: { branch: Step; marks: Marks }): VNode {
  const steps = ["when", "otherwise"].includes(branch.kind) ? [{ ...branch, steps: [] }, ...branch.steps] : [branch];
  const taken = branch.steps.some(({ id }) => marks.passed.has(id));
  return (
    <li>
      <Sequence steps={steps} marks={taken ? { ...marks, passed: new Set([...marks.passed, branch.id]) } : marks} />
    </li>
  );
}

function Sequence({ steps, marks }: { steps: readonly Step[]; marks: Marks }): VNode {
  return (
    <ol class="sequence">
      {steps.map((step) => (
        <li class={ASIDE.has(step.kind) ? "aside" : ""}>
          {step.steps.length === 0 ? (
            <Box step={step} marks={marks} />
          ) : (
            <div class="block">
              <Box step={step} marks={marks} />
              {BRANCHING.has(step.kind) ? (
                <ul class="branches">
                  {step.steps.map((branch) => (
                    <Branch branch={branch} marks={marks} />
                  ))}
                </ul>
              ) : (
                <Sequence steps={step.steps} marks={marks} />
              )}
            </div>
          )}
        </li>
      ))}
    </ol>
  );
}

/** Brings the current step, or else the source, to the middle. The page itself stays where it is. */
function centre(canvas: HTMLElement): void {
  const middleOf = (element: Element): number =>
    element.getBoundingClientRect().left + element.getBoundingClientRect().width / 2;
  canvas.scrollLeft += middleOf(canvas.querySelector(".current") ?? canvas.querySelector(".step")!) - middleOf(canvas);
}

function fit(canvas: HTMLElement): void {
  const diagram = canvas.firstElementChild as HTMLElement;
  diagram.style.zoom = "1";
  diagram.style.zoom = String(Math.max(SMALLEST_SCALE, Math.min(1, canvas.clientWidth / canvas.scrollWidth)));
  centre(canvas);
}

export function Diagram({ route, marks }: { route: RouteDetail; marks: Marks }): VNode {
  const {
    from,
    at,
    statistics: { total },
    steps,
  } = route;
  const source: Step = { id: "from", kind: "from", label: `from[${from}]`, at, total, failed: 0, steps: [] };
  const aside = steps.filter(({ kind }) => ASIDE.has(kind));
  const canvas = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    const watcher = new ResizeObserver(() => requestAnimationFrame(() => canvas.current && fit(canvas.current)));
    watcher.observe(canvas.current!);
    return () => watcher.disconnect();
  }, []);
  useLayoutEffect(() => (marks.current ? centre(canvas.current!) : undefined), [marks.current]);
  return (
    <div ref={canvas} class="canvas" tabIndex={0} role="group" aria-label="Diagram">
      <div class="diagram">
        <Sequence steps={[source, ...steps.filter((step) => !aside.includes(step)), ...aside]} marks={marks} />
      </div>
    </div>
  );
}
