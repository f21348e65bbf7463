#!/usr/bin/env node
import { main } from '../dist/cli/index.js';
import { logUncaughtErrors } from '../dist/cli/process.js';

logUncaughtErrors();
await main(process.argv);
