import { type Assignment, learnMember, type Member } from './train-network.ts';

/** `done` is shared with the caller, who reads from it how many steps each network has taken. */
export default ({ assignment, done, index }: { assignment: Assignment; done: Int32Array; index: number }): Member =>
  learnMember(assignment, (steps) => {
    done[index] = steps;
  });
