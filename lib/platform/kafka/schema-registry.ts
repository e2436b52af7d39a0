/** A client for the few calls of Confluent's schema registry API that we need. */
import type { RecordSchema } from '../../../schemas/avro.ts';
import { UserError } from '../../base/errors.ts';
import { splitCredentials } from '../../base/url-credentials.ts';

export interface RegisteredSchema {
  schema: string;
  schemaType?: string;
  references?: Array<{ subject: string; version: number }>;
}

export interface SchemaRegistry {
  /** Fetches the schemas that this one refers to, each before its first use, and then the schema itself. */
  fetchSchemas(id: number): Promise<RegisteredSchema[]>;
  register(subject: string, schema: RecordSchema): Promise<number>;
}

/** The registry's own codes for a subject, version or schema that does not exist. A proxy's 404 has none of them. */
const NOT_FOUND_CODES = [40401, 40402, 40403];

const TIMEOUT_MS = 10_000;

/** Throws a UserError only when the registry says that it has no such schema. Any other failure may be temporary. */
export function openSchemaRegistry(address: string): SchemaRegistry {
  const { url, login } = splitCredentials(address);
  const headers = { 'content-type': 'application/vnd.schemaregistry.v1+json', ...login };

  async function call<Result>(path: string, body?: string): Promise<Result> {
    const request = { method: body ? 'POST' : 'GET', headers, body, signal: AbortSignal.timeout(TIMEOUT_MS) };
    const response = await fetch(url.origin + url.pathname.replace(/\/$/, '') + path, request).catch((error) => {
      throw new Error(`The schema registry at ${url.origin} does not answer: ${(error.cause ?? error).message}`);
    });
    if (response.ok) return response.json();
    const { error_code, message = response.statusText } = await response.json().catch(() => ({}));
    const problem = `The schema registry answered ${path} with ${response.status}: ${message}`;
    throw NOT_FOUND_CODES.includes(error_code) ? new UserError('not-found', problem) : new Error(problem);
  }

  async function fetchWithReferences(path: string): Promise<RegisteredSchema[]> {
    const found = await call<RegisteredSchema>(path);
    const referenced = (found.references ?? []).map(({ subject, version }) =>
      fetchWithReferences(`/subjects/${encodeURIComponent(subject)}/versions/${version}?deleted=true`),
    );
    return [...(await Promise.all(referenced)).flat(), found];
  }

  return {
    fetchSchemas: (id) => fetchWithReferences(`/schemas/ids/${id}`),
    async register(subject, schema) {
      const body = JSON.stringify({ schema: JSON.stringify(schema) });
      return (await call<{ id: number }>(`/subjects/${encodeURIComponent(subject)}/versions`, body)).id;
    },
  };
}
