/** How a long job reports its progress. */

/** Receives the name of the current step, and the share of that step that is done, from 0 to 1. */
export type Progress = (step: string, share: number) => void;

export const noProgress: Progress = () => {};
