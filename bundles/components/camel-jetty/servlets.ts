// There are no servlets here. The beans that register one say below which path its endpoints are served.
import { Problem } from "caravanserai";
import { isDeclaredBean, type DeclaredBean, type LibraryClass, type Site } from "caravanserai/camel-core";

const REGISTRATIONS = [
  "org.springframework.boot.web.servlet.ServletRegistrationBean",
  "org.springframework.boot.context.embedded.ServletRegistrationBean",
  "org.apache.camel.component.servlet.osgi.OsgiServletRegisterer",
  "org.apache.camel.component.osgi.OsgiServletRegisterer",
];
const SERVLETS = {
  camel: "org.apache.camel.component.servlet.CamelHttpTransportServlet",
  cxf: "org.apache.cxf.transport.servlet.CXFServlet",
};

export const SERVLET_CLASSES: readonly LibraryClass[] = [
  {
    names: [...REGISTRATIONS, ...Object.values(SERVLETS)],
    summary: "Gives the path below which the bundle's servlet:, REST and relative CXF addresses are served.",
    create: () => ({}),
  },
  {
    names: [
      "org.apache.camel.component.swagger.DefaultCamelSwaggerServlet",
      "org.apache.camel.component.swagger.spring.SpringRestSwaggerApiDeclarationServlet",
      "org.apache.camel.swagger.servlet.RestSwaggerServlet",
    ],
    summary: "Camel's old servlets for API documents.",
    withoutEffect: "set apiContextPath in restConfiguration to publish the API's description",
    create: () => ({}),
  },
];

function servletOf({ properties, arguments: given }: DeclaredBean): string | undefined {
  const servlet = properties.servlet ?? given[0];
  return isDeclaredBean(servlet) ? servlet.className : undefined;
}

function nameOf({ properties }: DeclaredBean): string {
  return String(properties.servletName ?? properties.name ?? "CamelServlet");
}

/** The path that the bundle registers Camel's or CXF's servlet at, with no slash at its end. */
export function servletPath(site: Site, kind: keyof typeof SERVLETS, name?: string): string | undefined {
  const declared = [...new Set(site.surroundings.beans.values())].filter(isDeclaredBean);
  const component = declared.find(({ className }) => className.endsWith(".servlet.ServletComponent"));
  const wanted = name ?? component?.properties.servletName ?? "CamelServlet";
  const registered = declared.filter(
    (bean) => REGISTRATIONS.includes(bean.className) && servletOf(bean) === SERVLETS[kind],
  );
  const bean = registered.find((candidate) => nameOf(candidate) === wanted) ?? registered[0];
  if (!bean) return undefined;
  const { alias, urlMappings } = bean.properties;
  const mappings = [alias ?? urlMappings ?? bean.arguments.slice(1)].flat(2).flatMap((text) => String(text).split(","));
  if (mappings.length > 1)
    throw new Problem("OPTION_UNSUPPORTED", {
      at: bean.at,
      message: `The servlet is registered at ${mappings.length} paths, and is served at only one.`,
      hint: "Keep one of them.",
    });
  return site
    .fill(mappings[0] ?? "")
    .trim()
    .replace(/^\/*/, "/")
    .replace(/\/*\*?$/, "");
}
