import type { FilePatch } from "../../../base/patch.ts";
import { oneLine } from "../../../base/text.ts";
import { type DiffLine, drawDiffLine, linesOfFile } from "../draw/diff.ts";
import { BLANK, hints, type Line, linesOf, rule, wrap } from "../draw/lines.ts";
import { bold } from "../draw/style.ts";
import { Scroller } from "../scroller.ts";
import { dispatch, type Keys, type Panel, page } from "./panel.ts";

/** Keys beyond those that scroll, and how they are described. */
interface ExtraKeys {
  keys?: Keys;
  hints?: Parameters<typeof hints>[0];
}

/** A document to read, of any length. */
export class Pager<Block> implements Panel {
  protected readonly scroller = new Scroller();
  private drawn = { width: 0, lines: new Map<number, Line[]>() };
  private height = 1;

  constructor(
    private readonly title: string,
    protected readonly blocks: Block[],
    private readonly drawBlock: (block: Block, width: number) => string[],
    private readonly extras: ExtraKeys = {},
  ) {}

  draw(width: number, height: number): Line[] {
    if (this.drawn.width !== width) this.drawn = { width, lines: new Map() };
    const drawAt = (index: number) => {
      const texts = this.blocks.slice(index, index + 1).flatMap((block) => this.drawBlock(block, width - 2));
      return texts.length > 0 ? linesOf(texts.map((text) => ` ${text}`)) : [BLANK];
    };
    const linesAt = (index: number) => this.drawn.lines.getOrInsertComputed(index, drawAt);
    this.height = height - 3;
    const body = this.scroller.view({ length: this.blocks.length, linesAt }, Math.max(1, this.height));
    const keys = hints({ "↑↓": this.scroller.atEnd ? "scroll" : "more below", ...this.extras.hints, esc: "back" });
    return page({ title: bold(this.title), keys }, width, height, () => body);
  }

  press(key: string): void {
    dispatch(key, {
      up: () => this.scroll(-1),
      down: () => this.scroll(1),
      space: () => this.scroll(this.height - 1),
      home: () => this.scroller.toBlock(0),
      end: () => this.scroller.toBlock(this.blocks.length),
      ...this.extras.keys,
    });
  }

  scroll(lines: number): void {
    this.scroller.scroll(lines);
  }
}

export function textPager(title: string, text: string): Panel {
  return new Pager(title, text.split(/\r?\n/), (line, width) => wrap(line, width));
}

export class DiffPager extends Pager<DiffLine> {
  /** `notices` come before the first file. */
  constructor(
    title: string,
    private readonly files: FilePatch[],
    extras: ExtraKeys & { notices?: string[] } = {},
  ) {
    const notices = (extras.notices ?? []).map((text): DiffLine => ({ kind: "notice", text }));
    const lines = [...notices, ...files.flatMap(linesOfFile)];
    const draw = (line: DiffLine, width: number) =>
      line.kind === "file" ? ["", rule(bold(oneLine(line.text, 400)), width)] : drawDiffLine(line, width);
    super(title, lines, draw, { ...extras, hints: { "←→": files.length > 1 && "file", ...extras.hints } });
  }

  /** The one at the top of the screen. */
  get fileInView(): FilePatch | undefined {
    const passed = this.blocks.slice(0, this.scroller.topBlock + 1).filter(({ kind }) => kind === "file");
    return this.files[Math.max(0, passed.length - 1)];
  }

  override press(key: string): void {
    const { blocks, scroller } = this;
    const starts = () => blocks.flatMap(({ kind }, index) => (kind === "file" ? [index] : []));
    const isJump = dispatch(key, {
      left: () => scroller.toBlock(starts().findLast((start) => start < scroller.topBlock) ?? 0),
      right: () => scroller.toBlock(starts().find((start) => start > scroller.topBlock) ?? blocks.length),
    });
    if (!isJump) super.press(key);
  }
}
