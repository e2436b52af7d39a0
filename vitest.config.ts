import { defineConfig } from 'vitest/config';

const TIMEOUTS = { testTimeout: 180_000, hookTimeout: 180_000 };
/** These need more than Node, so each has a script of its own. */
const SEPARATE_SUITES = ['cluster', 'console', 'native'];

export default defineConfig({
  test: {
    // Much of a test's time is spent waiting for a command or a server, so no core is kept spare.
    maxWorkers: '100%',
    globalSetup: 'test/support/start-clickhouse.ts',
    projects: [
      {
        test: { name: 'unit', include: ['test/**/*.test.ts'], exclude: [`test/{${SEPARATE_SUITES}}/**`], ...TIMEOUTS },
      },
      {
        test: {
          name: 'cluster',
          include: ['test/cluster/*.test.ts'],
          globalSetup: 'test/cluster/install-servers.ts',
          ...TIMEOUTS,
        },
      },
      { test: { name: 'console', include: ['test/console/*.test.ts'], ...TIMEOUTS } },
      { test: { name: 'native', include: ['test/native/*.test.ts'], fileParallelism: false, ...TIMEOUTS } },
    ],
  },
});
