/** A client for the few calls of Confluent's schema registry API that we need. */
import type { RecordSchema } from '../../../schemas/avro.ts';
import { UserError } from '../../base/errors.ts';
import { splitCredentials } from '../../base/url-credentials.ts';
import type { Settings } from '../process/settings.ts';
import type { TokenSource } from './oauth.ts';

export interface RegisteredSchema {
  schema: string;
  schemaType?: string;
  subject?: string;
  references?: Array<{ name: string; subject: string; version: number }>;
}

export interface SchemaRegistry {
  /** Fetches the schemas that this one refers to, each before its first use, and then the schema itself. */
  fetchSchemas(id: number, subject?: string): Promise<RegisteredSchema[]>;
  register(subject: string, schema: RecordSchema): Promise<number>;
}

/** The registry's own codes for a subject, version or schema that does not exist. A proxy's 404 has none of them. */
const NOT_FOUND_CODES = [40401, 40402, 40403];

const TIMEOUT_MS = 10_000;

interface RegistryOptions extends Pick<Settings, 'registryContext' | 'registryHeaders'> {
  getToken?: TokenSource;
}

/** A subject in a context is written `:.context:subject`. One that names no context is in that of its parent. */
function qualify(subject: string, parent = ''): string {
  const [context = ''] = /^:\.[^:]*:/.exec(parent) ?? [];
  return subject.startsWith(':.') ? subject : context + subject;
}

/** Throws a UserError only when the registry says that it has no such schema. Any other failure may be temporary. */
export function openSchemaRegistry(address: string, options: RegistryOptions = {}): SchemaRegistry {
  const { registryContext, registryHeaders, getToken } = options;
  const { url, login } = splitCredentials(address);
  const ownContext = registryContext ? `:.${registryContext.replace(/^\./, '')}:` : '';

  async function call<Result>(path: string, body?: string): Promise<Result> {
    // A token that cannot be had is an outage, so its UserError must not pass for a missing schema.
    const token = await getToken?.().catch((error) => Promise.reject(new Error(error.message)));
    const authorization = token ? { authorization: `Bearer ${token}` } : login;
    const headers = { 'content-type': 'application/vnd.schemaregistry.v1+json', ...registryHeaders, ...authorization };
    const request = { method: body ? 'POST' : 'GET', headers, body, signal: AbortSignal.timeout(TIMEOUT_MS) };
    const response = await fetch(url.origin + url.pathname.replace(/\/$/, '') + path, request).catch((error) => {
      throw new Error(`The schema registry at ${url.origin} does not answer: ${(error.cause ?? error).message}`);
    });
    if (response.ok) return response.json();
    const { error_code, message = response.statusText } = await response.json().catch(() => ({}));
    const problem = `The schema registry answered ${path} with ${response.status}: ${message}`;
    throw NOT_FOUND_CODES.includes(error_code) ? new UserError('not-found', problem) : new Error(problem);
  }

  /** Where two versions of one name are referred to, the first one met serves both, as in Confluent's Java client. */
  async function fetchWithReferences(path: string, subject: string, seen: Set<string>): Promise<RegisteredSchema[]> {
    const found = await call<RegisteredSchema>(path);
    const schemas: RegisteredSchema[] = [];
    for (const reference of found.references ?? []) {
      if (seen.has(reference.name)) continue;
      seen.add(reference.name);
      const qualified = qualify(reference.subject, qualify(found.subject ?? '', subject));
      const versionPath = `/subjects/${encodeURIComponent(qualified)}/versions/${reference.version}?deleted=true`;
      schemas.push(...(await fetchWithReferences(versionPath, qualified, seen)));
    }
    return [...schemas, found];
  }

  return {
    fetchSchemas(id, subject = '') {
      const qualified = qualify(subject, ownContext);
      const query = qualified && `?subject=${encodeURIComponent(qualified)}`;
      return fetchWithReferences(`/schemas/ids/${id}${query}`, qualified, new Set());
    },
    async register(subject, schema) {
      const body = JSON.stringify({ schema: JSON.stringify(schema) });
      const path = `/subjects/${encodeURIComponent(qualify(subject, ownContext))}/versions`;
      return (await call<{ id: number }>(path, body)).id;
    },
  };
}
