/** The embedded engine. Import it on the main thread only: a worker that loads chdb and exits hangs the next query. */
import { randomUUID } from 'node:crypto';
import { rm, rmSync, writeFile, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { drainPending, Session } from 'chdb';
import { ENGINE_SETTINGS, type Engine, type Statement, type Value } from './engine.ts';

/** `rawParams` are already in ClickHouse's text form, as they are when they arrive over HTTP. */
export type ChdbStatement = Statement & { rawParams?: Record<string, string> };

export interface Chdb extends Engine {
  send(statement: ChdbStatement): Promise<Uint8Array>;
  stream(statement: ChdbStatement): AsyncIterable<Uint8Array>;
}

const ESCAPES: Record<string, string> = {
  '\\': '\\\\',
  "'": "\\'",
  '\t': '\\t',
  '\n': '\\n',
  '\r': '\\r',
  '\0': '\\0',
};
const escapeText = (text: string): string => text.replace(/[\\'\t\n\r\0]/g, (character) => ESCAPES[character]);
const quote = (text: string): string => `'${escapeText(text)}'`;

function formatParam(value: Value, isNested = false): string {
  if (Array.isArray(value)) return `[${value.map((item) => formatParam(item, true))}]`;
  if (value === null) return isNested ? 'NULL' : '\\N';
  if (typeof value === 'string') return isNested ? quote(value) : escapeText(value);
  return String(value);
}

/**
 * Binds by `SET param_NAME`, which is private to a session. chdb's own binding runs one query at a time in the whole
 * process, so a live lookup would wait behind every scan.
 */
function buildBindings({ sql, params = {}, rawParams = {} }: ChdbStatement): string {
  // The parameters in a view's definition get their values when the view is read.
  const withoutViews = sql.replace(/CREATE (OR REPLACE )?VIEW[^;]*/g, '');
  const names = new Set(Array.from(withoutViews.matchAll(/\{(\w+):/g), ([, name]) => name));
  const assignments = [...names].map((name) => {
    if (params[name] === undefined && rawParams[name] === undefined)
      throw new Error(`No value for {${name}} in ${sql}`);
    return `param_${name} = ${quote(rawParams[name] ?? formatParam(params[name]))}`;
  });
  return names.size ? `SET ${assignments};` : '';
}

/** Compiling expressions and consulting statistics pay off on a large server, but here cost more than most queries. */
const EMBEDDED_SETTINGS = {
  compile_expressions: 0,
  compile_aggregate_expressions: 0,
  compile_sort_description: 0,
  use_statistics: 0,
};

/** Parameters are bound as part of the query's text, so it may be far longer than ClickHouse's default allows. */
const MAX_QUERY_BYTES = 2 ** 26;

export const isRead = ({ sql }: Statement): boolean => /^\s*(SELECT|WITH|EXISTS)\b/.test(sql);

/** ClickHouse backs up one table after another. Writes wait meanwhile, so that the backup is a consistent snapshot. */
function withConsistentBackups(send: Chdb['send']): Chdb['send'] {
  const writes = new Set<Promise<unknown>>();
  let backup: Promise<unknown> | undefined;
  return (statement) => {
    if (isRead(statement)) return send(statement);
    const isBackup = statement.sql.startsWith('BACKUP');
    const sent = Promise.all(isBackup ? writes : [backup]).then(() => send(statement));
    const ended: Promise<unknown> = sent.catch(() => {}).then(() => writes.delete(ended));
    writes.add(ended);
    if (isBackup) backup = ended;
    return sent;
  };
}

const CRASH_SIGNALS = ['SIGSEGV', 'SIGABRT', 'SIGBUS', 'SIGILL', 'SIGFPE', 'SIGSYS', 'SIGTRAP'] as const;

/**
 * ClickHouse's handler for these signals keeps a crashed process alive, with its port, for five minutes. The binding
 * cannot switch it off, but Node restores a signal's default action when the last listener is removed.
 */
function removeCrashHandlers(): void {
  const listener = (): void => {};
  for (const signal of CRASH_SIGNALS) process.on(signal, listener).off(signal, listener);
}

/** A small file is written at once, as queries may hold all libuv's threads. A large one would hold up live requests. */
const MAX_BLOCKING_BYTES = 2 ** 20;
const BLOCKING_FILES = { write: writeFileSync, remove: rmSync };
/** Unlike these, `fs/promises` returns to the event loop after every 512 KB. */
const BACKGROUND_FILES = { write: promisify(writeFile), remove: promisify(rm) };

/** Throws if another process holds the folder. */
export function openChdb(folder: string): Chdb {
  const settings = {
    ...ENGINE_SETTINGS,
    ...EMBEDDED_SETTINGS,
    max_query_size: MAX_QUERY_BYTES,
    // By default ClickHouse checks its memory twenty times a second, even when it is idle.
    memory_worker_period_ms: 1000,
    'backups.allowed_path': '/',
  };
  const connectionArgs = Object.entries(settings).map(([name, value]) => `--${name}=${value}`);
  const sessions: Session[] = [];
  const idle: Session[] = [];
  let isClosed = false;

  /** A session does one thing at a time, and costs under a millisecond, so each statement in flight has its own. */
  function acquireSession(): Session {
    if (isClosed) throw new Error('The store is closed.');
    if (idle.length === 0) {
      sessions.push(new Session(folder, { connectionArgs }));
      return sessions[sessions.length - 1];
    }
    return idle.pop() as Session;
  }

  async function run(sql: string, format?: string): Promise<Uint8Array> {
    const session = acquireSession();
    try {
      return (await session.queryAsync(sql, { format })).bytes();
    } finally {
      idle.push(session);
    }
  }

  /** chdb takes binary rows only from a file. */
  async function insert({ sql, format, token, tuning }: Statement, body: Uint8Array): Promise<Uint8Array> {
    const path = join(folder, 'tmp', `tmp-${randomUUID()}`);
    // ClickHouse reads the path as a glob, and inserts nothing if it matches nothing. `?` matches any one character.
    const glob = path.replace(/[*{}\\]/g, '?');
    const settings = Object.entries(tuning ?? {}).map(([name, value]) => `${name} = ${value}`);
    if (token !== undefined) settings.push(`insert_deduplication_token = ${quote(token)}`);
    const clause = settings.length > 0 ? `SETTINGS ${settings}` : '';
    const files = body.length > MAX_BLOCKING_BYTES ? BACKGROUND_FILES : BLOCKING_FILES;
    try {
      await files.write(path, body);
      return await run(`${sql} FROM INFILE ${quote(glob)} ${clause} FORMAT ${format}`);
    } finally {
      await files.remove(path, { force: true });
    }
  }

  const send = async (statement: ChdbStatement): Promise<Uint8Array> =>
    statement.body
      ? insert(statement, statement.body)
      : run(buildBindings(statement) + statement.sql, statement.format);

  idle.push(acquireSession());
  removeCrashHandlers();
  return {
    send: withConsistentBackups(send),

    async *stream(statement) {
      const session = acquireSession();
      try {
        await session.queryAsync(buildBindings(statement));
        for await (const chunk of session.queryStream(statement.sql, { format: statement.format })) yield chunk.raw();
      } finally {
        idle.push(session);
      }
    },

    async close() {
      isClosed = true;
      await drainPending();
      for (const session of sessions) session.close();
      await drainPending();
    },
  };
}
