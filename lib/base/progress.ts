/** How a long job says where it is: the step that it is on, and the share of that step done, from 0 to 1. */
export type Progress = (step: string, share: number) => void;

export const noProgress: Progress = () => {};
