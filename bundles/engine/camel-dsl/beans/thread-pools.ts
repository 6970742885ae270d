// Of a pool of Java's threads only the size is kept: it limits how many messages a step works on at once.
import { Problem } from "caravanserai";
import { simpleName, type LibraryBean } from "caravanserai/camel-core";
import { noEffect } from "../node.ts";
import { convert } from "./declarations.ts";
import type { BeanDefinition, Binding } from "./model.ts";

const SIZES = ["corePoolSize", "maxPoolSize", "queueCapacity"];
const TUNING = `keepAliveSeconds allowCoreThreadTimeOut prestartAllCoreThreads threadNamePrefix threadGroupName
  threadPriority daemon waitForTasksToCompleteOnShutdown awaitTerminationSeconds`.split(/\s+/);

/** A pool with no limit leaves the step its own default. */
function sized(size: unknown): object {
  return size === undefined ? {} : { poolSize: size, maxPoolSize: size };
}

function ofExecutors({ factoryMethod, arguments: [size] }: LibraryBean): object {
  return sized(factoryMethod?.startsWith("newSingleThread") ? 1 : size);
}

/** Spring's pool grows past its core only when its queue is full, and by default that has no end. */
function ofSpring({ properties: { corePoolSize = 1, maxPoolSize, queueCapacity } }: LibraryBean): object {
  return sized(queueCapacity === undefined ? corePoolSize : maxPoolSize);
}

function checkSpring({ className = "", properties, at }: BeanDefinition): Problem {
  const name = simpleName(className);
  for (const [property, value] of properties) {
    if (SIZES.includes(property) && value.kind === "text") convert(value, "number");
    if (SIZES.includes(property) || TUNING.includes(property)) continue;
    return new Problem("CLASS_UNSUPPORTED", {
      at,
      message: `Nothing here stands for a ${name} with "${property}".`,
      hint: "Remove the property. A message waits for its turn, and is never rejected.",
    });
  }
  return noEffect(at, `Apart from its size, ${name}`, "there are no threads, and a bean cannot hand it tasks");
}

const SPRING_POOL: Binding = { kind: "library", create: ofSpring, check: checkSpring };

export const THREAD_POOLS: ReadonlyMap<string, Binding> = new Map<string, Binding>([
  ["java.util.concurrent.Executors", { kind: "library", create: ofExecutors }],
  ["org.springframework.scheduling.concurrent.ThreadPoolTaskExecutor", SPRING_POOL],
  ["org.springframework.scheduling.concurrent.ThreadPoolExecutorFactoryBean", SPRING_POOL],
]);
