import type { Container } from "../core/api/index.ts";
import type { ContainerOptions } from "../core/kernel-api.ts";

export * from "../core/api/index.ts";
export type { ContainerOptions };

/** Embeds a container in a program, and resolves when it is ready. `serai client` reaches it like any other. */
export async function createContainer(options: ContainerOptions = {}): Promise<Container> {
  const { openContainer } = await import("./container.ts");
  const container = await openContainer(options);
  await container.boot();
  return container.kernel;
}
