// kafkajs as it comes: it fetches and commits, and neither decodes nor stores.
import kafkajs from 'kafkajs';

const { ADKEEP_KAFKA_BROKERS, ADKEEP_PREFIX, ADKEEP_REPORTS_TOPIC } = process.env;
const kafka = new kafkajs.Kafka({ brokers: [ADKEEP_KAFKA_BROKERS], logLevel: kafkajs.logLevel.ERROR });
const consumer = kafka.consumer({ groupId: `${ADKEEP_PREFIX}.reports`, maxBytes: 2 << 20 });
await consumer.subscribe({ topic: ADKEEP_REPORTS_TOPIC, fromBeginning: true });
console.log('ready');
await consumer.run({ eachBatch: async () => {} });
