const FOLDER = "M2 3.5h4L7.5 5H14v7.5H2Z";

const PATHS = {
  bell: "M3 11.5h10L12 10V6.5a4 4 0 0 0-8 0V10ZM6.5 13.5h3",
  bringBack: "M1.5 8S4 3.5 8 3.5 14.5 8 14.5 8 12 12.5 8 12.5 1.5 8 1.5 8ZM8 7v2",
  chevron: "m6 3.5 4.5 4.5L6 12.5",
  close: "M2 3h12v3H2ZM3 6v7h10V6M6.5 9h3",
  cross: "m4 4 8 8M12 4l-8 8",
  dismiss: "m3 8.5 3.5 3.5L13 4.5",
  folder: FOLDER,
  interrupt: "M5.5 3.5v9M10.5 3.5v9",
  keys: "M1.5 4h13v8h-13ZM4.5 6.5h.01M8 6.5h.01M11.5 6.5h.01M5 9.5h6",
  link: "M6.5 9.5l3-3M7.5 4.5l1-1a2.8 2.8 0 0 1 4 4l-1 1M8.5 11.5l-1 1a2.8 2.8 0 0 1-4-4l1-1",
  merge: "M4.5 2v12M4.5 4c0 4 3 5 6 5M13.5 9a1.5 1.5 0 1 1-3 0 1.5 1.5 0 0 1 3 0Z",
  path: FOLDER,
  pause: "M5.5 3.5v9M10.5 3.5v9",
  plus: "M8 3v10M3 8h10",
  resume: "M5 3v10l8-5Z",
  search: "M11.5 7a4.5 4.5 0 1 1-9 0 4.5 4.5 0 0 1 9 0ZM10.5 10.5 14 14",
  send: "M8 13V3M3.5 7.5 8 3l4.5 4.5",
  shell: "m3 4.5 4 3.5-4 3.5M8.5 12H13",
  stop: "M4 4h8v8H4Z",
};

export function Icon({ name }: { name: keyof typeof PATHS }) {
  return (
    <svg class={`icon ${name}-icon`} viewBox="0 0 16 16" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}
