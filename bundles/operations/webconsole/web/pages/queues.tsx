import type { VNode } from "preact";
import { go, href } from "../address.ts";
import type { Queue } from "../data.ts";
import { bytes, count, moment, plural } from "../format.ts";
import { useCommand } from "../live.ts";
import { Action, Field } from "../parts/action.tsx";
import { Card, Empty, Figures, Loaded, Page, State, Tabs, When } from "../parts/layout.tsx";
import { LISTINGS, listingColumns } from "../parts/listings.tsx";
import { Messages } from "../parts/messages.tsx";
import { Scheduled } from "../parts/scheduled.tsx";
import { Send } from "../parts/send.tsx";
import { columnsOf, Table, type AnyRow, type Column } from "../parts/table.tsx";

export const NO_QUEUES = (
  <Empty icon="queues" title="No queues yet">
    A queue appears with its first message or consumer.
  </Empty>
);

export const QUEUE_COLUMNS: readonly Column<Queue>[] = [
  {
    title: "Queue",
    value: (row) => row.name,
    show: ({ name, state }) =>
      name.startsWith("temp-queue://") ? (
        <span class="muted">{name}</span>
      ) : (
        <>
          <a href={href("queues", "queue", name)}>{name}</a> {state === "paused" && <State is={state} />}
        </>
      ),
    kind: "wide",
  },
  { title: "Messages", value: (row) => row.depth, kind: "number" },
  { title: "Size", value: (row) => row.bytes, show: (row) => bytes(row.bytes), kind: "number" },
  { title: "Consumers", value: (row) => row.consumers, kind: "number" },
  { title: "In", value: (row) => row.enqueued, kind: "number" },
  { title: "Out", value: (row) => row.dequeued, kind: "number" },
  { title: "Dead", value: (row) => row.dead, kind: "alarm" },
  { title: "Created", value: (row) => row.created, show: (row) => <When time={row.created} />, kind: "muted" },
  { title: "Updated", value: (row) => row.updated, show: (row) => <When time={row.updated} />, kind: "muted" },
];

const ONCE = { every: Infinity };

const TABS = [
  ["Queues", href("queues")],
  ...LISTINGS.map((one) => [one.title, href("queues", one.name)] as const),
  ["Scheduled", href("queues", "scheduled")],
] as const;

function QueueList({ tab }: { tab: string | undefined }): VNode {
  const listing = LISTINGS.find(({ name }) => name === tab);
  const { name, title = "Queues", about, words = ["activemq:queues", "--long"] } = listing ?? {};
  // The Scheduled tab has its own list. It asks once here, to learn whether there is a broker to send to.
  const isScheduled = tab === "scheduled";
  const listed = useCommand<Queue[] & AnyRow[]>(isScheduled ? ["activemq:info"] : words, isScheduled ? ONCE : {});
  const actions = listed.problem?.code !== "COMMAND_UNKNOWN" && (
    <>
      <Action<string | undefined>
        label="Create"
        ask="Create a queue"
        command="activemq:create"
        words={(answers) => ["--", answers.name!.trim()]}
        done={(remark) => remark ?? "Created the queue."}
      >
        <Field label="Name">
          <input name="name" required />
        </Field>
      </Action>
      <Send />
    </>
  );
  return (
    <Page
      title="Queues and topics"
      about={`${name === "topics" ? "In and the times" : "In, out and dead"} count from the broker’s start. Sizes are estimates.`}
      actions={actions}
    >
      <Card>
        <Tabs current={isScheduled ? "Scheduled" : title} tabs={TABS} />
        {isScheduled ? (
          <Scheduled />
        ) : (
          <Loaded key={title} live={listed} feature={name === "connections" ? "broker-connectors" : "activemq-broker"}>
            {(rows) =>
              listing ? (
                <Table<AnyRow>
                  noun={name}
                  rows={rows}
                  rowKey={listing.keyOf}
                  columns={listingColumns(listing, rows)}
                  empty={
                    <Empty icon="queues" title="None at present">
                      {about}
                    </Empty>
                  }
                />
              ) : (
                <Table<Queue>
                  noun="queues"
                  rows={rows}
                  rowKey={(row) => row.name}
                  columns={QUEUE_COLUMNS}
                  empty={NO_QUEUES}
                />
              )
            }
          </Loaded>
        )}
      </Card>
    </Page>
  );
}

function QueuePage({ name, selector }: { name: string; selector: string }): VNode {
  const listed = useCommand<Queue[]>(["activemq:queues", "--long", "--", name]);
  const consumers = useCommand<AnyRow[]>(["activemq:consumers", "--", name]);
  const queue = listed.data?.find((one) => one.name === name);
  const [verb, past] = queue?.state === "paused" ? ["Resume", "Resumed"] : ["Pause", "Paused"];
  const deleted = (): string => {
    go("queues");
    return `Deleted ${name}.`;
  };
  const actions = queue && (
    <>
      <Action
        label="Delete queue"
        look="danger"
        ask={`Delete ${name}?`}
        command="activemq:delete"
        words={["--force", "--", name]}
        done={deleted}
      >
        <p>
          It has {plural(queue.depth + queue.scheduled, "message")} and {plural(queue.consumers, "consumer")}. This
          cannot be undone.
        </p>
      </Action>
      <Action<string | undefined>
        label={verb}
        command={`activemq:${verb.toLowerCase()}`}
        words={["--", name]}
        done={(remark) => `${past} ${name}. ${remark ?? ""}`.trimEnd()}
      />
      <Send to={name} />
    </>
  );
  const about =
    queue && `Created ${moment(queue.created)}${queue.updated ? ` · updated ${moment(queue.updated)}` : ""}`;
  const noConsumers = <Empty title="No consumers">Messages stay here until one comes.</Empty>;
  return (
    <Page title={name} parent={["Queues", href("queues")]} state={queue?.state} about={about} actions={actions}>
      <Loaded live={listed} feature="activemq-broker">
        {() =>
          !queue ? (
            <Card>
              <Empty icon="queues" title="There is no such queue" />
            </Card>
          ) : (
            <>
              <Figures
                of={[
                  ["Messages", count(queue.depth)],
                  ["Size, about", bytes(queue.bytes)],
                  ["In flight", count(queue.inFlight)],
                  ["Scheduled", count(queue.scheduled)],
                  ["In", count(queue.enqueued)],
                  ["Out", count(queue.dequeued)],
                  ["Expired", count(queue.expired)],
                  ["Dead", count(queue.dead), queue.dead > 0],
                ]}
              />
              <Card title="Messages">
                <Messages key={selector} queue={queue} selector={selector} />
              </Card>
              <Card title="Consumers">
                <Loaded live={consumers}>
                  {(rows) => <Table rows={rows} columns={columnsOf(rows)} empty={noConsumers} />}
                </Loaded>
              </Card>
            </>
          )
        }
      </Loaded>
    </Page>
  );
}

export function Queues({ path: [tab, name, selector = ""] }: { path: string[] }): VNode {
  return tab === "queue" && name ? <QueuePage key={name} name={name} selector={selector} /> : <QueueList tab={tab} />;
}
