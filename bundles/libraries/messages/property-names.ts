// A JMS property's name is a Java identifier, so Camel's JMS component spells out a header's dots and hyphens.

export function propertyNameOf(header: string): string {
  return header.replaceAll(".", "_DOT_").replaceAll("-", "_HYPHEN_");
}

export function headerNameOf(property: string): string {
  return property.replaceAll("_DOT_", ".").replaceAll("_HYPHEN_", "-");
}
