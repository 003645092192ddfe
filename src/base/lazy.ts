/** Returns a function that calls `make` once, when first asked, and gives the same value from then on. */
export function lazy<Value extends object>(make: () => Value): () => Value {
  let made: Value | undefined;
  return () => {
    made ??= make();
    return made;
  };
}
