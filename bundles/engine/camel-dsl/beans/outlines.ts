// Beans as they are written, for components that must check them before any is made.
import type { DeclaredBean } from "caravanserai/camel-core";
import type { BeanDefinition, BeanFile, Binding, Value } from "./model.ts";

/** Each named value with its references followed. A reference to a service is a bean with no class. */
export function outlinesOf(file: BeanFile, bindings: ReadonlyMap<string, Binding>): Map<string, unknown> {
  const beans = new Map<BeanDefinition, DeclaredBean>();

  const outlineBean = (bean: BeanDefinition): DeclaredBean => {
    const known = beans.get(bean);
    if (known) return known;
    const { id, className = "", at } = bean;
    const properties: Record<string, unknown> = {};
    const given: unknown[] = [];
    const origin = bindings.get(className)?.kind === "library" ? "library" : "user";
    const outlined: DeclaredBean = { declaredBean: origin, id, className, at, properties, arguments: given };
    // Noted before its properties are, since beans may refer to each other.
    beans.set(bean, outlined);
    for (const [name, value] of bean.properties) properties[name] = outline(value, []);
    for (const value of bean.arguments) given.push(outline(value, []));
    return outlined;
  };

  const outline = (value: Value, through: readonly string[]): unknown => {
    switch (value.kind) {
      case "text":
        return value.text;
      case "data":
        return value.data;
      case "bean":
        return outlineBean(value.bean);
      case "map":
        return Object.fromEntries(value.entries.map(([key, item]) => [key, outline(item, through)]));
      case "ref": {
        const { id, at } = value;
        const target = through.includes(id) ? undefined : file.named.get(id);
        if (target) return outline(target, [...through, id]);
        return { declaredBean: "user", id, className: "", at, properties: {}, arguments: [] } satisfies DeclaredBean;
      }
      default:
        return value.items.map((item) => outline(item, through));
    }
  };

  return new Map([...file.named].map(([id, value]) => [id, outline(value, [id])]));
}
