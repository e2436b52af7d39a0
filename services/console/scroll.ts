/** Makes Back and Forward return to where the reader was. The browser tries too early, before the page has its data. */

const MAX_LOADING_MS = 10_000;
const READER_EVENTS = ['wheel', 'touchstart', 'pointerdown', 'keydown'];

/** The scroll position of each step in the history, by the key in that step's state. */
const positions = new Map<number, number>();
let currentStep = 0;
/** The position to return to, until the reader takes over. */
let target: number | undefined;
let timer: number | undefined;

export const isRestoringScroll = (): boolean => target !== undefined;

function stopRestoring(): void {
  target = undefined;
  clearTimeout(timer);
}

function restore(): void {
  if (target !== undefined) scrollTo(0, target);
}

function enterStep(): void {
  stopRestoring();
  if (!history.state?.step) history.replaceState({ step: Math.random() }, '');
  currentStep = history.state.step;
  target = positions.get(currentStep);
  if (target === undefined) positions.set(currentStep, scrollY);
  timer = window.setTimeout(stopRestoring, MAX_LOADING_MS);
  restore();
}

export function keepScrollPositions(): void {
  history.scrollRestoration = 'manual';
  enterStep();
  addEventListener('hashchange', enterStep);
  addEventListener('scroll', () => isRestoringScroll() || positions.set(currentStep, scrollY));
  for (const name of READER_EVENTS) addEventListener(name, stopRestoring, { passive: true });
  new ResizeObserver(restore).observe(document.body);
}
