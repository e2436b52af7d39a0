/** Runs once before the cluster's tests, whose files run in parallel. */
export { installServers as setup } from '../../infra/servers/index.ts';
