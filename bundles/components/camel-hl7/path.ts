// The paths of HAPI's Terser, such as `PID-5-1` and `/.OBX(2)-5(1)-1-2`.
import { Problem } from "caravanserai";
import { memoize } from "caravanserai/internal";

export interface Path {
  readonly segment: string;
  /** These two count from 0, and the others from 1. */
  readonly occurrence: number;
  readonly repetition: number;
  readonly field: number;
  readonly component: number;
  readonly subcomponent: number;
}

const INDEX = String.raw`(?:\((\d{1,4})\))?`;
const POSITION = String.raw`-([1-9]\d{0,2})`;
const PATH = new RegExp(
  String.raw`^/?\.?([A-Z][A-Z\d]{2})${INDEX}${POSITION}${INDEX}(?:${POSITION})?(?:${POSITION})?$`,
);

export const parsePath: (written: string) => Path = memoize((written) => {
  const found = PATH.exec(written);
  if (!found) {
    const hint = /[^/]\//.test(written)
      ? "Groups are not known. Count the segment within the whole message, as in OBX(2)-5."
      : "Write SEGMENT(n)-field(n)-component-subcomponent, as in PID-5-1. What is in parentheses counts from 0.";
    throw new Problem("EXPRESSION_INVALID", { message: `"${written}" is no path into an HL7 message.`, hint });
  }
  const [, segment, occurrence = 0, field, repetition = 0, component = 1, subcomponent = 1] = found;
  return {
    segment: segment!,
    occurrence: Number(occurrence),
    repetition: Number(repetition),
    field: Number(field),
    component: Number(component),
    subcomponent: Number(subcomponent),
  };
});
