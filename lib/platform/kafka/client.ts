/**
 * Configures kafkajs with the user's TLS and SASL settings, and with our compression codecs. kafkajs is
 * no longer maintained, so the build applies our repairs from infra/patches and bundles the result.
 */
import { readFileSync } from 'node:fs';
import kafkajs, { type Kafka, type KafkaConfig, type SASLOptions } from 'kafkajs';
import type { Logger } from 'pino';
import { codecs } from './codecs.ts';
import { createBearerAuthenticator, createMskTokenSource, createOauthTokenSource } from './oauth.ts';
import type { KafkaSettings } from './settings.ts';

const { CompressionCodecs, CompressionTypes, logLevel } = kafkajs;

for (const [name, codec] of Object.entries(codecs)) {
  CompressionCodecs[CompressionTypes[name as keyof typeof codecs]] = () => codec;
}

function buildSaslOptions(settings: KafkaSettings): KafkaConfig['sasl'] {
  const { kafkaSasl: mechanism, kafkaUsername: username, kafkaPassword: password } = settings;
  if (mechanism !== 'oauthbearer' && mechanism !== 'aws-msk-iam') {
    return username ? ({ mechanism, username, password } as SASLOptions) : undefined;
  }
  const getToken =
    mechanism === 'oauthbearer' ? createOauthTokenSource(settings) : createMskTokenSource(settings.kafkaBrokers);
  const authenticationProvider = createBearerAuthenticator(getToken, settings.kafkaSaslExtensions);
  return { mechanism: 'oauthbearer', authenticationProvider };
}

function loadSecurityOptions(settings: KafkaSettings): Pick<KafkaConfig, 'ssl' | 'sasl'> {
  const sasl = buildSaslOptions(settings);
  const ca = settings.kafkaCaFile && readFileSync(settings.kafkaCaFile);
  const cert = settings.kafkaCertFile && readFileSync(settings.kafkaCertFile);
  const key = settings.kafkaKeyFile && readFileSync(settings.kafkaKeyFile);
  // A password or a token is never sent in the clear unless the user has explicitly switched TLS off.
  const usesTls = settings.kafkaTls ?? Boolean(ca || cert || sasl);
  return { ssl: usesTls && { ca, cert, key }, sasl };
}

export function createKafkaClient(settings: KafkaSettings, log: Logger): Kafka {
  return new kafkajs.Kafka({
    clientId: settings.prefix,
    brokers: settings.kafkaBrokers.split(/,\s*/),
    ...loadSecurityOptions(settings),
    connectionTimeout: 10_000,
    // Only brief failures are retried here. Callers wait out longer ones, and log them.
    retry: { retries: 4, initialRetryTime: 100, maxRetryTime: 1000 },
    logLevel: logLevel.WARN,
    logCreator:
      () =>
      ({ log: { message, error, topic, partition } }) => {
        // kafkajs's other warnings end in an error that we report. After this one it silently carries on.
        if (!message.startsWith('Offset out of range')) return log.debug({ error }, message);
        log.error(
          { topic, partition },
          'messages left Kafka before they were read, and reading goes on from the oldest',
        );
      },
  });
}
