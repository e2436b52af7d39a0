/** The state of work that goes on after the user has left its page, and that the page shows again on their return. */
import { useEffect, useSyncExternalStore } from 'react';
import { useSession } from './session.ts';

const states = new Map<string, unknown>();
const listeners = new Set<() => void>();

function subscribe(listener: () => void): () => void {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

/**
 * Like `useState`, but a state that `isRunning` outlives its component. `initial` and `isRunning` must be constants.
 * Each session has its own states, so nobody is shown the outcome of another's work.
 */
export function useJobState<State>(
  name: string,
  initial: State,
  isRunning: (state: State) => boolean,
): [State, (change: (state: State) => State) => void] {
  const key = `${useSession().token}/${name}`;
  const getState = (): State => (states.get(key) as State | undefined) ?? initial;
  useEffect(
    () => () => {
      if (states.has(key) && !isRunning(states.get(key) as State)) states.delete(key);
    },
    [key, isRunning],
  );
  function update(change: (state: State) => State): void {
    states.set(key, change(getState()));
    for (const listener of listeners) listener();
  }
  return [useSyncExternalStore(subscribe, getState), update];
}
