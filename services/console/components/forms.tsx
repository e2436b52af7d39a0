/** Forms that change something, with their fields, their progress and their outcome. */
import { type ComponentProps, type FormEvent, type ReactNode, useState } from 'react';
import type { Progress } from '../../../lib/base/progress.ts';
import { ApiError, request, useApiMutation } from '../api.ts';
import { capital } from '../format.ts';
import { useRoute } from '../route.ts';
import { Notice } from './layout.tsx';

type ProgressLine =
  { step: string; share: number } | { code: string; message: string } | { result: unknown } | { file: unknown };

/** Posts to a route that answers in JSON Lines. `path` must ask for that with `progress=true`. */
export async function postWithProgress<Result>(path: string, body: BodyInit, onProgress: Progress): Promise<Result> {
  const response = await request(path, { method: 'POST', body });
  const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = '';
  for (let chunk = await reader?.read(); chunk?.value; chunk = await reader?.read()) {
    const lines = (unfinished + chunk.value).split('\n');
    unfinished = lines.pop() ?? '';
    for (const line of lines.map((text): ProgressLine => JSON.parse(text))) {
      if ('code' in line) throw new ApiError(line);
      if ('step' in line) onProgress(line.step, line.share);
      else return ('file' in line ? line.file : line.result) as Result;
    }
  }
  throw new ApiError({ code: 'unreachable', message: 'The answer was cut short. It is safe to try again.' });
}

export const startWork = <Result,>(path: string, onProgress: Progress, body: object = {}): Promise<Result> =>
  postWithProgress(`${path}?progress=true`, JSON.stringify(body), onProgress);

export interface Step {
  step: string;
  share: number;
}

export const ProgressBar = ({ step, share }: Step): ReactNode => (
  <label className="field">
    {capital(step)}…
    <progress value={share > 0 && share < 1 ? share : undefined} />
  </label>
);

export type FormValues = Record<string, string>;

export const readForm = (form: HTMLFormElement, submitter?: HTMLElement | null): FormValues =>
  Object.fromEntries(new FormData(form, submitter)) as FormValues;

interface ActionFormProps {
  /** Returns what to show when it has succeeded. A button's `name` and `value` are among the values. */
  action(values: FormValues, onProgress: Progress): Promise<ReactNode>;
  /** A question that the user must confirm first, if there is one for these values. */
  confirm?(values: FormValues): string | false;
  buttons: ReactNode;
  children?: ReactNode;
}

export function ActionForm({ action, confirm, buttons, children }: ActionFormProps): ReactNode {
  const [step, setStep] = useState<Step>();
  const { mutate, reset, isPending, error, data } = useApiMutation((values: FormValues) => {
    setStep({ step: 'working', share: 0 });
    return action(values, (step, share) => setStep({ step, share }));
  });
  function submit(event: FormEvent<HTMLFormElement>): void {
    event.preventDefault();
    const values = readForm(event.currentTarget, (event.nativeEvent as SubmitEvent).submitter);
    const question = confirm?.(values);
    if (!isPending && (!question || window.confirm(question))) mutate(values);
  }
  return (
    <div className="stack">
      <form className="stack" onSubmit={submit} onChange={() => !isPending && reset()}>
        {children && <div className="fields compact">{children}</div>}
        <div className="row">{buttons}</div>
      </form>
      {isPending && step && <ProgressBar {...step} />}
      {error && <Notice tone="bad">{error.message}</Notice>}
      {typeof data === 'string' ? <Notice>{data}</Notice> : data}
    </div>
  );
}

/** A form with several buttons tells them apart by `values.verb`. */
export const Submit = ({ verb, children }: { verb?: string; children: ReactNode }): ReactNode => (
  <button type="submit" name="verb" value={verb}>
    {children}
  </button>
);

/** When the stored value changes, the field shows the new one. */
export const Field = ({ label, ...input }: { label: string } & ComponentProps<'input'>): ReactNode => (
  <label className="field">
    {label}
    <input key={String(input.defaultValue)} {...input} />
  </label>
);

export const NumberField = (props: ComponentProps<typeof Field>): ReactNode => (
  <Field type="number" step="any" min={0} {...props} />
);

type SelectFieldProps = { label: string; options: [value: string, name: string][] } & ComponentProps<'select'>;

export const SelectField = ({ label, options, ...select }: SelectFieldProps): ReactNode => (
  <label className="field">
    {label}
    <select key={String(select.defaultValue)} aria-label={label} {...select}>
      {options.map(([value, name]) => (
        <option key={value} value={value}>
          {name}
        </option>
      ))}
    </select>
  </label>
);

/** A share as the number in a field of per cent, without the noise of floating point. */
export const toPercentField = (share: number): number => Number((100 * share).toPrecision(12));

/** Keeps its text in the address, as `search`. */
export function SearchBox({ label }: { label: string }): ReactNode {
  const { query, change } = useRoute();
  return (
    <input
      type="search"
      aria-label={label}
      placeholder={label}
      defaultValue={query.search}
      onChange={(event) => change({ search: event.target.value })}
    />
  );
}
