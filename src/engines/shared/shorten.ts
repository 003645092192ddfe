/** Keeps both ends of a text that is too long, and says where the rest is. */
export function shorten(text: string, charsMax: number, address: string): string {
  if (text.length <= charsMax) return text;
  const headChars = Math.floor(charsMax / 2);
  const head = text.slice(0, headChars).toWellFormed();
  const tail = text.slice(text.length - (charsMax - headChars)).toWellFormed();
  return `${head}\n[… ${text.length - charsMax} characters left out: recall address ${address}, offset ${headChars} …]\n${tail}`;
}

/** The largest cap on each length under which all of them together fit in `total`. */
export function fairShare(lengths: number[], total: number): number {
  let left = total;
  for (const [index, length] of lengths.toSorted((a, b) => a - b).entries()) {
    const share = Math.floor(left / (lengths.length - index));
    if (length > share) return share;
    left -= length;
  }
  return Infinity;
}
