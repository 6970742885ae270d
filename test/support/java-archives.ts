import { zipOf } from "./zip.ts";

export const blueprint = (inside) =>
  `<blueprint xmlns="http://www.osgi.org/xmlns/blueprint/v1.0.0"
  xmlns:cm="http://aries.apache.org/blueprint/xmlns/blueprint-cm/v1.1.0">\n${inside}\n</blueprint>\n`;
export const context = (routes) =>
  `<camelContext xmlns="http://camel.apache.org/schema/blueprint">${routes}</camelContext>`;

/** Its lines are folded as the jar tool folds them. */
export function manifest(headers) {
  const lines = Object.entries(headers).map(([name, value]) =>
    `${name}: ${value}`.replaceAll(/(.{70})(?=.)/g, "$1\r\n "),
  );
  return `Manifest-Version: 1.0\r\n${lines.join("\r\n")}\r\n\r\n`;
}

export function jarOf(name, version, files, headers = {}) {
  const own = { "Bundle-SymbolicName": `${name};blueprint.graceperiod:=false`, "Bundle-Version": version, ...headers };
  return zipOf({ "META-INF/": "", "META-INF/MANIFEST.MF": manifest(own), ...files });
}

/** `artifacts` are by `GROUP/ARTIFACT/VERSION`, and go into Maven's layout. */
export function karOf(features, artifacts = {}, files = {}) {
  const placed = Object.entries(artifacts).map(([coordinates, content]) => {
    const [group, artifact, version, type = "jar"] = coordinates.split("/");
    return [`repository/${group.replaceAll(".", "/")}/${artifact}/${version}/${artifact}-${version}.${type}`, content];
  });
  return zipOf({
    "repository/com/acme/shop/1.0/shop-1.0-features.xml": `<features name="shop">\n${features}\n</features>`,
    "repository/com/acme/shop/maven-metadata-local.xml": "<metadata/>",
    ...Object.fromEntries(placed),
    ...files,
  });
}
