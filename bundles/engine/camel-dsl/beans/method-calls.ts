// Spring's MethodInvokingFactoryBean is another way to write a factory method.
import { isOfLibrary } from "./missing-classes.ts";
import type { BeanDefinition, Value } from "./model.ts";

const INVOKER = /^org\.springframework\.beans\.factory\.config\.MethodInvoking(Factory)?Bean$/;
const SETTINGS = ["targetObject", "targetClass", "targetMethod", "staticMethod", "arguments"];

type IsOwnBean = (id: string) => boolean;
type Call = Pick<BeanDefinition, "className" | "factoryBean" | "factoryMethod">;

function callOf({ properties }: BeanDefinition, isOwnBean: IsOwnBean): Call | undefined {
  const text = (name: string): string | undefined => {
    const value = properties.get(name);
    return value?.kind === "text" ? value.text.trim() : undefined;
  };
  const [, className = text("targetClass"), factoryMethod = text("targetMethod")] =
    /^(.+)\.([^.]+)$/.exec(text("staticMethod") ?? "") ?? [];
  if (factoryMethod === undefined) return undefined;
  const target = properties.get("targetObject");
  if (target === undefined)
    return className === undefined || isOfLibrary(className) ? undefined : { className, factoryMethod };
  if (target.kind !== "ref" || !isOwnBean(target.id)) return undefined;
  return { className: undefined, factoryBean: target.id, factoryMethod };
}

/** Spring spreads a collection over the parameters. A library's bean may be one, which is not known until it is made. */
function argumentsOf(value: Value | undefined, isOwnBean: IsOwnBean): readonly Value[] | undefined {
  if (value === undefined) return [];
  if (value.kind === "list" || value.kind === "set") return value.items;
  if (value.kind === "ref") return isOwnBean(value.id) ? [value] : undefined;
  if (value.kind === "bean") return isOfLibrary(value.bean.className ?? "") ? undefined : [value];
  return value.kind === "data" ? undefined : [value];
}

/** Only the project's own methods can be called. Any other bean is returned as it is, and an invoker is then refused. */
export function asFactoryCall(bean: BeanDefinition, isOwnBean: IsOwnBean): BeanDefinition {
  if (!INVOKER.test(bean.className ?? "")) return bean;
  if ([...bean.properties.keys()].some((name) => !SETTINGS.includes(name))) return bean;
  const call = callOf(bean, isOwnBean);
  const given = argumentsOf(bean.properties.get("arguments"), isOwnBean);
  if (call === undefined || given === undefined) return bean;
  const { id, dependsOn, prototype, at } = bean;
  return { id, dependsOn, prototype, at, ...call, arguments: given, properties: new Map() };
}
