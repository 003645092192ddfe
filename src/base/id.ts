const LETTERS = "abcdefghjkmnpqrstvwxyz";
const DIGITS = "23456789";
const ALPHABET = LETTERS + DIGITS;

export const ID = new RegExp(`^[${LETTERS}][${DIGITS}][${ALPHABET}]{5}$`);

/** A short id that is easy to type. Its second character is a digit, so it is never a word, and never a number. */
export function randomId(): string {
  const alphabets = [LETTERS, DIGITS, ALPHABET, ALPHABET, ALPHABET, ALPHABET, ALPHABET];
  return alphabets.map((alphabet) => alphabet[Math.floor(Math.random() * alphabet.length)]).join("");
}
