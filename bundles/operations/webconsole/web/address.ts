import { useState } from "preact/hooks";
import { useEvent } from "./live.ts";

export function href(...segments: (string | number)[]): string {
  return `#/${segments.map(encodeURIComponent).join("/")}`;
}

export function go(...segments: (string | number)[]): void {
  location.hash = href(...segments);
}

function segmentsNow(): string[] {
  try {
    return location.hash.split("/").slice(1).map(decodeURIComponent);
  } catch {
    return ["unknown"];
  }
}

export function useAddress(): string[] {
  const [, redraw] = useState({});
  useEvent(window, "hashchange", () => redraw({}));
  return segmentsNow();
}
