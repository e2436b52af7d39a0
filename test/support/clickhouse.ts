/** Points tests at the servers that start-clickhouse.ts started. Each data folder stands for a database of its own. */
import { createHash } from 'node:crypto';
import { createDatabase } from '../../infra/servers/clickhouse.ts';

const address = process.env.ADKEEP_TEST_ADDRESS && JSON.parse(process.env.ADKEEP_TEST_ADDRESS);

const databases = new Map<string, Record<string, string>>();

/** The settings that replace a data folder. There are none when the tests run embedded. */
export function databaseFor(data: string, user = 'adkeep') {
  if (!address) return {};
  const name = `adkeep_${createHash('sha256').update(data).digest('hex').slice(0, 12)}`;
  if (!databases.has(name + user)) databases.set(name + user, createDatabase(address, name, user));
  return databases.get(name + user);
}
