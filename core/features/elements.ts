// The elements of a features descriptor. Its reader and its JSON Schema both go by this.
import { choice, flag, integer, text, type Options } from "../api/index.ts";

export interface Element<O extends Options = Options> {
  readonly summary: string;
  readonly options: O;
  /** By tag, the name of each child's description. */
  readonly children?: Readonly<Record<string, string>>;
  /** What its text means, if it has one. */
  readonly text?: string;
}

const NO_EFFECT = "Steers the JVM's resolver, and has no effect here.";
const startLevel = integer({ doc: "Bundles with lower levels start first.", min: 1, aliases: ["start-level"] });
const override = flag({ doc: "Replaces a file that exists." });
const CONTENT = { feature: "reference", bundle: "bundle", config: "config", configfile: "configfile" };

export const ELEMENTS = {
  features: {
    summary: "A set of features.",
    options: { name: text({ doc: "The repository's name; the file's by default." }) },
    children: { repository: "repository", feature: "feature" },
  },
  repository: { summary: "Another descriptor, added with this one.", options: {}, text: "Its location." },
  feature: {
    summary: "Bundles, configuration and other features, installed whole or not at all.",
    options: {
      name: text({ doc: "The name to install it by.", required: true }),
      version: text({ doc: "0.0.0 by default." }),
      description: text({ doc: "One line, for listings." }),
      install: choice(["auto", "manual"], { doc: "Whether a descriptor in deploy/ installs it.", default: "auto" }),
      startLevel,
      hidden: flag({ doc: "Leaves it out of listings." }),
      resolver: text({ doc: NO_EFFECT }),
    },
    children: {
      ...CONTENT,
      conditional: "conditional",
      capability: "capability",
      details: "details",
      requirement: "ignored",
      library: "ignored",
      scoping: "ignored",
    },
  },
  reference: {
    summary: "Another feature.",
    options: {
      name: text({ doc: "Its name." }),
      version: text({ doc: "A plain version means exactly that one; a range takes the highest." }),
      prerequisite: flag({ doc: NO_EFFECT }),
      dependency: flag({ doc: NO_EFFECT }),
    },
    text: "Its name, or name/version.",
  },
  bundle: {
    summary: "A bundle to install.",
    options: {
      startLevel,
      start: flag({ doc: "Starts it.", default: true }),
      dependency: flag({ doc: "Leaves it out if a compatible version is installed." }),
    },
    text: "Its location, such as a path or npm:NAME@RANGE.",
  },
  config: {
    summary: "Configuration to write to etc/NAME.cfg.",
    options: {
      name: text({ doc: "The file's name, without .cfg.", required: true }),
      append: flag({ doc: "Adds the keys that an existing file lacks." }),
      override,
      external: flag({ doc: "Its text is the location of the file to copy." }),
    },
    text: "Lines of key = value.",
  },
  configfile: {
    summary: "A file to copy into the home.",
    options: { finalname: text({ doc: "Its path within the home.", required: true }), override },
    text: "Its location.",
  },
  conditional: {
    summary: "Applies while each condition names an installed feature.",
    options: {},
    children: { ...CONTENT, condition: "reference" },
  },
  capability: {
    summary: "Installs the feature for a bundle that needs this.",
    options: {},
    text: "Such as scheme:ftp.",
  },
  details: { summary: "A longer description.", options: {}, text: "The text." },
} as const satisfies Record<string, Element>;
