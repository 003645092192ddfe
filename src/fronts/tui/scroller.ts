import type { Line } from "./draw/lines.ts";

/** A long document, as blocks that are drawn only when they are looked at. */
interface Blocks {
  length: number;
  linesAt(index: number): Line[];
}

interface Position {
  block: number;
  line: number;
}

/** A window on blocks. Its cost follows the window's height, however long the document is. */
export class Scroller {
  private top: Position = { block: 0, line: 0 };
  /** Lines to move by at the next frame, when the blocks' heights are known. */
  private owed = 0;
  /** Whether the last line is in view. */
  atEnd: boolean;

  /** One that `follows` starts at the end, and stays there as the document grows until it is scrolled up. */
  constructor(private readonly follows = false) {
    this.atEnd = follows;
  }

  get topBlock(): number {
    return this.top.block;
  }

  scroll(lines: number): void {
    this.owed += lines;
  }

  toEnd(): void {
    this.atEnd = true;
    this.owed = 0;
  }

  toBlock(block: number): void {
    this.top = { block, line: 0 };
  }

  /** Keeps the view still when blocks are added before the first. */
  prepended(blocks: number): void {
    this.top = { ...this.top, block: this.top.block + blocks };
  }

  view(blocks: Blocks, height: number): Line[] {
    const lastPage = () => moved(blocks, { block: blocks.length, line: 0 }, -height);
    this.top = moved(blocks, this.follows && this.atEnd ? lastPage() : this.top, this.owed);
    this.owed = 0;
    const lines = linesFrom(blocks, this.top, height + 1);
    this.atEnd = lines.length <= height;
    if (lines.length >= height) return lines.slice(0, height);
    this.top = lastPage();
    return linesFrom(blocks, this.top, height);
  }
}

function moved(blocks: Blocks, from: Position, by: number): Position {
  let block = Math.min(from.block, blocks.length);
  let line = from.line + by;
  while (line < 0 && block > 0) line += blocks.linesAt(--block).length;
  while (block < blocks.length && line >= blocks.linesAt(block).length) line -= blocks.linesAt(block++).length;
  return { block, line: Math.max(0, line) };
}

function linesFrom(blocks: Blocks, top: Position, count: number): Line[] {
  const lines: Line[] = [];
  for (let { block, line } = top; block < blocks.length && lines.length < count; block++, line = 0) {
    lines.push(...blocks.linesAt(block).slice(line, line + count - lines.length));
  }
  return lines;
}
