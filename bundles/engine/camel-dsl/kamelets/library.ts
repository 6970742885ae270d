// Finds a kamelet: among the bundle's route templates, else in a local file. Nothing is fetched from a catalogue.
import { serviceKey, Unmet, type BundleSource, type Place, type PrepareContext, type ServiceKey } from "caravanserai";
import type { Definition, Syntax } from "../documents.ts";
import { invalid, type Node } from "../node.ts";
import type { Reading } from "../read/steps.ts";
import { findResources, missingResource, type Resource } from "../resources.ts";
import type { KameletAddress } from "./address.ts";

/** Offered by the reader of YAML, so that an XML file can use a kamelet too. */
export const KameletSyntax: ServiceKey<{ load(): Promise<Syntax> }> = serviceKey("camel.KameletSyntax");

function templatesIn(node: Node): Node[] {
  return node.name === "routeTemplate" ? [node] : node.children.flatMap(templatesIn);
}

export class KameletLibrary {
  readonly templates: Node[];
  readonly #source: BundleSource;
  readonly #ctx: PrepareContext;
  readonly #reading: Reading;

  constructor(definitions: readonly Definition[], source: BundleSource, ctx: PrepareContext, reading: Reading) {
    this.templates = definitions.flatMap(({ node }) => templatesIn(node));
    this.#source = source;
    this.#ctx = ctx;
    this.#reading = reading;
  }

  /** As a `routeTemplate`. `from` is the file that names it. */
  async find({ name, location }: KameletAddress, from: Resource, at: Place): Promise<Node> {
    const isWanted = ({ attributes }: Node): boolean => attributes.id === name;
    const known = location === undefined && this.templates.find(isWanted);
    if (known) return known;
    const places = location === undefined ? [`${name}.kamelet.yaml`, `kamelets/${name}.kamelet.yaml`] : [location];
    const [file] = places.flatMap((place) => findResources(place, from, this.#source, this.#ctx));
    if (!file) throw location === undefined ? missingKamelet(name, at) : missingResource(location, at);
    await this.#ctx.provide(["extension:.yaml"]);
    const syntax = await this.#ctx.services.get(KameletSyntax)!.load();
    const template = templatesIn(syntax.parse(file.text(), file.file, this.#reading)).find(isWanted);
    if (!template)
      throw invalid(at, `${file.file} holds no kamelet "${name}".`, "A kamelet is known by its metadata.name.");
    return template;
  }
}

function missingKamelet(name: string, at: Place): Unmet {
  return new Unmet("REFERENCE_MISSING", {
    at,
    message: `There is no kamelet "${name}".`,
    hint: `Put ${name}.kamelet.yaml beside this file, or in a folder kamelets/ of the bundle or the home. None is built in.`,
  });
}
