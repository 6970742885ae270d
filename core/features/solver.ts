import { Unmet } from "../api/index.ts";
import { didYouMean } from "../internal/index.ts";
import { highest, satisfies } from "../bundles/versions.ts";
import type { Feature, FeatureContent, FeatureReference, Repository } from "./descriptor.ts";

export interface Offer extends Feature {
  readonly repository: Repository;
}

export interface Selected {
  readonly feature: Offer;
  /** Its own, and that of each conditional whose conditions hold. */
  readonly contents: FeatureContent[];
  /** Who wanted it, nearest first. */
  readonly reasons: readonly string[];
}

export const titleOf = ({ name, version }: Feature): string => `${name}/${version}`;

export function offersOf(repositories: readonly Repository[]): Offer[] {
  return repositories.flatMap((repository) => repository.features.map((feature) => ({ ...feature, repository })));
}

/** It stands for any version of a feature of Karaf's, unless another descriptor has one of that name. */
function isKarafName({ repository }: Offer): boolean {
  return repository.location === "serai:features/karaf.json";
}

export function pick(
  offers: readonly Offer[],
  { name, range, at }: FeatureReference,
  reasons: readonly string[] = [],
): Offer {
  const named = offers.filter((offer) => offer.name === name);
  if (named.length === 1 && isKarafName(named[0]!)) return named[0]!;
  const versions = named.filter((offer) => !isKarafName(offer));
  // A descriptor from ServiceMix asks for camel-core 2.x, and the shipped feature stands in for any version.
  const chosen = highest(versions, range) ?? (at && versions.find(({ repository }) => repository.origin === "shipped"));
  if (chosen) return chosen;
  throw new Unmet("FEATURE_UNKNOWN", {
    at,
    message:
      versions.length > 0
        ? `No version of the feature ${name} matches ${range}; there is only ${versions.map(({ version }) => version).join(", ")}.`
        : `There is no feature ${name}.`,
    chain: reasons,
    hint:
      didYouMean(
        name,
        offers.map((offer) => offer.name).filter((other) => other !== name),
      ) ?? "features:list shows what there is, and features:addUrl adds a descriptor.",
  });
}

/** All that the requests bring with them, each feature after those it needs. */
export function solve(offers: readonly Offer[], requests: readonly FeatureReference[]): Selected[] {
  const entered = new Set<Offer>();
  const selected: Selected[] = [];
  const present = ({ name, range }: FeatureReference): boolean =>
    [...entered].some((offer) => offer.name === name && satisfies(offer.version, range));
  const requested = requests.map((request) => pick(offers, request));
  const selectNested = (content: FeatureContent, owner: Offer, reasons: readonly string[]): void => {
    for (const reference of content.features) {
      const why = [`the feature ${reference.name} is needed by the feature ${titleOf(owner)}`, ...reasons];
      const inUse = highest(
        [...entered, ...requested].filter(({ name }) => name === reference.name),
        reference.range,
      );
      select(inUse ?? pick(offers, reference, why), why);
    }
  };
  const select = (feature: Offer, reasons: readonly string[]): void => {
    if (entered.has(feature)) return;
    entered.add(feature);
    selectNested(feature, feature, reasons);
    selected.push({ feature, contents: [feature], reasons });
  };
  for (const feature of requested) select(feature, []);
  for (let grown = true; grown;) {
    grown = false;
    for (const { feature, contents, reasons } of selected) {
      for (const conditional of feature.conditionals.filter(
        (candidate) => !contents.includes(candidate) && candidate.conditions.every(present),
      )) {
        contents.push(conditional);
        selectNested(conditional, feature, reasons);
        grown = true;
      }
    }
  }
  return selected;
}
