import { defineConfig } from 'vitest/config';

const common = {
  testTimeout: 30_000,
  hookTimeout: 30_000,
  // Loading the source anew for each file would take a quarter of the run.
  isolate: false,
  setupFiles: 'test/support/remembered-hashes.js',
};

export default defineConfig({
  test: {
    maxWorkers: '100%',
    reporters: ['default', './test/support/tally-reporter.js'],
    slowTestThreshold: 5000,
    projects: [
      {
        test: {
          ...common,
          name: 'node',
          include: ['test/**/*.test.js'],
          exclude: ['test/system/**', '**/*.postgres.test.js'],
        },
      },
      {
        test: {
          ...common,
          name: 'postgres',
          include: ['test/**/*.test.js'],
          // These have no database, or are about SQLite's files.
          exclude: ['test/system/**', 'test/agent/**', 'test/**/*.sqlite.test.js'],
          globalSetup: 'test/support/postgres-setup.js',
        },
      },
      {
        test: {
          name: 'system',
          include: ['test/system/**/*.test.js'],
          testTimeout: 600_000,
          hookTimeout: 600_000,
          // Each file has namespaces of its own. More than two emulated labs at once would starve their guests.
          maxWorkers: 2,
          sequence: { groupOrder: 1 },
        },
      },
    ],
  },
});
