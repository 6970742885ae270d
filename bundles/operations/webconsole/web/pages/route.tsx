import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { href } from "../address.ts";
import type { RouteDetail, Snapshot } from "../data.ts";
import { count, milliseconds } from "../format.ts";
import { useCommand, useReading } from "../live.ts";
import { Action } from "../parts/action.tsx";
import { Diagram } from "../parts/diagram.tsx";
import { Failures } from "../parts/failures.tsx";
import { Journey } from "../parts/journey.tsx";
import { Card, Empty, Figures, Loaded, Page, Tabs } from "../parts/layout.tsx";
import { TestMessage, Tracer } from "../parts/tracing.tsx";
import { useRefusal } from "../session.ts";

const TABS = new Map([
  ["test", "Test message"],
  ["trace", "Trace"],
  ["failures", "Failures"],
  ["source", "Source"],
]);
const VERBS: Readonly<Record<string, readonly (readonly [label: string, past: string])[]>> = {
  Started: [
    ["Suspend", "Suspended"],
    ["Stop", "Stopped"],
  ],
  Suspended: [
    ["Resume", "Resumed"],
    ["Stop", "Stopped"],
  ],
  Stopped: [["Start", "Started"]],
};

const NOT_FOR_GOOD = " It starts again when its file is saved, or the container is restarted.";

function Source({ names }: { names: readonly string[] }): VNode {
  const refusal = useRefusal("camel:route-show");
  const shown = useReading<{ xml: string }[]>(refusal ? undefined : ["camel:route-show", "--", ...names]);
  if (refusal) return <Empty title="The source is hidden">Reading it {refusal.toLowerCase()}.</Empty>;
  return (
    <Loaded live={shown}>
      {([route]) => (
        <div class="snapshot">
          <pre class="source" tabIndex={0}>
            {route?.xml}
          </pre>
        </div>
      )}
    </Loaded>
  );
}

function Workbench({ route, tab }: { route: RouteDetail; tab: string }): VNode {
  const {
    id,
    contextId,
    statistics: { failed, handled },
  } = route;
  const [followed, setFollowed] = useState<Record<string, { steps: readonly Snapshot[]; index: number }>>({});
  const { steps = [], index = 0 } = followed[tab] ?? {};
  const follow = (from: string, chosen: readonly Snapshot[]): void =>
    setFollowed((all) => {
      const isSame = all[from] !== undefined && all[from].steps[0] === chosen[0];
      const failure = chosen.findIndex(({ error }) => error);
      return { ...all, [from]: { steps: chosen, index: isSame ? all[from]!.index : Math.max(0, failure) } };
    });
  const own = (step: Snapshot | undefined): step is Snapshot => step?.routeId === id && step.contextId === contextId;
  const chosen = steps[index];
  const marks = {
    passed: new Set(steps.filter(own).map(({ stepId }) => stepId)),
    current: own(chosen) ? chosen.stepId : undefined,
  };
  return (
    <div class="split workbench">
      <Card>
        <Diagram route={route} marks={marks} />
      </Card>
      <Card>
        <Tabs
          current={TABS.get(tab)!}
          tabs={[...TABS].map(([name, title]) => [title, href("routes", contextId, id, name)])}
        />
        {/* These two stay while another tab is open, with what was typed and caught. */}
        <div hidden={tab !== "test"}>
          <TestMessage route={route} onFollow={(chosen) => follow("test", chosen)} />
        </div>
        <div hidden={tab !== "trace"}>
          <Tracer route={route} onFollow={(chosen) => follow("trace", chosen)} />
        </div>
        {tab === "failures" && <Failures names={[id, contextId]} count={failed + handled} />}
        {tab === "source" && <Source names={[id, contextId]} />}
        {steps.length > 0 && (
          <Journey
            steps={steps}
            index={index}
            onChoose={(next) => setFollowed({ ...followed, [tab]: { steps, index: next } })}
          />
        )}
      </Card>
    </div>
  );
}

export function RoutePage({ context, id, tab = "" }: { context: string; id: string; tab: string | undefined }): VNode {
  const names = ["--", id, context];
  const found = useCommand<RouteDetail[]>(["camel:route-info", ...names], { every: 1000 });
  const route = found.data?.find((one) => one.id === id);
  const place = route && (
    <a href={href("bundles", route.bundleId)}>{route.at ? `${route.at.file}:${route.at.line ?? 1}` : context}</a>
  );
  const about = (
    <>
      {route?.description && `${route.description} · `}
      {place}
    </>
  );
  const actions = route && (
    <>
      <Action
        label="Reset counts"
        command="camel:route-reset-stats"
        words={names}
        done={() => "The counts start from zero."}
      />
      {VERBS[route.state]?.map(([label, past]) => (
        <Action
          key={label}
          label={label}
          command={`camel:route-${label.toLowerCase()}`}
          words={names}
          done={() => `${past} ${id}.${["Stop", "Suspend"].includes(label) ? NOT_FOR_GOOD : ""}`}
        />
      ))}
    </>
  );
  return (
    <Page
      title={id}
      parent={["Routes", href("routes")]}
      state={route?.outage && route.state === "Started" ? "Paused" : route?.state}
      about={about}
      actions={actions}
    >
      <Loaded live={{ ...found, data: route }} feature="camel-core">
        {({ outage, meanMs, statistics: { total, completed, failed, handled, redeliveries, inflight } }) => (
          <>
            {outage && <p class="alert warn">{outage}</p>}
            <Figures
              of={[
                ["Total", count(total)],
                ["Completed", count(completed)],
                ["Failed", count(failed), failed > 0],
                ["Failures handled", count(handled)],
                ["Redeliveries", count(redeliveries)],
                ["In flight", count(inflight)],
                ["Mean time", meanMs ? milliseconds(meanMs) : "–"],
              ]}
            />
            <Workbench route={route!} tab={TABS.has(tab) ? tab : "test"} />
          </>
        )}
      </Loaded>
    </Page>
  );
}
