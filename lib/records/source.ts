/** The source of records that name none. */
export const DEFAULT_SOURCE = 'default';
