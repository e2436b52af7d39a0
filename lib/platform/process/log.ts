import { type DestinationStream, type Logger, pino } from 'pino';

/** The settings that hold a secret. A webhook's address is one: whoever has it can post there. */
const SECRET_SETTING = /^ADKEEP_.*(TOKEN|SECRET|PASSWORD|(WEBHOOK|SLACK)_URL)$/;
const PASSWORD_IN_URL = /(:\/\/[^\s/:@"]*:)[^\s/"]+@/g;
/** Blanking anything shorter would garble ordinary words. */
const SHORTEST_SECRET = 8;

/**
 * JSON lines. We never log a secret ourselves, but a library's error may quote one, so each finished line is cleaned.
 */
export function createLog(
  service: string,
  level: string,
  environment: NodeJS.ProcessEnv = process.env,
  output: DestinationStream = process.stderr,
): Logger {
  const secrets = Object.entries(environment)
    .filter(([name, value = '']) => SECRET_SETTING.test(name) && value.length >= SHORTEST_SECRET)
    .map(([, value]) => JSON.stringify(value).slice(1, -1));
  const clean = (line: string): string =>
    secrets.reduce((text, secret) => text.replaceAll(secret, '[secret]'), line).replace(PASSWORD_IN_URL, '$1[secret]@');
  return pino(
    {
      level,
      base: { service, pid: process.pid },
      timestamp: pino.stdTimeFunctions.isoTime,
      formatters: { level: (label) => ({ level: label }) },
      hooks: { streamWrite: clean },
    },
    output,
  );
}
