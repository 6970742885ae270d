import type { VNode } from "preact";
import { href } from "../address.ts";
import type { Parked, Queue, RouteRow } from "../data.ts";
import { moment, plural } from "../format.ts";
import { useCommand } from "../live.ts";
import { Action } from "../parts/action.tsx";
import { Failures } from "../parts/failures.tsx";
import { Alert, Card, Empty, Loaded, Page } from "../parts/layout.tsx";
import { Messages } from "../parts/messages.tsx";
import { Table, type Column } from "../parts/table.tsx";

/** Dead letters are shown by their queues. */
export const PARKED_LIST = ["parked:list", "--except=message"];

function Controls({ id, name }: Parked): VNode {
  return (
    <>
      <Action label="Replay" command="parked:replay" words={["--", id]} done={() => `${name} is tried again.`} />
      <Action
        label="Discard"
        look="danger"
        command="parked:discard"
        words={["--", id]}
        ask={`Discard ${name}?`}
        done={() => `Discarded ${name}.`}
      >
        <p>It is dropped for good.</p>
      </Action>
    </>
  );
}

const PARKED_COLUMNS: readonly Column<Parked>[] = [
  { title: "Parked", show: (item) => moment(item.parkedAt), kind: "muted" },
  { title: "Kind", value: (item) => item.id.split(":", 1)[0] },
  { title: "Name", value: (item) => item.name },
  { title: "From", value: (item) => item.route ?? item.origin },
  { title: "Cause", value: (item) => item.cause, kind: "prose" },
  { title: "Tries", value: (item) => item.tries, kind: "number" },
  { title: "", kind: "controls", show: (item) => <Controls {...item} /> },
];

export function DeadLetters(): VNode {
  const queues = useCommand<Queue[]>(["activemq:queues", "--long"]);
  const { data: parked = [], problem } = useCommand<Parked[]>(PARKED_LIST, { every: 5000 });
  const routes = useCommand<RouteRow[]>(["camel:route-list"], { every: 5000 }).data;
  const filled = queues.data?.filter(({ takesDeadLetters, depth }) => takesDeadLetters && depth > 0) ?? [];
  return (
    <Page title="Dead letters" about="What could not be delivered, with its cause. Mend the cause, then retry.">
      {filled.map((queue) => (
        <Card
          key={queue.name}
          title={queue.name}
          actions={<a href={href("queues", "queue", queue.name)}>{plural(queue.depth, "message")}</a>}
        >
          <Messages queue={queue} />
        </Card>
      ))}
      {filled.length === 0 && (
        <Card>
          <Loaded live={queues} feature="activemq-broker">
            {() => (
              <Empty icon="good" title="No dead letters">
                A message comes here once its redeliveries are used up.
              </Empty>
            )}
          </Loaded>
        </Card>
      )}
      {parked.length > 0 && (
        <Card title="Parked work">
          <Table rows={parked} rowKey={(item) => item.id} columns={PARKED_COLUMNS} empty="" />
        </Card>
      )}
      {problem && !["COMMAND_UNKNOWN", "UNREACHABLE"].includes(problem.code) && (
        <Card title="Parked work">
          <Alert problem={problem} />
        </Card>
      )}
      {routes && (
        <Card title="Latest failures in routes">
          <Failures count={routes.reduce((sum, { failed }) => sum + failed, 0)} />
        </Card>
      )}
    </Page>
  );
}
