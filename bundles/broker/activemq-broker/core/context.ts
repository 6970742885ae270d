import { budget, flowClock, type BudgetAccount } from "caravanserai/internal";
import type { Store } from "caravanserai/journal";
import { Alarms } from "./alarms.ts";
import { Dispatcher } from "./dispatcher.ts";
import { Reporter, type Surroundings } from "./reporter.ts";
import type { BrokerSettings } from "./settings.ts";
import { Storage } from "./storage.ts";

/** What the broker's parts stand on. It knows none of them, and each picks what it uses. */
export interface Context {
  settings: BrokerSettings;
  readonly storage: Storage;
  readonly dispatcher: Dispatcher;
  readonly reporter: Reporter;
  /** By the time of day: expiry and schedules. */
  readonly deadlines: Alarms;
  /** By monotonic time: redeliveries and retries. */
  readonly delays: Alarms;
  /** Clients' sends that wait at a limit. */
  readonly waitingSends: BudgetAccount;
  newId(): string;
}

export function createContext(store: Store, settings: BrokerSettings, surroundings: Surroundings): Context {
  const reporter = new Reporter(surroundings);
  const idPrefix = `ID:serai-${Math.random().toString(36).slice(2, 10)}-${flowClock.now()}-1`;
  let ids = 0;
  return {
    settings,
    storage: new Storage(store),
    dispatcher: new Dispatcher(reporter.fault),
    reporter,
    deadlines: new Alarms(() => flowClock.now(), reporter.fault),
    delays: new Alarms(() => flowClock.monotonic(), reporter.fault),
    waitingSends: budget.account("broker"),
    newId: () => `${idPrefix}:${++ids}`,
  };
}
