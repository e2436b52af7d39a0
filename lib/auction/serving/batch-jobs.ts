/** Runs an auction for each request in a file, with no exploration and no logging. */
import type { AuctionResult } from '../../../schemas/generated.ts';
import { UserError } from '../../base/errors.ts';
import { fileError } from '../../ingest/files/errors.ts';
import { openTable } from '../../ingest/files/formats/open.ts';
import type { FileRow } from '../../ingest/files/formats/table.ts';
import type { Context } from '../../platform/process/context.ts';
import { findNewestIntents, loadSnapshot } from '../logs/intent-store.ts';
import { createAuctionRequestReader } from '../logs/validate.ts';
import type { Intents } from '../mechanism/features.ts';
import { type Mechanism, runAuction } from '../mechanism/mechanism.ts';
import { createMechanism, DEFAULT_LAMBDAS, type MechanismSpec, usesIntents } from '../mechanism/spec.ts';
import { loadChampionMechanism } from '../training/store.ts';

export interface MechanismOptions {
  mechanism?: Mechanism['name'];
  squash?: number;
  lambdas?: number[];
}

/** The default is the champion, or GSP if there is none. The store is opened only if it is needed. */
export async function chooseMechanism(
  getContext: () => Promise<Context>,
  options: MechanismOptions,
): Promise<MechanismSpec> {
  const { squash, lambdas, mechanism = lambdas ? 'ugsp' : squash === undefined ? undefined : 'gsp' } = options;
  if ((lambdas && mechanism !== 'ugsp') || (squash !== undefined && mechanism !== 'gsp')) {
    throw new UserError('usage', '--squash is only for gsp, and --lambdas only for ugsp.');
  }
  if (mechanism === 'ugsp') return { lambdas: lambdas ?? DEFAULT_LAMBDAS };
  const champion = mechanism === 'gsp' ? undefined : await loadChampionMechanism((await getContext()).store);
  if (!champion && mechanism === 'learned') {
    throw new UserError('not-found', 'No learned mechanism is in use. Import auction logs, then: adkeep auction train');
  }
  return champion ?? { squash: squash ?? 1 };
}

/** This takes the place of an invalid request's result, so that results still line up with requests. */
export interface RejectedRequest {
  id: unknown;
  line: number;
  error: string;
  winners: [];
}

export async function* runAuctionFile(
  getContext: () => Promise<Context>,
  path: string,
  options: MechanismOptions,
): AsyncGenerator<Array<AuctionResult | RejectedRequest>> {
  const spec = await chooseMechanism(getContext, options);
  let intents: Intents | undefined;
  if ('model' in spec && usesIntents(spec.model)) {
    const { store } = await getContext();
    const newest = await findNewestIntents(store);
    intents = newest && (await loadSnapshot(store, newest));
  }
  const mechanism = createMechanism(spec);
  const read = createAuctionRequestReader();
  function runRow({ line, value, fault }: FileRow): AuctionResult | RejectedRequest {
    try {
      if (fault) throw new UserError('invalid', fault);
      return runAuction(mechanism, Object.assign(read(value), { intents }));
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      return { id: Object(value).id ?? null, line, error: error.message, winners: [] };
    }
  }
  try {
    for await (const rows of (await openTable(path)).rows()) yield rows.map(runRow);
  } catch (error) {
    throw fileError(path, error);
  }
}
