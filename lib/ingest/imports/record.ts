/** What the store remembers about an imported file, and what that implies for repeating or undoing it. */
import type { Day } from '../../base/day.ts';

interface ImportedSource {
  source: string;
  /** The days that have rows, in order. */
  days: Day[];
  /** The source's last closed day once the file was in. */
  closed: Day;
}

export interface Import {
  id: number;
  /** An import goes from staged through published to done, and an undo from undoing to undone. */
  state: 'staged' | 'published' | 'done' | 'undoing' | 'undone';
  path: string;
  /** The name of its `ImportKind`. */
  kind: string;
  at: string;
  /** A hash of its records that does not depend on their order. */
  fingerprint: string;
  rows: number;
  /** How many of its rows were new. */
  stored: number;
  /** The day on which it was imported, which it leaves open. */
  today: Day;
  sources: ImportedSource[];
}

/** Finds the latest finished import of the same records, which covered the same days. */
export function findIdenticalImport(record: Import, imports: Import[]): Import | undefined {
  const identify = ({ kind, fingerprint, sources }: Import): string =>
    [kind, fingerprint, ...sources.map(({ days }) => days.at(-1))].join();
  return imports.find((other) => other.state === 'done' && identify(other) === identify(record));
}

/** Finds a later import that may repeat this one's rows. Those were not stored again, so an undo would lose them. */
export function findDependentImport(record: Import, imports: Import[]): Import | undefined {
  const overlaps = ({ source, days }: ImportedSource): boolean =>
    record.sources.some((own) => own.source === source && own.days.some((day) => days.includes(day)));
  return imports.find(
    ({ id, kind, stored, rows, sources }) =>
      id > record.id && kind === record.kind && stored < rows && sources.some(overlaps),
  );
}
