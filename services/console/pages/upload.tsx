/** From a dropped file to scores. The file is sent twice: first only to show what was understood. */
import { type DragEvent, type ReactNode, useState } from 'react';
import type { ImportedFile } from '../../../lib/ingest/imports/jobs.ts';
import type { UploadLine } from '../../../lib/ingest/imports/routes.ts';
import { ApiError, request, useAction } from '../api.ts';
import { capital, count, dateRange, money, plural } from '../format.ts';
import { Stat, Stats } from '../parts/figures.tsx';
import { Card, Notice, Page } from '../parts/layout.tsx';
import { Table } from '../parts/table.tsx';
import { type Query, withQuery } from '../route.ts';

/** What can settle a file that is in doubt, by the name of the command's option. */
const SETTINGS: Record<string, [label: string, choices?: Record<string, string>]> = {
  map: ['Columns'],
  source: ['Source'],
  'date-order': ['Dates', { dmy: 'Day first', mdy: 'Month first', ymd: 'Year first' }],
  decimal: ['Numbers', { point: '1,234.56', comma: '1.234,56' }],
  currency: ['Currency'],
  date: ['Day of the whole file'],
  daily: ['Rows', { true: 'Each is one day' }],
  sheet: ['Sheet'],
  encoding: ['Encoding'],
};

/** A message names the command's options, and here those are the form's fields. */
const inFormWords = (message: string): string =>
  message
    .replace(/(?<=\s)--([a-z-]+)( NAME| YYYY-MM-DD)?/g, (all, name) =>
      SETTINGS[name] ? `“${SETTINGS[name][0]}”` : all,
    )
    .replace(
      /” (dmy|mdy|ymd|point|comma)\b/g,
      (_, choice) => `: ${{ ...SETTINGS['date-order'][1], ...SETTINGS.decimal[1] }[choice as string]}”`,
    );

async function send(file: File, query: Query, onShare: (share: number) => void): Promise<ImportedFile> {
  const path = withQuery('files', { ...query, name: file.name, progress: true });
  const { body } = await request(path, { method: 'POST', body: file });
  const reader = body?.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = '';
  for (let chunk = await reader?.read(); chunk?.value; chunk = await reader?.read()) {
    const lines = (unfinished + chunk.value).split('\n');
    unfinished = lines.pop() ?? '';
    for (const line of lines.map((text): UploadLine => JSON.parse(text))) {
      if ('file' in line) return line.file;
      if ('code' in line) throw new ApiError(line);
      onShare(line.share);
    }
  }
  throw new ApiError({ code: 'unreachable', message: 'The upload was cut short. It is safe to try again.' });
}

function Settings({ open, onApply }: { open: boolean; onApply(query: Query): void }): ReactNode {
  return (
    <details open={open}>
      <summary>Read it another way</summary>
      <form
        className="fields"
        onSubmit={(event) => {
          event.preventDefault();
          const { map, ...rest } = Object.fromEntries(new FormData(event.currentTarget)) as Record<string, string>;
          onApply({ ...rest, map: map.split(/,\s*(?=\w+=)/).filter(Boolean) });
        }}
      >
        {Object.entries(SETTINGS).map(([option, [label, choices]]) => (
          <label key={option} className="field" htmlFor={option}>
            {label}
            {choices ? (
              <select id={option} name={option.replace('-', '_')}>
                {Object.entries({ '': 'Work it out', ...choices }).map(([value, name]) => (
                  <option key={value} value={value}>
                    {name}
                  </option>
                ))}
              </select>
            ) : (
              <input
                id={option}
                name={option}
                type={option === 'date' ? 'date' : 'text'}
                placeholder={option === 'map' ? 'cost=Spend, unit_id=Ad set' : ''}
              />
            )}
          </label>
        ))}
        <button type="submit">Read again</button>
      </form>
    </details>
  );
}

function Understood({ file }: { file: ImportedFile }): ReactNode {
  const { first_day, last_day, errors, skipped } = file;
  const leftOut = [...errors, ...skipped].sort((a, b) => a.line - b.line);
  return (
    <>
      <Stats>
        <Stat label="Rows" value={count(file.read)}>
          {capital(file.kind)}, {count(file.rejected)} rejected
        </Stat>
        {first_day && last_day && (
          <>
            <Stat label="Units" value={file.units === null ? 'Over 200,000' : count(file.units)}>
              {dateRange(first_day, last_day)}
            </Stat>
            <Stat label="Total cost" value={money(file.cost)}>
              {file.currency}
            </Stat>
          </>
        )}
        <Stat label="Source" value={file.source}>
          {file.format}
        </Stat>
      </Stats>
      {file.warnings.map((warning) => (
        <Notice key={warning} tone="warn">
          {capital(inFormWords(warning))}
        </Notice>
      ))}
      <div className="halves">
        <Table
          label="columns"
          rows={Object.entries(file.columns)}
          columns={[
            ['Your column', ([, names]) => names.join(' + ')],
            ['Read as', ([field]) => capital(field.replaceAll('_', ' '))],
          ]}
        />
        <Table
          label="lines left out"
          rows={leftOut}
          columns={[
            ['Line', ({ line }) => count(line), 'figure'],
            ['Left out because', ({ reason }) => capital(reason)],
          ]}
        />
      </div>
    </>
  );
}

export function Upload({ title = 'Upload a file', onImported }: { title?: string; onImported?(): void }): ReactNode {
  const [chosen, setChosen] = useState<{ file: File; query: Query }>();
  const [result, setResult] = useState<ImportedFile>();
  const [share, setShare] = useState(0);
  const { run, busy, error } = useAction();

  function read(file: File | undefined, query: Query, dry_run: boolean): void {
    if (!file || busy) return;
    setChosen({ file, query });
    setResult(undefined);
    setShare(0);
    run(async () => {
      const imported = await send(file, { ...query, dry_run }, setShare);
      setResult(imported);
      if (!dry_run && imported.kind === 'reports') onImported?.();
    });
  }
  function drop(event: DragEvent): void {
    event.preventDefault();
    read(event.dataTransfer.files[0], {}, true);
  }

  return (
    <Page title={title} about="Give it a daily report, just as your ad platform exported it, and see who is at risk.">
      <label className={chosen ? 'drop small' : 'drop'} onDragOver={(event) => event.preventDefault()} onDrop={drop}>
        <strong>Drop an export here, or choose a file</strong>
        <span className="muted">
          CSV or Excel, with a row for each campaign and day. Nothing is stored until you have checked it.
        </span>
        <input type="file" className="unseen" value="" onChange={(event) => read(event.target.files?.[0], {}, true)} />
      </label>
      {chosen && (
        <Card
          key={chosen.file.name}
          title={chosen.file.name}
          about={result?.dry_run && 'This is what was understood.'}
          tools={
            result?.dry_run && (
              <button type="button" className="primary" onClick={() => read(chosen.file, chosen.query, false)}>
                Import {plural(result.stored, 'row')}
              </button>
            )
          }
        >
          {busy && (
            <label className="field">
              {share < 1 ? 'Reading the file…' : 'Finishing…'}
              <progress value={share > 0 && share < 1 ? share : undefined} />
            </label>
          )}
          {error && <Notice tone="bad">{inFormWords(error.message)}</Notice>}
          {result && !result.dry_run && (
            <Notice tone="good">
              <span>
                Stored {plural(result.stored, 'row')}, and {count(result.duplicate)} were there already.
              </span>
              {!onImported && <a href="#/">See who is at risk</a>}
            </Notice>
          )}
          {result && <Understood file={result} />}
          <Settings open={/\s--[a-z]/.test(error?.message ?? '')} onApply={(query) => read(chosen.file, query, true)} />
        </Card>
      )}
    </Page>
  );
}
