/** What the file readers need to know about each kind of record that can be imported. */
import type { RecordSchema } from '../../schemas/avro.ts';
import type { Mapping } from '../records/mapping.ts';

export interface FileKind {
  /** A plural noun, such as "reports". */
  name: string;
  schema: RecordSchema;
  /** Set for nested records, which are read whole and not cell by cell. */
  nested?: {
    /** A file that has this field is of this kind. */
    marker: string;
    /** The reader throws a UserError for an invalid record. */
    createReader(options: { timeZone: string; mapping: Mapping }): (raw: unknown) => unknown;
  };
}
