import { defineConfig } from 'vitest/config';

const patient = { testTimeout: 180_000, hookTimeout: 180_000 };

export default defineConfig({
  test: {
    // Much of a test's time is spent waiting for a command or a server, so no core is kept spare.
    maxWorkers: '100%',
    projects: [
      {
        test: {
          name: 'unit',
          include: ['test/**/*.test.ts'],
          exclude: ['test/{cluster,console,native}/**'],
          ...patient,
        },
      },
      { test: { name: 'cluster', include: ['test/cluster/**/*.test.ts'], fileParallelism: false, ...patient } },
      { test: { name: 'console', include: ['test/console/**/*.test.ts'], fileParallelism: false, ...patient } },
    ],
  },
});
