/** The services of a cluster. The names stand apart from the code, so that --help can list them without loading it. */
export const SERVICE_NAMES = ['ingest', 'scorer', 'trainer', 'api', 'auction', 'auction-log'] as const;

export type ServiceName = (typeof SERVICE_NAMES)[number];
