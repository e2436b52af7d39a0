// kafkajs with the patch that our build applies (infra/patches). It fetches and commits, and neither decodes nor stores.
import kafkajs from 'kafkajs';

const kafka = new kafkajs.Kafka({ brokers: [process.env.ADKEEP_KAFKA_BROKERS], logLevel: kafkajs.logLevel.ERROR });
const consumer = kafka.consumer({ groupId: process.argv[2], maxBytes: 1 << 20 });
await consumer.subscribe({ topic: 'adkeep.reports', fromBeginning: true });
console.log('ready');
await consumer.run({ eachBatch: async () => {} });
