/** The options of the commands that listen on a port. */
import type { Command } from 'commander';
import { integerOption } from './command.ts';

export interface Address {
  port?: number;
  host?: string;
}

export const portOption = integerOption(0, 65_535);

export const addAddressOptions = (command: Command): Command =>
  command
    .option('--port <n>', 'the port, or 0 for any that is free (for serve, 8484 unless set)', portOption)
    .option('--host <address>', 'where to listen (default: 127.0.0.1)');
