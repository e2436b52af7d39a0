/** Auctions for a file of requests, with no exploration and no logging. */
import type { AuctionResult } from '../../../schemas/generated.ts';
import { UserError } from '../../base/errors.ts';
import { fileError, openTable } from '../../ingest/files/open.ts';
import type { Row } from '../../ingest/files/table.ts';
import type { Ports } from '../../platform/process/context.ts';
import { intentsOn, newestIntentDay } from '../logs/replay-buffer-store.ts';
import { auctionRequestReader } from '../logs/validate.ts';
import { type Choice, DEFAULT_LAMBDAS, mechanismOf } from '../mechanism/choice.ts';
import type { LearnedModel } from '../mechanism/deep-gsp.ts';
import type { Intents } from '../mechanism/features.ts';
import { type Mechanism, runAuction } from '../mechanism/mechanism.ts';
import { championMechanism } from '../training/store.ts';

export interface MechanismOptions {
  mechanism?: Mechanism['name'];
  squash?: number;
  lambdas?: number[];
}

/** The champion if there is one, else GSP, unless the options say. The store is opened only if it is needed. */
export async function chooseMechanism(ports: () => Promise<Ports>, options: MechanismOptions): Promise<Choice> {
  const { squash, lambdas, mechanism = lambdas ? 'ugsp' : squash === undefined ? undefined : 'gsp' } = options;
  if ((lambdas && mechanism !== 'ugsp') || (squash !== undefined && mechanism !== 'gsp')) {
    throw new UserError('usage', '--squash is only for gsp, and --lambdas only for ugsp.');
  }
  if (mechanism === 'ugsp') return { lambdas: lambdas ?? DEFAULT_LAMBDAS };
  const champion = mechanism === 'gsp' ? undefined : await championMechanism((await ports()).store);
  if (!champion && mechanism === 'learned') {
    throw new UserError('not-found', 'No learned mechanism is in use. Import auction logs, then: adkeep auction train');
  }
  return champion ?? { squash: squash ?? 1 };
}

export const readsIntent = ({ response }: LearnedModel): boolean =>
  response.features.some(({ from }) => from === 'intent');

/** It stands in the place of a request that was refused, so that results still line up with requests. */
export interface Refusal {
  id: unknown;
  line: number;
  error: string;
  winners: [];
}

export async function* runAuctionFile(
  ports: () => Promise<Ports>,
  path: string,
  options: MechanismOptions,
): AsyncGenerator<Array<AuctionResult | Refusal>> {
  const choice = await chooseMechanism(ports, options);
  let intents: Intents | undefined;
  if ('model' in choice && readsIntent(choice.model)) {
    const { store } = await ports();
    const day = await newestIntentDay(store);
    intents = day ? await intentsOn(store, day) : undefined;
  }
  const [mechanism, read] = [mechanismOf(choice), auctionRequestReader()];
  function answer({ line, value, fault }: Row): AuctionResult | Refusal {
    try {
      if (fault) throw new UserError('invalid', fault);
      return runAuction(mechanism, Object.assign(read(value), { intents }));
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      return { id: Object(value).id ?? null, line, error: error.message, winners: [] };
    }
  }
  try {
    for await (const rows of (await openTable(path)).rows()) yield rows.map(answer);
  } catch (error) {
    throw fileError(path, error);
  }
}
