/** Recognises a mistyped variable name by the symmetric-delete method, ignoring letter case and underscores. */

/** The name itself, and the name without each of its letters in turn. */
function listDeletions(name: string): string[] {
  const letters = name.toUpperCase().replaceAll('_', '');
  return [letters, ...Array.from(letters, (_, index) => letters.slice(0, index) + letters.slice(index + 1))];
}

/** Returns the first known name that is one insertion, deletion, substitution or transposition away from `name`. */
export function findMisspelling(name: string, known: string[]): string | undefined {
  const deletions = new Set(listDeletions(name));
  return known.find((candidate) => listDeletions(candidate).some((deletion) => deletions.has(deletion)));
}
