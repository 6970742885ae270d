import { Problem, type FeatureAdmin, type FeatureInfo } from "../api/index.ts";
import { isKar } from "../bundles/artifact.ts";
import { displayLocation, normalLocation } from "../bundles/locations.ts";
import { satisfies } from "../bundles/versions.ts";
import type { FeatureRequest, Wish } from "../home/state.ts";
import { splitList } from "../internal/index.ts";
import { withKarafSettings } from "../karaf/merging.ts";
import { featuresConfig } from "../settings.ts";
import { parseReference, type Repository } from "./descriptor.ts";
import { sameRequest, type Features } from "./features.ts";
import { holds } from "./planner.ts";
import { fetchRepositories, locationIn, mergeRepositories, shippedRepositories } from "./repositories.ts";
import { pick, titleOf, type Offer, type Selected } from "./solver.ts";

/** Drops a repository, and the requests that only it could meet. */
export function withoutRepository(features: Features, now: Wish, location: string): Wish {
  const repositories = mergeRepositories(now.repositories, [], [location]);
  const offers = features.offers(repositories);
  const offered = ({ name, range }: FeatureRequest): boolean =>
    offers.some((offer) => offer.name === name && satisfies(offer.version, range));
  return { repositories, requests: now.requests.filter((request) => request.origin !== location && offered(request)) };
}

export function featureAdmin(features: Features): FeatureAdmin {
  const { runtime } = features;
  const mask = (text: string): string => runtime.logs.masker.mask(text);
  const meets = (request: FeatureRequest, { name, version }: Offer): boolean =>
    request.name === name && satisfies(version, request.range);

  const findRepository = (word: string): Repository => {
    const spellings = ({ name, location }: Repository): string[] => [
      name,
      location,
      mask(location),
      displayLocation(location),
    ];
    const all = runtime.bundles.record.repositories;
    const found =
      all.find((repository) => spellings(repository).includes(word)) ??
      all.find(({ location }) => location === normalLocation(runtime.home, word));
    if (found) return found;
    throw new Problem("FEATURE_UNKNOWN", {
      message: `No repository ${mask(word)} has been added.`,
      hint: "features:listUrl shows them; the shipped ones always stay.",
    });
  };

  const usersOf = ({ name, capabilities }: Offer, selected: readonly Selected[]): string[] => [
    ...selected
      .filter(({ contents }) => contents.some((content) => content.features.some((nested) => nested.name === name)))
      .map(({ feature }) => feature.name),
    ...runtime.bundles
      .installations()
      .filter(
        ({ record, features: implied }) => !record.shipped && (implied.has(name) || record.features?.includes(name)),
      )
      .map(({ revision }) => revision.name),
    ...runtime.config
      .pids()
      .filter((pid) => capabilities.includes(`config:${pid.split("-")[0]}`))
      .map((pid) => `${pid}.cfg`),
  ];

  const bootNames = (): string[] => {
    const { featuresBoot } = withKarafSettings(runtime.config.files, featuresConfig.pid);
    // Only the names, so that an entry with a wrong version cannot keep features from being listed.
    return splitList(featuresBoot).map((entry) => entry.replaceAll(/[()]|\/.*/g, "").trim());
  };

  const infoOf = (offer: Offer, installed: boolean, selected: readonly Selected[], boot: string[]): FeatureInfo => {
    const { name, version, description, details, hidden, capabilities, repository } = offer;
    const locations = installed
      ? [offer, ...offer.conditionals].flatMap(({ bundles }) =>
          bundles.map(({ location }) => locationIn(runtime, repository, location)),
        )
      : [];
    return {
      name,
      version,
      description,
      details,
      hidden,
      capabilities,
      installed,
      repository: repository.name,
      requested: installed && runtime.bundles.record.requests.some((request) => meets(request, offer)),
      atBoot: boot.includes(name),
      neededBy: installed ? usersOf(offer, selected) : [],
      features: offer.features.map((nested) => (nested.range === "*" ? nested.name : `${nested.name}/${nested.range}`)),
      bundles: offer.bundles.map(({ location }) => mask(location)),
      bundleIds: locations.flatMap(
        (location) =>
          runtime.bundles.installations().find((installation) => holds(installation, location))?.record.id ?? [],
      ),
      configs: [...offer.configs.map(({ pid }) => pid), ...offer.configFiles.map(({ target }) => target)],
    };
  };

  /** Explains why a feature cannot be uninstalled, or returns the requests for it. */
  const requestsFor = (written: string, now: Wish): FeatureRequest[] => {
    const { name, range } = parseReference(written);
    const installed = features
      .installed()
      .filter(({ feature }) => feature.name === name && satisfies(feature.version, range));
    const requests = now.requests.filter((request) => installed.some(({ feature }) => meets(request, feature)));
    const refuse = (message: string, hint: string, chain?: readonly string[]): never => {
      throw new Problem("FEATURE_NOT_REQUESTED", { message, hint, chain });
    };
    if (installed.length === 0)
      refuse(
        `The feature ${titleOf(pick(features.offers(), { name, range }))} is not installed.`,
        "features:list -i shows those that are.",
      );
    if (installed.length > 1)
      refuse(
        `More than one version of ${name} is installed.`,
        `Name one: ${installed.map(({ feature }) => titleOf(feature)).join(" or ")}.`,
      );
    const users = runtime.bundles
      .installations()
      .filter(({ record }) => record.features?.includes(name))
      .map(({ title }) => `it is needed by the bundle ${title}`);
    if (requests.length === 0)
      refuse(`The feature ${name} is installed only because something needs it.`, "It goes when they do.", [
        ...installed[0]!.reasons,
        ...users,
      ]);
    return requests;
  };

  return {
    list() {
      const selected = features.installed();
      const installed = new Set(selected.map(({ feature }) => `${feature.repository.location} ${titleOf(feature)}`));
      const boot = bootNames();
      return features
        .offers()
        .map((offer) => infoOf(offer, installed.has(`${offer.repository.location} ${titleOf(offer)}`), selected, boot));
    },
    bootProblems: () => [...features.bootProblems].flatMap(([problem, isPresent]) => (isPresent() ? [] : [problem])),
    repositories: () =>
      [...shippedRepositories(), ...runtime.bundles.record.repositories].map(({ name, location }) => ({
        name,
        location: mask(location),
      })),
    async addRepository(written, options = {}) {
      const location = normalLocation(runtime.home, written, options.cwd);
      const origin = isKar(location) ? "kar" : "user";
      // A KAR's requests go with it.
      const requester = origin === "kar" ? location : origin;
      const { name } = await features.addRepository(location, origin, {
        ...options,
        requestAs: options.install ? requester : undefined,
      });
      return { name, location: mask(location) };
    },
    async createKar(word, names, options = {}) {
      const { name, location } = findRepository(word);
      const offers = features.offers();
      const own = offers.filter(({ repository }) => repository.location === location);
      const chosen = names.length > 0 ? names.map((written) => pick(own, parseReference(written))) : own;
      const { withNestedFeatures, writeKar } = await import("./kar-writer.ts");
      const packed = withNestedFeatures(chosen, offers);
      // An installed KAR's files lie among the revisions.
      const path = await runtime.revisions.hold(() => writeKar(runtime, name, packed, options));
      return { path, features: packed.map(titleOf) };
    },
    async removeRepository(word, { uninstall } = {}) {
      const { location, name } = findRepository(word);
      await features.change(
        (now) => {
          const wish = withoutRepository(features, now, location);
          const lost = now.requests
            .filter((request) => !wish.requests.includes(request))
            .map((request) => request.name);
          if (lost.length === 0 || uninstall) return wish;
          throw new Problem("BUNDLE_IN_USE", {
            message: `The repository ${name} holds installed features: ${lost.join(", ")}.`,
            hint: "Uninstall them first, or add -u.",
          });
        },
        { force: true },
      );
    },
    async refreshRepository(word, options = {}) {
      const chosen =
        word === undefined
          ? runtime.bundles.record.repositories.filter(({ origin }) => origin !== "nested")
          : [findRepository(word)];
      const fresh = (
        await Promise.all(chosen.map(({ location, origin }) => fetchRepositories(runtime, location, origin, options)))
      ).flat();
      // A version that the descriptor has replaced is upgraded, since its definition is gone.
      await features.change((now) => {
        const repositories = mergeRepositories(now.repositories, fresh);
        const offers = features.offers(repositories);
        const renewed = (request: FeatureRequest): FeatureRequest => ({
          ...request,
          range: pick(offers, { name: request.name, range: "*" }).version,
        });
        return {
          repositories,
          requests: now.requests.map((request) =>
            offers.some((offer) => meets(request, offer)) ? request : renewed(request),
          ),
        };
      }, options);
    },
    install: async (written, options = {}) =>
      features.change((now) => {
        const offers = features.offers();
        // Pinned, so that a repository with a newer version changes nothing by being added.
        const requests = written
          .map((word) => pick(offers, parseReference(word)))
          .map(({ name, version, repository }) => ({
            name,
            range: repository.origin === "shipped" ? "*" : version,
            origin: "user",
          }));
        const replaced = (old: FeatureRequest): boolean =>
          requests.some(
            (request) =>
              (options.upgrade && request.name === old.name) || (old.origin === "user" && sameRequest(request, old)),
          );
        return {
          repositories: now.repositories,
          requests: [...now.requests.filter((old) => !replaced(old)), ...requests],
        };
      }, options),
    uninstall: async (written, options = {}) =>
      features.change(
        (now) => {
          const dropped = written.flatMap((word) => requestsFor(word, now));
          return {
            repositories: now.repositories,
            requests: now.requests.filter((request) => !dropped.includes(request)),
          };
        },
        { ...options, force: true },
      ),
  };
}
