// Two ways to get a message to follow: send one, or catch those that pass.
import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { Problem, RouteDetail, Snapshot } from "../data.ts";
import { clock, count, lines, plural } from "../format.ts";
import { invoke, option, problemOf, stream } from "../server.ts";
import { useRefusal } from "../session.ts";
import { answersOf, Field, useWork } from "./action.tsx";
import { Alert, Empty, State } from "./layout.tsx";

/** Tracing slows a route, so it ends by itself. */
const TRACED_STEPS = 500;
const TRACED_MINUTES = 5;

interface Props {
  route: RouteDetail;
  onFollow: (steps: readonly Snapshot[]) => void;
}

interface Tested {
  steps: Snapshot[];
  skipped: number;
  error?: string;
}

function outcomeOf(steps: readonly Snapshot[], failed: boolean): string {
  if (failed) return "Failed";
  return steps.some(({ error }) => error) ? "Handled failure" : "Completed";
}

/** What became of a message that was caught. Without its last entry, nobody knows. */
function Outcome({ steps, listening }: { steps: readonly Snapshot[]; listening: boolean }): VNode {
  const { exchangeId } = steps[0]!;
  const ending = steps.findLast((step) => step.ending && step.exchangeId === exchangeId)?.ending;
  const number = plural(steps.filter((step) => !step.ending).length, "step");
  const gap = steps.some(({ skipped }) => skipped) ? ", some unseen" : "";
  if (!ending)
    return (
      <span class="warn">
        {number}, {listening ? "under way" : "cut off before its end"}
      </span>
    );
  const outcome = outcomeOf(steps, ending === "failed");
  if (outcome === "Completed") return <span class="muted">{number + gap}</span>;
  return <span class={ending === "failed" ? "bad" : "warn"}>{outcome.toLowerCase() + gap}</span>;
}

export function TestMessage({ route, onFollow }: Props): VNode {
  const refusal = useRefusal("camel:route-test");
  const { busy, problem, run } = useWork();
  const [tested, setTested] = useState<Tested>();
  const send = (event: Event): void => {
    const { body, headers } = answersOf(event);
    const pairs = lines(headers).map((line) => line.replace(/^([^\s=:]+)\s*[=:]\s*/, "$1="));
    run(async () => {
      setTested(undefined);
      onFollow([]);
      const result = await invoke<Tested>([
        "camel:route-test",
        `--context=${route.contextId}`,
        "--",
        route.id,
        body!,
        ...pairs,
      ]);
      setTested(result);
      onFollow(result.steps);
    });
  };
  return (
    <form class="padded" onSubmit={send}>
      <Field label="Body">
        <textarea name="body" rows={2} spellcheck={false} />
      </Field>
      <Field label="Headers">
        <textarea name="headers" rows={1} spellcheck={false} placeholder="name=value, one a line" />
      </Field>
      <Alert problem={problem} />
      <div class="actions">
        <button class="primary" disabled={refusal !== undefined} aria-busy={busy} title={refusal}>
          Send and trace
        </button>
        <span class="muted" role="status">
          {tested ? (
            <>
              <State is={outcomeOf(tested.steps, tested.error !== undefined)} /> ·{" "}
              {tested.error ?? plural(tested.steps.length + tested.skipped, "step")}
              {tested.skipped > 0 && `. ${count(tested.skipped)} later steps are left out, but not those that failed.`}
            </>
          ) : (
            (refusal ?? "The steps act for real.")
          )}
        </span>
      </div>
    </form>
  );
}

export function Tracer({ route, onFollow }: Props): VNode {
  const refusal = useRefusal("camel:trace");
  const [wanted, setWanted] = useState<{ grep: string }>();
  const [listening, setListening] = useState(false);
  const [steps, setSteps] = useState<Snapshot[]>([]);
  const [problem, setProblem] = useState<Problem>();
  const [chosen, setChosen] = useState<string>();
  useEffect(() => {
    if (!wanted) return undefined;
    const leaving = new AbortController();
    const words = [
      "camel:trace",
      `--count=${TRACED_STEPS}`,
      `--for=${TRACED_MINUTES}m`,
      ...option("grep", wanted.grep),
      "--",
      route.id,
      route.contextId,
    ];
    setSteps([]);
    setChosen(undefined);
    void stream<Snapshot>("invoke", { words }, leaving.signal, (items) => {
      setListening(true);
      setSteps((all) => [...all, ...items]);
    })
      .then(() => undefined, problemOf)
      .then((failure) => {
        setProblem(failure);
        setListening(false);
        setWanted((now) => (now === wanted ? undefined : now));
      });
    return () => leaving.abort();
  }, [wanted]);
  const messages = new Map<string, Snapshot[]>();
  for (const step of steps) messages.set(step.correlationId, [...(messages.get(step.correlationId) ?? []), step]);
  const current = chosen ?? steps[0]?.correlationId ?? "";
  useEffect(
    () => onFollow(messages.get(current)?.filter(({ ending }) => !ending) ?? []),
    [current, messages.get(current)?.length],
  );
  const toggle = (event: Event): void => {
    const { grep } = answersOf(event);
    setWanted(wanted ? undefined : { grep: grep!.trim() });
  };
  return (
    <>
      <form class="toolbar" onSubmit={toggle}>
        <input
          type="search"
          name="grep"
          aria-label="Only messages with this text"
          placeholder="Only messages with this text"
          readOnly={wanted !== undefined}
        />
        <button class={wanted ? "" : "primary"} disabled={refusal !== undefined} title={refusal}>
          {wanted ? "Stop tracing" : "Start tracing"}
        </button>
        <span class="end muted" role="status">
          {listening ? <State is="Listening" /> : messages.size > 0 && `${count(messages.size)} caught`}
        </span>
      </form>
      <Alert problem={problem} />
      {messages.size === 0 ? (
        <Empty icon="overview" title={listening ? "Waiting for a message" : "See messages as they pass"}>
          Tracing ends by itself after {TRACED_STEPS} steps or {TRACED_MINUTES} minutes.
        </Empty>
      ) : (
        <ol class="journey caught" aria-label="Messages">
          {[...messages].map(([id, caught]) => (
            <li key={id}>
              <button type="button" aria-current={id === current} onClick={() => setChosen(id)}>
                <time class="muted">{clock(caught[0]!.time)}</time>
                <code>{caught[0]!.body?.slice(0, 200) ?? id}</code>
                <Outcome steps={caught} listening={listening} />
              </button>
            </li>
          ))}
        </ol>
      )}
    </>
  );
}
