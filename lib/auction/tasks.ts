/** The auction's heavy computations, which run in a worker thread. */
import type { Progress } from '../base/progress.ts';
import { parseLogs, type SerializedLogs } from './logs/parse.ts';
import type { LearnedModel } from './mechanism/deep-gsp.ts';
import { createMechanism, type MechanismSpec } from './mechanism/spec.ts';
import { auditMechanism } from './training/audit.ts';
import { computeFrontier } from './training/frontier.ts';
import { splitLogs, trainChallenger } from './training/gate.ts';
import type { AuctionSettings } from './training/settings.ts';

type TrainingInput = { serialized: SerializedLogs; settings: AuctionSettings; champion?: LearnedModel };
type AuditInput = { serialized: SerializedLogs; spec: MechanismSpec; tolerance: number };

export const auctionTasks = {
  trainAuction({ serialized, settings, champion }: TrainingInput, progress: Progress) {
    progress('Correcting the predicted rates', 0);
    return trainChallenger(parseLogs(serialized), settings, champion, (share) => progress('Learning', share));
  },

  auditAuction: ({ serialized, spec, tolerance }: AuditInput) =>
    auditMechanism(splitLogs(parseLogs(serialized)).heldOut, createMechanism(spec), tolerance),

  traceFrontier: ({ serialized, settings }: TrainingInput, progress: Progress) =>
    computeFrontier(parseLogs(serialized), settings, (share) => progress('Learning at each weight', share)),
};
