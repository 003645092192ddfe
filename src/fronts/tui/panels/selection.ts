import { cyan } from "../draw/style.ts";

/** A cursor in a list that may change under it. It stays with its item, and keeps it in view. */
export class Selection<Item> {
  private items: Item[] = [];
  private index = 0;
  private first = 0;

  /** An item with no id, such as a heading, is passed over. */
  constructor(
    private readonly idOf: (item: Item) => unknown,
    private id?: unknown,
  ) {}

  get current(): Item | undefined {
    return this.items[this.index];
  }

  update(items: Item[]): void {
    this.items = items;
    const found = this.id === undefined ? -1 : items.findIndex((item) => this.idOf(item) === this.id);
    this.settle(found < 0 ? this.index : found, 1);
  }

  move(by: number): void {
    this.settle(this.index + by, Math.sign(by));
  }

  reset(): void {
    this.id = undefined;
    this.index = 0;
  }

  /** The items that fit, each with the two columns that go before it. */
  window(height: number): { item: Item; isCurrent: boolean; pointer: string }[] {
    const margin = height > 2 ? 1 : 0;
    const first = Math.min(Math.max(this.first, this.index - height + 1 + margin), this.index - margin);
    this.first = Math.max(0, Math.min(first, this.items.length - height));
    return this.items.slice(this.first, this.first + height).map((item) => {
      const isCurrent = item === this.current;
      return { item, isCurrent, pointer: isCurrent ? cyan("❯ ") : "  " };
    });
  }

  private settle(wanted: number, direction: number): void {
    const start = Math.max(0, Math.min(wanted, this.items.length - 1));
    const canRest = (item: Item) => this.idOf(item) !== undefined;
    const next = this.items.findIndex((item, index) => index >= start && canRest(item));
    const previous = this.items.findLastIndex((item, index) => index <= start && canRest(item));
    this.index = Math.max(0, (direction < 0 && previous >= 0) || next < 0 ? previous : next);
    this.id = this.current && this.idOf(this.current);
  }
}
