const SPRING =
  'xmlns="http://www.springframework.org/schema/beans" xmlns:p="http://www.springframework.org/schema/p"' +
  ' xmlns:context="http://www.springframework.org/schema/context" xmlns:util="http://www.springframework.org/schema/util"' +
  ' xmlns:osgi="http://www.springframework.org/schema/osgi" xmlns:osgix="http://www.springframework.org/schema/osgi-compendium"';
const BLUEPRINT =
  'xmlns="http://www.osgi.org/xmlns/blueprint/v1.0.0" xmlns:cm="http://aries.apache.org/blueprint/xmlns/blueprint-cm/v1.1.0"' +
  ' xmlns:ext="http://aries.apache.org/blueprint/xmlns/blueprint-ext/v1.0.0"';

export const route = (steps, from = "direct:in") => `<route><from uri="${from}"/>${steps}</route>`;
export const context = (content) =>
  `<camelContext xmlns="http://camel.apache.org/schema/spring">${content}</camelContext>`;
export const spring = (content) => `<beans ${SPRING}>${content}</beans>`;
export const blueprint = (content) => `<blueprint ${BLUEPRINT}>${content}</blueprint>`;
export const reply = (text) => `<setBody><simple>${text}</simple></setBody>`;

/** Each error of a refused file as "line CODE". */
export const placesOf = (error) =>
  error.problems
    .filter(({ severity }) => severity === "error")
    .map(({ at, code }) => `${at.line} ${code}`)
    .toSorted();

/** A bean whose properties are texts, or elements where they start with "<". */
export function bean(id, className, properties = {}) {
  const written = Object.entries(properties).map(([name, value]) =>
    String(value).startsWith("<")
      ? `<property name="${name}">${value}</property>`
      : `<property name="${name}" value="${value}"/>`,
  );
  return `<bean ${id ? `id="${id}" ` : ""}class="${className}">${written.join("")}</bean>`;
}
