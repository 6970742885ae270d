import type { Options, Values } from "./options.ts";
import type { Place } from "./problem.ts";
import type { Scope } from "./scope.ts";
import type { Services } from "./services.ts";

/** Describes `etc/PID.cfg`, or for a factory each `etc/PID-NAME.cfg`. */
export interface ConfigDescription<O extends Options = Options> {
  readonly pid: string;
  readonly summary: string;
  readonly options: O;
  /** Allows keys beyond `options`; they arrive as text. */
  readonly open?: boolean;
  /** Refuses a key that stands twice, where the last would otherwise win. */
  readonly distinctKeys?: boolean;
  /** Says that it is meant for `Config.factory`, so that `serai check` finds its files. */
  readonly factory?: boolean;
  /** Throws for what the options alone cannot refuse. It runs under `serai check` too. */
  check?(values: Values<O>, at: (key: string) => Place): unknown;
  /** What a command writes in place of a value that it is given, such as the hash of a password. */
  store?(key: string, value: string): string | Promise<string>;
  /** What the console warns of before the file is edited or deleted. */
  readonly cautions?: { readonly edit?: string; readonly deletion?: string };
}

export function configuration<const O extends Options>(description: ConfigDescription<O>): ConfigDescription<O> {
  return description;
}

export type RawConfig = Readonly<Record<string, string>>;

export interface ConfigReader {
  /**
   * The values now, with placeholders filled. A later edit prepares and restarts the bundle, and is refused if that
   * fails. While a required key is missing the bundle waits.
   */
  get<O extends Options>(description: ConfigDescription<O>): Values<O>;
  /** The same, untyped; empty when there is no such file. */
  get(pid: string): RawConfig;
  /**
   * Fills `${env:X:-default}`, `${secret:NAME}` and `${serai.home}`, and other names from `variables`. An unknown one
   * throws.
   */
  expand(template: string, variables?: RawConfig): string;
  /** Masks a secret from elsewhere, such as a decrypted value, as it masks those of the configuration. */
  hide(secret: string): void;
}

export interface Config extends ConfigReader {
  /**
   * Calls `apply` now and after each edit, with no restart. If it throws, the edit is refused and the old values are
   * applied again.
   */
  watch<O extends Options>(description: ConfigDescription<O>, apply: (values: Values<O>) => unknown): Promise<void>;
  watch(pid: string, apply: (values: RawConfig) => unknown): Promise<void>;
  /**
   * Calls `create` for each `etc/PID-NAME.cfg`. An edit drains the bundles that need the services registered in the
   * instance's scope, closes that scope and creates the instance anew.
   */
  factory<O extends Options>(
    description: ConfigDescription<O>,
    create: (instance: FactoryInstance<O>) => unknown,
  ): Promise<void>;
}

export interface FactoryInstance<O extends Options> {
  readonly name: string;
  readonly values: Values<O>;
  readonly scope: Scope;
  /** Registrations made here end with the instance. */
  readonly services: Services;
}
