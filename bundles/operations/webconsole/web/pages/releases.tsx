import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { count, moment } from "../format.ts";
import { useCommand } from "../live.ts";
import { Action } from "../parts/action.tsx";
import { Card, Empty, Loaded, Page, State } from "../parts/layout.tsx";

/** The container keeps no more. */
const KEPT = 200;
const AT_A_TIME = 25;
const MOST_ITEMS = 12;

interface Item {
  name: string;
  action: string;
  outcome: string;
  reason?: string;
}

interface Change {
  id: number;
  time: number;
  author: string;
  outcome: string;
  items: Item[];
  undoable: boolean;
}

function Items({ items }: { items: readonly Item[] }): VNode {
  const troubleFirst = items.toSorted(
    (one, other) => Number(one.outcome === "applied") - Number(other.outcome === "applied"),
  );
  return (
    <>
      {troubleFirst.slice(0, MOST_ITEMS).map(({ action, name, outcome, reason }) => (
        <p>
          <span class="muted">{action}</span> {name}
          {outcome !== "applied" && <span class="bad"> {[outcome, reason].filter(Boolean).join(": ")}</span>}
        </p>
      ))}
      {items.length > MOST_ITEMS && (
        <p class="muted">and {count(items.length - MOST_ITEMS)} more, which deploy:history lists</p>
      )}
    </>
  );
}

function RollBack({ change: { id, items } }: { change: Change }): VNode {
  const removesConsole = items.some(
    ({ action, name }) => action === "install" && name.startsWith("feature webconsole/"),
  );
  return (
    <div class="actions">
      <Action
        label="Roll back"
        command="deploy:rollback"
        words={[String(id)]}
        ask={`Roll back change ${id}?`}
        look="danger"
        done={() => `Change ${id} is rolled back.`}
      >
        <p>This is undone, whole or not at all:</p>
        <div>
          <Items items={items.filter(({ outcome }) => outcome === "applied" || outcome === "not running")} />
        </div>
        {removesConsole && (
          <p class="warn">This removes the console that you are using. Only serai client can bring it back.</p>
        )}
        <p class="muted">
          Configuration files are written back. Files in deploy/ stay as they are, and are not in force until they
          change.
        </p>
      </Action>
    </div>
  );
}

export function Releases(): VNode {
  const [shown, setShown] = useState(AT_A_TIME);
  const history = useCommand<Change[]>(["deploy:history", `--entries=${KEPT}`]);
  const listOf = (changes: readonly Change[]): VNode => (
    <>
      <ol class="concerns">
        {changes
          .toReversed()
          .slice(0, shown)
          .map((change) => (
            <li key={change.id}>
              <State is={change.outcome} />
              <div>
                <strong>Change {change.id}</strong>
                <p class="muted">{moment(change.time)}</p>
                <p class="muted">by {change.author}</p>
              </div>
              <div>
                <Items items={change.items} />
                {change.undoable && <RollBack change={change} />}
              </div>
            </li>
          ))}
      </ol>
      {changes.length > shown && (
        <div class="toolbar foot">
          <button type="button" onClick={() => setShown(shown + AT_A_TIME)}>
            Show more ({count(changes.length - shown)} left)
          </button>
        </div>
      )}
    </>
  );
  return (
    <Page
      title="Releases"
      about={`The last ${KEPT} changes to bundles, configuration and features. They are rolled back newest first.`}
    >
      <Card>
        <Loaded live={history}>
          {(changes) =>
            changes.length === 0 ? <Empty icon="releases" title="Nothing has been changed yet" /> : listOf(changes)
          }
        </Loaded>
      </Card>
    </Page>
  );
}
