// The broker's listings other than its queues.
import type { VNode } from "preact";
import { asText, bytes, plural } from "../format.ts";
import { option, type Words } from "../server.ts";
import { Action } from "./action.tsx";
import { When } from "./layout.tsx";
import { Send } from "./send.tsx";
import { columnsOf, type AnyRow, type Column } from "./table.tsx";

interface Listing {
  readonly name: string;
  readonly title: string;
  readonly words: Words;
  /** Said when it is empty. */
  readonly about: string;
  /** The fields to show, where not all. */
  readonly fields?: readonly string[];
  /** Keeps an open dialog with its row while rows come and go. */
  readonly keyOf: (row: AnyRow) => string | undefined;
  readonly control: (row: AnyRow) => VNode | undefined;
}

const COMES_BACK = "A route or client that still runs makes it again, empty, when it reconnects.";
const TITLES: Readonly<Record<string, string>> = { Bytes: "Size", Depth: "Messages", Enqueued: "In" };

export const LISTINGS: readonly Listing[] = [
  {
    name: "topics",
    title: "Topics",
    words: ["activemq:topics", "--long"],
    about: "A topic appears with its first message or subscriber.",
    fields: ["name", "depth", "bytes", "consumers", "enqueued", "scheduled", "created", "updated"],
    keyOf: ({ name }) => asText(name),
    control: ({ name }) =>
      asText(name).startsWith("temp-topic://") ? undefined : <Send to={`topic://${asText(name)}`} quiet />,
  },
  {
    name: "subscriptions",
    title: "Subscriptions",
    words: ["activemq:subscriptions"],
    about: "Each subscriber to a topic is listed here, with what waits for it.",
    keyOf: ({ clientId, name }) => (name ? asText([clientId, name]) : undefined),
    control: ({ clientId, name, durable, depth, consumers }) =>
      durable !== true ? undefined : (
        <Action
          label="Delete"
          look="danger"
          ask={`Delete the subscription ${asText(name)}${clientId ? ` of ${asText(clientId)}` : ""}?`}
          command="activemq:unsubscribe"
          words={[...option("client-id", asText(clientId)), "--", asText(name)]}
          done={() => `Deleted the subscription. ${consumers ? COMES_BACK : ""}`.trimEnd()}
        >
          <p>It has {plural(depth as number, "message")}. This cannot be undone.</p>
          {consumers !== 0 && (
            <p class="alert warn">It is in use: its client’s whole connection is closed. {COMES_BACK}</p>
          )}
        </Action>
      ),
  },
  {
    name: "connections",
    title: "Connections",
    words: ["activemq:connections"],
    about: "Clients that connect over the network are listed here.",
    keyOf: ({ remote }) => asText(remote),
    control: ({ remote, clientId, protocol }) => (
      <Action
        label="Disconnect"
        ask={`Disconnect ${clientId ? `${asText(clientId)} at ` : ""}${asText(remote)}?`}
        command="activemq:disconnect"
        words={["--", asText(remote)]}
        done={() => "Closed the connection."}
      >
        <p>
          {protocol === "SQS"
            ? "Messages that it has received stay hidden until their visibility timeout ends."
            : "Messages that it has not acknowledged are delivered again."}
        </p>
      </Action>
    ),
  },
];

function readable({ title, value, kind }: Column<AnyRow>): Column<AnyRow> {
  if (["Since", "Created", "Updated"].includes(title))
    return { title, value, kind: "muted", show: (row) => <When time={value!(row) as string} /> };
  return {
    title: TITLES[title] ?? title,
    value,
    kind,
    show: title === "Bytes" ? (row) => bytes(row.bytes as number) : undefined,
  };
}

export function listingColumns({ fields, control }: Listing, rows: readonly AnyRow[]): Column<AnyRow>[] {
  return [...columnsOf(rows, fields).map(readable), { title: "", kind: "controls", show: control }];
}
