/** The embedded engine. Import it on the main thread only: a worker that loads chdb and exits hangs the next query. */
import { randomUUID } from 'node:crypto';
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { drainPending, Session } from 'chdb';
import { ENGINE_SETTINGS, type Engine, type Statement, type Value } from './engine.ts';

/** Parameters that are already in ClickHouse's text form, as they come over HTTP. */
export type SpelledStatement = Statement & { spelled?: Record<string, string> };

export interface Chdb extends Engine {
  send(statement: SpelledStatement): Promise<Uint8Array>;
  stream(statement: SpelledStatement): AsyncIterable<Uint8Array>;
}

const ESCAPES: Record<string, string> = {
  '\\': '\\\\',
  "'": "\\'",
  '\t': '\\t',
  '\n': '\\n',
  '\r': '\\r',
  '\0': '\\0',
};
const escaped = (text: string): string => text.replace(/[\\'\t\n\r\0]/g, (character) => ESCAPES[character]);
const quoted = (text: string): string => `'${escaped(text)}'`;

function spell(value: Value, isNested = false): string {
  if (Array.isArray(value)) return `[${value.map((item) => spell(item, true))}]`;
  if (value === null) return isNested ? 'NULL' : '\\N';
  if (typeof value === 'string') return isNested ? quoted(value) : escaped(value);
  return String(value);
}

/**
 * Binds by `SET param_NAME`, which is private to a session. chdb's own binding runs one query at a time in the whole
 * process, so a live lookup would wait behind every scan.
 */
function bindings({ sql, params = {}, spelled = {} }: SpelledStatement): string {
  const names = new Set(Array.from(sql.matchAll(/\{(\w+):/g), ([, name]) => name));
  const assignments = [...names].map((name) => {
    if (params[name] === undefined && spelled[name] === undefined) throw new Error(`No value for {${name}} in ${sql}`);
    return `param_${name} = ${quoted(spelled[name] ?? spell(params[name]))}`;
  });
  return names.size ? `SET ${assignments};` : '';
}

/** Compiling expressions and consulting statistics pay on a large server. Here they cost more than most queries take. */
const SMALL_MACHINE = {
  compile_expressions: 0,
  compile_aggregate_expressions: 0,
  compile_sort_description: 0,
  use_statistics: 0,
  max_query_size: 2 ** 26,
};

/** ClickHouse backs up one table after another. Writes wait meanwhile, so that all tables are of one moment. */
function withQuietBackups(send: Chdb['send']): Chdb['send'] {
  const writes = new Set<Promise<unknown>>();
  let backup: Promise<unknown> | undefined;
  return (statement) => {
    if (/^\s*(SELECT|WITH)\b/.test(statement.sql)) return send(statement);
    const isBackup = statement.sql.startsWith('BACKUP');
    const sent = Promise.all(isBackup ? writes : [backup]).then(() => send(statement));
    const ended: Promise<unknown> = sent.catch(() => {}).then(() => writes.delete(ended));
    writes.add(ended);
    if (isBackup) backup = ended;
    return sent;
  };
}

/** Throws if another process holds the folder. */
export function openChdb(folder: string): Chdb {
  const settings = { ...ENGINE_SETTINGS, ...SMALL_MACHINE, 'backups.allowed_path': '/' };
  const connectionArgs = Object.entries(settings).map(([name, value]) => `--${name}=${value}`);
  const sessions: Session[] = [];
  const idle: Session[] = [];
  let isClosed = false;

  /** A session does one thing at a time, and costs under a millisecond, so each statement in flight has its own. */
  function borrow(): Session {
    if (isClosed) throw new Error('The store is closed.');
    if (idle.length === 0) {
      sessions.push(new Session(folder, { connectionArgs }));
      return sessions[sessions.length - 1];
    }
    return idle.pop() as Session;
  }

  async function run(sql: string, format?: string): Promise<Uint8Array> {
    const session = borrow();
    try {
      return (await session.queryAsync(sql, { format })).bytes();
    } finally {
      idle.push(session);
    }
  }

  /** chdb takes binary rows only from a file. It is written at once, since queries may hold all of libuv's threads. */
  async function insert({ sql, format, token }: Statement, body: Uint8Array): Promise<Uint8Array> {
    const path = join(folder, 'tmp', `tmp-${randomUUID()}`);
    // ClickHouse reads the path as a glob, and inserts nothing if it matches nothing. `?` matches any one character.
    const glob = path.replace(/[*{}\\]/g, '?');
    const deduplication = token === undefined ? '' : `SETTINGS insert_deduplication_token = ${quoted(token)}`;
    try {
      writeFileSync(path, body);
      return await run(`${sql} FROM INFILE ${quoted(glob)} ${deduplication} FORMAT ${format}`);
    } finally {
      rmSync(path, { force: true });
    }
  }

  const send = async (statement: SpelledStatement): Promise<Uint8Array> =>
    statement.body ? insert(statement, statement.body) : run(bindings(statement) + statement.sql, statement.format);

  idle.push(borrow());
  return {
    send: withQuietBackups(send),

    async *stream(statement) {
      const session = borrow();
      try {
        await session.queryAsync(bindings(statement));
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
