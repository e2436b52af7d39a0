/** Stands in for a ClickHouse server: the same engine, embedded, behind enough HTTP for the official client. */
import { openStore } from '../../lib/platform/clickhouse/store.ts';

const [data, port] = process.argv.slice(2);
await openStore({ data, share: { port: Number(port), password: process.env.PASSWORD } });
console.log('ready');
