export function median(values) {
  return values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)];
}

export const rounded = (value) => Number(value.toPrecision(3));

/** The median time that `work` takes. `prepare` runs before each try, untimed, and gives it its argument. */
export async function medianMs(work, { tries = 5, prepare = () => undefined } = {}) {
  const times = [];
  for (let index = 0; index < tries; index++) {
    const prepared = await prepare(index);
    const startedAt = performance.now();
    await work(prepared);
    times.push(performance.now() - startedAt);
  }
  return rounded(median(times));
}
