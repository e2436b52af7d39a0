/** Creates a service's logger, which writes JSON lines and redacts secrets. */
import { type DestinationStream, type Logger, pino } from 'pino';

/** Matches the settings that hold a secret. A webhook's URL is one, because whoever has it can post there. */
const SECRET_SETTING = /^ADKEEP_.*(TOKEN|SECRET|PASSWORD|(WEBHOOK|SLACK)_URL)$/;
const PASSWORD_IN_URL = /(:\/\/[^\s/:@"]*:)[^\s/"]+@/g;
/** Redacting anything shorter would garble ordinary words. */
const MIN_SECRET_LENGTH = 8;

/** We never log a secret ourselves, but a library's error may quote one, so every finished line is redacted. */
export function createLog(
  service: string,
  level: string,
  environment: NodeJS.ProcessEnv = process.env,
  output: DestinationStream = process.stderr,
): Logger {
  const secrets = Object.entries(environment)
    .filter(([name, value = '']) => SECRET_SETTING.test(name) && value.length >= MIN_SECRET_LENGTH)
    .map(([, value]) => JSON.stringify(value).slice(1, -1));
  const redact = (line: string): string =>
    secrets.reduce((text, secret) => text.replaceAll(secret, '[secret]'), line).replace(PASSWORD_IN_URL, '$1[secret]@');
  return pino(
    {
      level,
      base: { service, pid: process.pid },
      timestamp: pino.stdTimeFunctions.isoTime,
      formatters: { level: (label) => ({ level: label }) },
      hooks: { streamWrite: redact },
    },
    output,
  );
}
