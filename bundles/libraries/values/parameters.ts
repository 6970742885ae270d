// The parameters of a call as a body, as CXF's MessageContentsList: a list that converts as its first value does.

const parameterLists = new WeakSet<object>();

export function asParameters(values: unknown[]): unknown[] {
  parameterLists.add(values);
  return values;
}

export function isParameters(value: unknown): value is unknown[] {
  return Array.isArray(value) && parameterLists.has(value);
}

/** The first parameter that has a value. Anything but a list of parameters is returned as it is. */
export function firstParameter(value: unknown): unknown {
  if (!isParameters(value)) return value;
  return value.find((item) => item !== null && item !== undefined) ?? null;
}

/** The parameter of a call that has only one. Anything else is returned as it is. */
export function loneParameter(value: unknown): unknown {
  return isParameters(value) && value.length === 1 ? value[0] : value;
}
