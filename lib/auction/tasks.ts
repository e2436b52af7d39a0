/** The auction's heavy computations, which run in a worker thread. */
import type { Progress } from '../base/progress.ts';
import { parseLogs, type SerializedLogs } from './logs/parse.ts';
import { createMechanism, type MechanismModel, type MechanismSpec } from './mechanism/spec.ts';
import { auditMechanism } from './training/audit.ts';
import { computeFrontier } from './training/frontier.ts';
import { splitLogs, trainChallenger } from './training/gate.ts';
import type { AuctionSettings } from './training/settings.ts';

type TrainingInput = { serialized: SerializedLogs; settings: AuctionSettings; champion?: MechanismModel };
type AuditInput = { serialized: SerializedLogs; spec: MechanismSpec; tolerance: number };

export const auctionTasks = {
  trainAuction: ({ serialized, settings, champion }: TrainingInput, progress: Progress) =>
    trainChallenger(parseLogs(serialized), settings, champion, progress),

  auditAuction: ({ serialized, spec, tolerance }: AuditInput) =>
    auditMechanism(splitLogs(parseLogs(serialized)).heldOut.scenarios[0], createMechanism(spec), tolerance),

  traceFrontier: ({ serialized, settings }: TrainingInput, progress: Progress) =>
    computeFrontier(parseLogs(serialized), settings, progress),
};
