import { mkdtempSync, readdirSync, readFileSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { product } from "../core/product.ts";

export function makeThrowawayHome(): string {
  return realpathSync(mkdtempSync(join(tmpdir(), "serai-")));
}

export function removeHome(home: string): void {
  rmSync(home, { recursive: true, force: true, maxRetries: 3 });
}

/** Routes and the broker, without the connector that would open a fixed port. */
export function portlessFeatures(): string[] {
  const folder = join(product.root, "features");
  const descriptors = readdirSync(folder).filter((name) => name.endsWith(".json"));
  const shipped = descriptors.flatMap(
    (name) => (JSON.parse(readFileSync(join(folder, name), "utf8")) as { feature: { name: string }[] }).feature,
  );
  return ["camel-core", "activemq-broker"].filter((wanted) => shipped.some(({ name }) => name === wanted));
}
