import { ELEMENTS } from "../../core/features/elements.ts";
import { closedObject, mapValues, oneOrMany, optionMembers, ref, valueDefinitions } from "./schema-parts.ts";

const plural = (tag) => (tag.endsWith("y") ? `${tag.slice(0, -1)}ies` : `${tag}s`);

function childMembers(children = {}) {
  return mapValues(children, (name, tag) => ({
    doc: ELEMENTS[name]?.summary ?? "Steers the JVM's resolver, and has no effect here.",
    aliases: [plural(tag), ...(tag === "configfile" ? ["configFile", "configFiles"] : [])],
    schema: name in ELEMENTS ? oneOrMany(ref(name)) : {},
  }));
}

function elementSchema({ summary, options, children, text }, name) {
  const members = { ...optionMembers(options), ...childMembers(children) };
  if (text) {
    const isLocation = text.includes("location");
    members[isLocation ? "location" : "value"] = {
      doc: text,
      aliases: [isLocation ? "value" : "location"],
      schema: { type: "string" },
    };
  }
  if (name === "config") members.properties = { doc: "The values by key.", schema: { type: "object" } };
  const mayBeText = text && !Object.values(options).some(({ required }) => required);
  return {
    description: summary,
    ...closedObject(members, ["$schema"]),
    type: mayBeText ? ["object", "string"] : "object",
  };
}

export function featuresSchema() {
  const { features, ...inner } = mapValues(ELEMENTS, elementSchema);
  return { title: "Caravanserai features", ...features, definitions: { ...valueDefinitions(), ...inner } };
}
