// Aries' <tx:transaction> in a bean: its methods run as the steps of a `transacted` block do.
import type { Scope } from "caravanserai";
import {
  currentExchange,
  inNewTransaction,
  inTransaction,
  javaError,
  methodNames,
  outsideTransaction,
  type RouteExchange,
} from "caravanserai/camel-core";
import { didYouMean, escapeRegExp } from "caravanserai/internal";
import { allowAttributes, invalid, type Node, type Report } from "../node.ts";

const KINDS = ["Required", "RequiresNew", "Mandatory", "Supports", "NotSupported", "Never"] as const;
type Kind = (typeof KINDS)[number];
type Method = (...values: unknown[]) => unknown;

export interface MethodTransaction {
  /** A method's name, in which `*` stands for anything. */
  readonly pattern: string;
  readonly kind: Kind;
}

function wildcards({ pattern }: MethodTransaction): number {
  return pattern.split("*").length;
}

/** With the closest pattern first: the one with the fewest wildcards, and then the longest. */
export function readTransactions(nodes: readonly Node[], report: Report): MethodTransaction[] {
  const all = nodes.flatMap((node) => {
    allowAttributes(node, ["method", "value"], report);
    const { method = "*", value = "Required" } = node.attributes;
    const kind = KINDS.find((known) => known === value);
    if (!kind) report(invalid(node.at, `"${value}" is no kind of transaction.`, didYouMean(value, KINDS)));
    return kind ? (method.match(/[^\s,]+/g) ?? []).map((pattern) => ({ pattern, kind })) : [];
  });
  return all.sort((left, right) => wildcards(left) - wildcards(right) || right.pattern.length - left.pattern.length);
}

async function callIn(kind: Kind, x: RouteExchange | undefined, name: string, call: () => unknown): Promise<unknown> {
  const isWithin = x?.transaction !== undefined;
  const needsOne = kind === "Required" || kind === "RequiresNew";
  if (kind === "Never" && isWithin) throw javaError("IllegalStateException", `${name} may not run in a transaction.`);
  if ((kind === "Mandatory" && !isWithin) || (needsOne && !x))
    throw javaError("TransactionRequiredException", `${name} needs a transaction, which only a route can give it.`);
  const isSuspending = kind === "NotSupported" || kind === "RequiresNew";
  if (!x || !(isWithin ? isSuspending : needsOne)) return call();
  // A block learns of a failure from its exchange, and the method's caller from a rejection.
  const earlier = x.exception;
  let result: Promise<unknown> | undefined;
  const work = async (): Promise<void> => {
    x.exception = undefined;
    result = Promise.resolve().then(call);
    await result.catch((error: unknown) => {
      x.exception = error;
    });
  };
  const enclose = { Required: inTransaction, RequiresNew: inNewTransaction, NotSupported: outsideTransaction };
  try {
    await enclose[kind as keyof typeof enclose](x, work);
  } finally {
    x.exception = earlier;
  }
  return result;
}

/**
 * Gives a stand-in for the bean, on which the methods that a pattern names return promises. As behind Java's proxy,
 * the bean's calls of its own methods go straight to them.
 */
export function withTransactions(bean: object, transactions: readonly MethodTransaction[], scope: Scope): object {
  const exchange = currentExchange.follow(scope);
  const methods = new Map<string | symbol, Method>();
  for (const name of methodNames(bean)) {
    const matches = ({ pattern }: MethodTransaction): boolean =>
      new RegExp(`^${pattern.split("*").map(escapeRegExp).join(".*")}$`).test(name);
    const kind = transactions.find(matches)?.kind ?? "Supports";
    const method = (bean as Record<string, Method>)[name]!;
    const apply = (_method: Method, _self: unknown, values: unknown[]): unknown => {
      const call = (): unknown => method.apply(bean, values);
      return kind === "Supports" ? call() : callIn(kind, exchange() as RouteExchange | undefined, name, call);
    };
    methods.set(name, new Proxy(method, { apply }));
  }
  return new Proxy(bean, { get: (target, name) => methods.get(name) ?? (Reflect.get(target, name) as unknown) });
}
