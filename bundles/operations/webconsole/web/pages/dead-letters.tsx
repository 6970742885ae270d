import type { VNode } from "preact";
import { href } from "../address.ts";
import type { ParkedFile, ParkedGroup, Queue, RouteRow } from "../data.ts";
import { moment, plural } from "../format.ts";
import { useCommand } from "../live.ts";
import { Action } from "../parts/action.tsx";
import { Failures } from "../parts/failures.tsx";
import { Alert, Card, Empty, Loaded, Page } from "../parts/layout.tsx";
import { Messages } from "../parts/messages.tsx";
import { Table, type Column } from "../parts/table.tsx";

const FILE_COLUMNS: readonly Column<ParkedFile>[] = [
  { title: "Parked", show: (file) => moment(file.parkedAt), kind: "muted" },
  { title: "File", value: (file) => file.name },
  { title: "Route", value: (file) => file.route },
  { title: "Cause", value: (file) => file.reason, kind: "prose" },
  { title: "Tries", value: (file) => file.attempts, kind: "number" },
  {
    title: "",
    kind: "controls",
    show: (file) => (
      <Action
        label="Replay"
        command="file:replay"
        words={["--", file.id]}
        done={() => `${file.name} will be read again.`}
      />
    ),
  },
];

function replayed([group]: { error?: string }[]): string {
  if (group?.error) throw new Error(`It failed again: ${group.error}`);
  return "Replayed the aggregation.";
}

const GROUP_COLUMNS: readonly Column<ParkedGroup>[] = [
  { title: "Key", value: (group) => group.key },
  { title: "Route", value: (group) => group.route },
  { title: "Cause", value: (group) => group.error, kind: "prose" },
  { title: "Messages", value: (group) => group.size, kind: "number" },
  { title: "Tries", value: (group) => group.tries, kind: "number" },
  {
    title: "",
    kind: "controls",
    show: ({ id }) => <Action label="Replay" command="camel:group-replay" words={["--", id]} done={replayed} />,
  },
];

export function DeadLetters(): VNode {
  const queues = useCommand<Queue[]>(["activemq:queues", "--long"]);
  const { data: parked = [], problem } = useCommand<ParkedFile[]>(["file:parked"], { every: 5000 });
  const groups = useCommand<ParkedGroup[]>(["camel:group-list", "--parked"], { every: 5000 }).data ?? [];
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
        <Card title="Parked files">
          <Table rows={parked} rowKey={(file) => file.id} columns={FILE_COLUMNS} empty="" />
        </Card>
      )}
      {problem && !["COMMAND_UNKNOWN", "UNREACHABLE"].includes(problem.code) && (
        <Card title="Parked files">
          <Alert problem={problem} />
        </Card>
      )}
      {groups.length > 0 && (
        <Card title="Parked aggregations">
          <Table rows={groups} rowKey={(group) => group.id} columns={GROUP_COLUMNS} empty="" />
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
