// Modules that OpenCode's TUI supplies to its plugins, as far as they are used here.

declare module "solid-js" {
  export function createSignal<Value>(value: Value): [() => Value, (value: Value) => void];
  export function createMemo<Value>(compute: () => Value): () => Value;
  export function createEffect(run: () => void): void;
  export function onCleanup(run: () => void): void;
  export function untrack<Value>(run: () => Value): Value;
}

declare module "@opentui/solid" {
  export function createElement(tag: string): object;
  export function insert(parent: object, content: unknown): void;
  export function setProp(element: object, name: string, value: unknown): void;
}
