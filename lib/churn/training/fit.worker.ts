/** The worker thread that trains one network. */
import { type MemberPlan, type TrainedMember, trainMember } from './train-network.ts';

interface MemberTask {
  plan: MemberPlan;
  /** Shared memory, from which the caller reads how many steps each network has taken. */
  stepsDone: Int32Array;
  index: number;
}

export default ({ plan, stepsDone, index }: MemberTask): TrainedMember =>
  trainMember(plan, (steps) => {
    stepsDone[index] = steps;
  });
