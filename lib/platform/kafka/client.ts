/** kafkajs, with the codecs that it lacks and the user's TLS and SASL settings. */
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { decompress as unzstd } from 'fzstd';
import kafkajs, { type Kafka, type KafkaConfig, type SASLOptions } from 'kafkajs';
import type { Logger } from 'pino';
import type { StreamSettings } from './settings.ts';
import './internals.ts';

const require = createRequire(import.meta.url);
const { CompressionCodecs, CompressionTypes, logLevel } = kafkajs;

CompressionCodecs[CompressionTypes.Snappy] = require('kafkajs-snappy');
CompressionCodecs[CompressionTypes.LZ4] = new (require('@2l/kafkajs-lz4'))().codec;
CompressionCodecs[CompressionTypes.ZSTD] = () => ({
  decompress: async (bytes: Buffer) => Buffer.from(unzstd(bytes)),
});

function security(settings: StreamSettings): Pick<KafkaConfig, 'ssl' | 'sasl'> {
  const { kafkaSasl: mechanism, kafkaUsername: username, kafkaPassword: password } = settings;
  const [ca, cert, key] = [settings.kafkaCaFile, settings.kafkaCertFile, settings.kafkaKeyFile].map(
    (file) => file && readFileSync(file),
  );
  // A password never travels in the clear unless TLS is switched off by name.
  const usesTls = settings.kafkaTls ?? Boolean(ca || cert || password);
  return {
    ssl: usesTls && { ca, cert, key },
    sasl: username ? ({ mechanism, username, password } as SASLOptions) : undefined,
  };
}

export function kafkaClient(settings: StreamSettings, log: Logger): Kafka {
  return new kafkajs.Kafka({
    clientId: settings.prefix,
    brokers: settings.kafkaBrokers.split(/,\s*/),
    ...security(settings),
    connectionTimeout: 10_000,
    // Only brief trouble is retried here. Callers wait out the rest, and say so in the log.
    retry: { retries: 4, initialRetryTime: 100, maxRetryTime: 1000 },
    logLevel: logLevel.WARN,
    logCreator:
      () =>
      ({ log: { message, error, topic, partition } }) => {
        // Its other complaints end in an error that we report. After this one it just goes on.
        if (!message.startsWith('Offset out of range')) return log.debug({ error }, message);
        log.error(
          { topic, partition },
          'messages left Kafka before they were read, and reading goes on from the oldest',
        );
      },
  });
}
