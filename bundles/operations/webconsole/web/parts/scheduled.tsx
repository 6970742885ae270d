import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { asText, count } from "../format.ts";
import { useCommand, useReading } from "../live.ts";
import { option } from "../server.ts";
import { useRefusal } from "../session.ts";
import { Action, answersOf } from "./action.tsx";
import { Empty, Loaded, When } from "./layout.tsx";
import { Table, type Column } from "./table.tsx";

const MOST_LISTED = 1000;

interface Job {
  job: string;
  id: string;
  destination: string;
  due: string;
  repeats: number;
  cron?: string;
  properties?: Record<string, unknown>;
  body?: string;
}

function repetition({ cron, repeats }: Job): string {
  if (cron !== undefined) return cron;
  if (repeats === 0) return "No";
  return repeats < 0 ? "For ever" : `${count(repeats)} more`;
}

function contentOf({ body = "", properties: { scheduledJobId: _job, ...properties } = {} }: Job): string {
  return [body, ...Object.entries(properties).map(([name, value]) => `${name}=${asText(value)}`)].join("  ");
}

function Delete(job: Job): VNode {
  return (
    <Action
      label="Delete"
      look="danger"
      ask="Delete this message?"
      command="activemq:unschedule"
      words={["--", job.job]}
      done={() => "Deleted the message."}
    >
      <pre>{contentOf(job)}</pre>
      <p>
        {job.id} will not be delivered to {job.destination}. This cannot be undone.
      </p>
    </Action>
  );
}

const COLUMNS: readonly Column<Job>[] = [
  { title: "Destination", value: (job) => job.destination },
  { title: "Due", show: (job) => <When time={job.due} />, kind: "muted" },
  { title: "Repeats", value: repetition },
  { title: "Content", value: contentOf, kind: "wide mono" },
  { title: "Message id", value: (job) => job.id, kind: "muted" },
  { title: "", kind: "controls", show: (job) => <Delete {...job} /> },
];

export function Scheduled(): VNode {
  const [to, setTo] = useState("");
  const mayRead = useRefusal("activemq:browse") === undefined;
  const total = useCommand<{ scheduled: number }>(["activemq:info"]).data?.scheduled;
  const words = ["activemq:scheduled", `--limit=${MOST_LISTED}`, ...option("to", to), ...(mayRead ? ["--long"] : [])];
  const jobs = useReading<Job[]>(words, total);
  const shown = jobs.data?.length ?? 0;
  const extent = shown === MOST_LISTED ? `The soonest ${count(shown)}` : count(shown);
  const none = (
    <Empty icon="queues" title={to ? "None for such a destination" : "None at present"}>
      Messages that were sent with a delay wait here.
    </Empty>
  );
  return (
    <>
      <div class="toolbar">
        <form onSubmit={(event) => setTo(answersOf(event).to!.trim())}>
          <input type="search" name="to" aria-label="Destination" placeholder="Part of a destination’s name" />
          <button>Search</button>
        </form>
        {jobs.data && total !== undefined && (
          <span class="muted end">
            {extent} of {count(total)}
          </span>
        )}
      </div>
      <Loaded live={jobs} feature="activemq-broker">
        {(rows) => <Table rows={rows} rowKey={(row) => row.job} columns={COLUMNS} empty={none} />}
      </Loaded>
    </>
  );
}
