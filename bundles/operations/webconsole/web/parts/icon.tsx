import type { VNode } from "preact";

const PATHS = {
  overview: "M2 10h3.5l2.5-6 4 12 2.5-6H18",
  routes: "M3 3h5v4H3zM12 13h5v4h-5zM5.5 7v3h9v3",
  queues: "M3 5h14M3 10h14M3 15h8",
  failed: "M10 3l8 14H2zM10 8.5v3.5M10 14.5v.1",
  bundles: "M10 2l7 4v8l-7 4-7-4V6zM3 6l7 4 7-4M10 10v8",
  features: "M3 3h6v6H3zM11 3h6v6h-6zM3 11h6v6H3zM14 11v6M11 14h6",
  services: "M7 2v4M13 2v4M5 6h10v3a5 5 0 0 1-10 0zM10 14v4",
  configuration: "M3 6h8M15 6h2M3 14h2M9 14h8M11 4h4v4h-4zM5 12h4v4H5z",
  log: "M4 2h12v16H4zM7 6h6M7 10h6M7 14h3",
  shell: "M4 5l5 5-5 5M11 15h6",
  page: "M3 4h14v12H3zM3 8h14",
  theme: "M16.5 12A7 7 0 0 1 8 3.5a7 7 0 1 0 8.5 8.5z",
  leave: "M8 3H4v14h4M8 10h9M14 7l3 3-3 3",
  map: "M2 8h4v4H2zM14 3h4v4h-4zM14 13h4v4h-4zM6 10h4M14 5h-4v10h4",
  find: "M8.5 3a5.5 5.5 0 1 0 0 11 5.5 5.5 0 0 0 0-11zM12.5 12.5L17 17",
  workers: "M5 5h10v10H5zM8 2v3M12 2v3M8 15v3M12 15v3M2 8h3M2 12h3M15 8h3M15 12h3",
  releases: "M3 10a7 7 0 1 0 2-5L3 7M3 3v4h4M10 6v4l3 2",
  good: "M4 10.5l4 4 8-9",
};

export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }): VNode {
  return (
    <svg class="icon" viewBox="0 0 20 20" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}
