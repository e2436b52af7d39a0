/** Forms that change something, with their fields, their progress and their outcome. */
import { type ComponentProps, type FormEvent, isValidElement, type ReactNode, useEffect, useId, useState } from 'react';
import type { Progress } from '../../../lib/base/progress.ts';
import { queryClient } from '../api.ts';
import { capital } from '../format.ts';
import { useJobState } from '../job-state.ts';
import { useRoute } from '../route.ts';
import { Notice } from './layout.tsx';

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
  /** Resolves to a message or to elements, if there is anything to show. `values.verb` says which button was pressed. */
  action(values: FormValues, onProgress: Progress): Promise<unknown>;
  /** Names a long action, so that its progress is still shown when the user comes back from another page. */
  job?: string;
  /** A question that the user must confirm first, if there is one for these values. */
  confirm?(values: FormValues): string | false;
  /** Each button's label, by its verb. */
  buttons: Record<string, string | false>;
  /** The verb of the button to make prominent. */
  primary?: string;
  children?: ReactNode;
}

interface FormState {
  /** This is set while the action runs. */
  step?: Step;
  error?: Error;
  outcome?: unknown;
}

const IDLE: FormState = {};
const isRunning = ({ step }: FormState): boolean => step !== undefined;

export function ActionForm({ action, job, confirm, buttons, primary, children }: ActionFormProps): ReactNode {
  const formId = useId();
  const [{ step, error, outcome }, update] = useJobState(job ?? formId, IDLE, isRunning);
  const isPending = step !== undefined;
  async function run(values: FormValues): Promise<void> {
    const onProgress: Progress = (step, share) => update(() => ({ step: { step, share } }));
    onProgress('working', 0);
    try {
      const outcome = await action(values, onProgress);
      // No old figure may outlast the change.
      await queryClient.invalidateQueries();
      update(() => ({ outcome }));
    } catch (error) {
      update(() => ({ error: error as Error }));
    }
  }
  function submit(event: FormEvent<HTMLFormElement>): void {
    event.preventDefault();
    const values = readForm(event.currentTarget, (event.nativeEvent as SubmitEvent).submitter);
    if (isPending) return;
    const question = confirm?.(values);
    if (!question || window.confirm(question)) void run(values);
  }
  return (
    <div className="stack">
      <form className="stack" onSubmit={submit} onChange={() => !isPending && update(() => IDLE)}>
        {children && <div className="fields">{children}</div>}
        <div className="row">
          {Object.entries(buttons).map(
            ([verb, label]) =>
              label && (
                <button
                  key={verb}
                  type="submit"
                  name="verb"
                  value={verb}
                  className={verb === primary ? 'primary' : undefined}
                  aria-disabled={isPending}
                >
                  {label}
                </button>
              ),
          )}
        </div>
      </form>
      {step && <ProgressBar {...step} />}
      {error && <Notice tone="bad">{error.message}</Notice>}
      {typeof outcome === 'string' ? <Notice>{outcome}</Notice> : isValidElement(outcome) && outcome}
    </div>
  );
}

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

type PercentFieldProps = { label: string; name: string; share: number; min?: number; max?: number };

/** It is given a share, and its value is in per cent. */
export const PercentField = ({ label, name, share, min = 0, max = 1 }: PercentFieldProps): ReactNode => {
  const toPercent = (value: number): number => Number((100 * value).toPrecision(12));
  return (
    <NumberField
      label={`${label}, in %`}
      name={name}
      required
      min={toPercent(min)}
      max={toPercent(max)}
      defaultValue={toPercent(share)}
    />
  );
};

/** `choices` has each suggested value with a label, which may be empty. Any other text can be typed too. */
export function SuggestingField({
  choices,
  ...field
}: { choices: string[][] } & ComponentProps<typeof Field>): ReactNode {
  const list = useId();
  return (
    <>
      <Field list={list} autoComplete="off" required pattern=".*\S.*" {...field} />
      <datalist id={list}>
        {choices.map(([value, label]) => (
          <option key={value} value={value}>
            {label}
          </option>
        ))}
      </datalist>
    </>
  );
}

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

const DEBOUNCE_MS = 250;

/** Keeps its text in the address, as `search`. */
export function SearchBox({ label }: { label: string }): ReactNode {
  const { query, linkWith } = useRoute();
  // This is set only until the address has caught up with what was typed.
  const [typed, setTyped] = useState<string>();
  const isSettled = typed === undefined || typed === (query.search ?? '');
  const link = linkWith({ search: typed });
  useEffect(() => {
    if (isSettled) return setTyped(undefined);
    const timer = setTimeout(() => location.replace(link), DEBOUNCE_MS);
    return () => clearTimeout(timer);
  }, [isSettled, link]);
  return (
    <input
      type="search"
      aria-label={label}
      placeholder={label}
      maxLength={200}
      value={typed ?? query.search ?? ''}
      onChange={(event) => setTyped(event.target.value)}
    />
  );
}
