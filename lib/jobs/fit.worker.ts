import { learnMember } from '../churn/learn.ts';
import type { Lesson } from '../churn/lesson.ts';

/** `done` is shared with the caller, who reads from it how many steps each lesson has taken. */
export default ({ lesson, done, index }: { lesson: Lesson; done: Int32Array; index: number }) =>
  learnMember(lesson, (steps) => {
    done[index] = steps;
  });
