/** The form that says how a file is to be read, and the wording of the import's questions in that form's terms. */
import { compact, pickBy, union } from 'es-toolkit';
import { type FormEvent, type ReactNode, useState } from 'react';
import {
  type Ambiguity,
  describeAmbiguity,
  type Fix,
  type ImportOptionName,
} from '../../../lib/ingest/files/errors.ts';
import type { ImportedFile } from '../../../lib/ingest/imports/jobs.ts';
import { Field, type FormValues, readForm, SelectField } from '../components/forms.tsx';
import { capital } from '../format.ts';
import type { Query } from '../route.ts';

/** The form's field for each import option. */
const FIELDS: Record<ImportOptionName, [label: string, choices?: Record<string, string>]> = {
  map: ['Other columns'],
  translate: ['Translate values'],
  signals: ['Signals'],
  divide: ['Divide money by'],
  source: ['Source'],
  'date-order': ['Dates', { dmy: 'Day first', mdy: 'Month first', ymd: 'Year first' }],
  decimal: ['Numbers', { point: '1,234.56', comma: '1.234,56' }],
  currency: ['Currency'],
  date: ['Day of the whole file'],
  daily: ['Rows', { true: 'Each is one day' }],
  overlap: ['Lower costs', { keep: 'Keep the stored ones', replace: 'Replace the stored ones' }],
  'version-column': ['Version column'],
  'row-key': ['Row key'],
  sheet: ['Sheet'],
  encoding: ['Encoding'],
  mapping: ['Use the mapping'],
  'save-mapping': ['Save as mapping'],
};

const EXAMPLES: Record<string, string> = {
  map: 'unit_id=Account+Ad set',
  translate: 'action:Stopped=pause',
  signals: 'open_tickets, balance',
};

/** Splits a list of rules at each comma that a field's name follows. */
const splitRules = (text: string): string[] => text.split(/,\s*(?=\w+[=:])/).filter(Boolean);

/** The fields that always have a column picker. Any other gets one once it has been read or asked about. */
const MAIN_FIELDS = ['date', 'unit_id', 'advertiser_id', 'cost', 'impressions', 'clicks', 'conversions', 'revenue'];
const PICKER_PREFIX = 'column:';

const toFieldName = (option: string): string => option.replace('-', '_');

export const nameField = (field: string): string => capital(field.replaceAll('_', ' '));

/** Words a fix as a field of the form, where the command would name a flag. */
function describeFix({ option, value }: Fix): string {
  if (option === 'map' && value) {
    const [field, column] = value.split('=');
    return `“${nameField(field)} column${column === 'COLUMN' ? '' : `: ${column || 'None'}`}”`;
  }
  const [label, choices] = FIELDS[option];
  const shown = choices ? choices[value ?? 'true'] : value;
  return shown && !/^(NAME|CODE|COLUMN|YYYY-MM-DD)$/.test(shown) ? `“${label}: ${shown}”` : `“${label}”`;
}

export const describeQuestion = (ambiguity: Ambiguity): string =>
  capital(describeAmbiguity(ambiguity, describeFix, 'Set'));

/** The columns that a file is known to have, and the fields that one can be picked for. */
export interface Picker {
  columns: string[];
  fields: string[];
  /** The names of the form's fields that an import has asked about. Only these are shown at first. */
  asked: string[];
}

/** A picker only grows, so that a choice does not vanish when the next reading fails. */
export function extendPicker({ columns, fields, asked }: Picker, file?: ImportedFile, question?: Ambiguity): Picker {
  const fixes = [...(file?.warning_details ?? []), ...(question ? [question] : [])].flatMap(({ fixes }) => fixes);
  const findField = ({ option, value }: Fix): string | undefined =>
    option === 'map' ? value?.split('=')[0] : undefined;
  const names = fixes.map((fix) => (findField(fix) ? PICKER_PREFIX + findField(fix) : toFieldName(fix.option)));
  const read = Object.keys(file?.columns ?? {}).filter((field) => field !== 'signals');
  const found = file ? [...Object.values(file.columns).flat(), ...file.unread_columns] : (question?.columns ?? []);
  const main = !file || file.kind === 'reports' ? MAIN_FIELDS : [];
  return {
    columns: union(columns, found).filter(Boolean),
    fields: union(fields, [...main, ...read, ...compact(fixes.map(findField))]),
    asked: union(asked, names),
  };
}

function toQuery({ map, translate, divide, ...values }: FormValues): Query {
  const isPicker = (name: string): boolean => name.startsWith(PICKER_PREFIX);
  const picked = Object.entries(values).flatMap(([name, rule]) => (isPicker(name) && rule) || []);
  return {
    ...pickBy(values, (_, name) => !isPicker(name)),
    map: [...picked, ...splitRules(map)],
    translate: splitRules(translate),
    divide: splitRules(divide),
  };
}

interface OptionsFormProps {
  isBusy: boolean;
  picker: Picker;
  onChange(): void;
  onApply(query: Query): void;
}

export function OptionsForm({
  isBusy,
  picker: { columns, fields, asked },
  onChange,
  onApply,
}: OptionsFormProps): ReactNode {
  const [showsAll, setShowsAll] = useState(false);
  const pickers = (columns.length > 0 ? fields : []).map((field) => ({
    label: `${nameField(field)} column`,
    name: PICKER_PREFIX + field,
    choices: {
      ...Object.fromEntries(columns.map((column) => [`${field}=${column}`, column])),
      ...(field === 'unit_id' && { 'unit_id=': 'None' }),
    },
  }));
  const options = Object.entries(FIELDS).map(([option, [label, choices]]) => ({
    label,
    name: toFieldName(option),
    choices,
  }));
  function submit(event: FormEvent<HTMLFormElement>): void {
    event.preventDefault();
    onApply(toQuery(readForm(event.currentTarget)));
  }
  return (
    <form className="stack" onChange={onChange} onSubmit={submit}>
      <div className="fields">
        {[...pickers, ...options].map(({ choices, ...field }) => (
          <div key={field.name} hidden={!showsAll && !asked.includes(field.name)}>
            {choices ? (
              <SelectField {...field} options={Object.entries({ '': 'Work it out', ...choices })} />
            ) : (
              <Field {...field} type={field.name === 'date' ? 'date' : 'text'} placeholder={EXAMPLES[field.name]} />
            )}
          </div>
        ))}
      </div>
      <div className="row">
        {(showsAll || asked.length > 0) && (
          <button type="submit" disabled={isBusy}>
            Read again
          </button>
        )}
        {!showsAll && (
          <button type="button" onClick={() => setShowsAll(true)}>
            Read it another way
          </button>
        )}
      </div>
    </form>
  );
}
