const ENTITIES = { "&": "&amp;", "<": "&lt;", '"': "&quot;", "\n": "&#10;", "\t": "&#9;" };

export const escapeXml = (text) => text.replaceAll(/[<&"\n\t]/g, (character) => ENTITIES[character]);
export const to = (uri) => `<to uri="${escapeXml(uri)}"/>`;
export const route = (from, steps, attributes = "") =>
  `<route${attributes && ` ${attributes}`}><from uri="${escapeXml(from)}"/>${steps}</route>`;
export const routesXml = (...routes) =>
  `<routes xmlns="http://camel.apache.org/schema/spring">${routes.join("")}</routes>`;
