import { command, text, type BundleContext, type Command } from "caravanserai";
import { Component, type CamelAdmin } from "caravanserai/camel-core";
import { contextArgument, selectContexts } from "./select.ts";

export function componentCommands(admin: CamelAdmin, ctx: BundleContext): Command[] {
  const installed = (): Map<string, Component> =>
    new Map(
      ctx.services
        .references(Component)
        .flatMap(({ service }) => service.schemes.map((scheme) => [scheme, service] as const)),
    );
  const onDemand = (): [scheme: string, feature: string][] =>
    ctx.container.features
      .list()
      .filter(({ bundles }) => !bundles.some((location) => location.startsWith("npm:")))
      .flatMap(({ name, capabilities }) =>
        capabilities
          .filter((one) => one.startsWith("scheme:"))
          .map((one): [string, string] => [one.slice("scheme:".length), name]),
      );
  return [
    command({
      name: "camel:component-list",
      summary: "Lists the URI schemes: those that are installed, and those that install themselves.",
      role: "viewer",
      arguments: { context: text({ doc: "As in Karaf. All contexts share the components." }) },
      run() {
        const present = installed();
        const rows = [
          ...[...present].map(([name, { summary }]) => ({ name, status: "Started", description: summary })),
          ...onDemand()
            .filter(([name]) => !present.has(name))
            .map(([name, feature]) => ({ name, status: "On demand", description: `From the feature ${feature}.` })),
        ];
        return rows.sort((left, right) => left.name.localeCompare(right.name));
      },
    }),
    command({
      name: "camel:endpoint-explain",
      summary: "Says what each option of the routes' endpoints means.",
      role: "viewer",
      arguments: { context: contextArgument(admin) },
      run({ context }) {
        const components = installed();
        const uris = new Set(selectContexts(admin, context).flatMap(({ endpoints }) => endpoints));
        return [...uris].flatMap((uri) => {
          const component = components.get(uri.slice(0, uri.indexOf(":")));
          if (!component) return [];
          const start = component.optionsStart?.(uri) ?? uri.indexOf("?");
          const written =
            start < 0 ? [] : [...new URLSearchParams(uri.slice(start + 1)).keys()].map((name) => name.toLowerCase());
          const options = Object.entries(component.options)
            .filter(([name, { aliases = [] }]) => [name, ...aliases].some((one) => written.includes(one.toLowerCase())))
            .map(([name, { doc }]) => ({ name, doc }));
          return [{ uri, summary: component.summary, options }];
        });
      },
      render: (endpoints) =>
        endpoints
          .map(({ uri, summary, options }) =>
            [uri, `  ${summary}`, ...options.map(({ name, doc }) => `  ${name}: ${doc}`)].join("\n"),
          )
          .join("\n\n"),
    }),
  ];
}
