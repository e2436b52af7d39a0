"""A Kafka client that is not ours: librdkafka with Confluent's Avro serializers. Its job is JSON on stdin."""
import datetime
import decimal
import json
import sys
import uuid

from confluent_kafka import Consumer, Producer
from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroDeserializer, AvroSerializer
from confluent_kafka.serialization import MessageField, SerializationContext

NATIVE = {"$date": datetime.date.fromisoformat, "$time": datetime.datetime.fromisoformat, "$decimal": decimal.Decimal, "$long": int}


def native(value):
    return next((NATIVE[key](value[key]) for key in value if key in NATIVE), value)


def produce(part):
    """Sends records, in one transaction if asked."""
    producer = Producer({"bootstrap.servers": job["brokers"], "linger.ms": 50, **part.get("config", {})})
    serialize = AvroSerializer(registry, json.dumps(part["schema"]))
    transactional = "transactional.id" in part.get("config", {})
    if transactional:
        producer.init_transactions()
        producer.begin_transaction()
    for record in part["records"]:
        producer.produce(job["topic"], serialize(record, context), str(record.get("unit_id")))
    assert producer.flush(60) == 0
    if transactional:
        producer.abort_transaction() if part.get("abort") else producer.commit_transaction()


def consume(count):
    """Prints the records of the first `count` distinct messages."""
    consumer = Consumer({"bootstrap.servers": job["brokers"], "group.id": str(uuid.uuid4()), "auto.offset.reset": "earliest"})
    consumer.subscribe([job["topic"]])
    deserialize = AvroDeserializer(registry)
    records = {}
    while len(records) < count:
        message = consumer.poll(120)
        assert message is not None and not message.error()
        records[message.value()] = deserialize(message.value(), context)
    consumer.close()
    print(json.dumps(list(records.values())))


job = json.load(sys.stdin, object_hook=native)
registry = SchemaRegistryClient({"url": job["registry"]})
context = SerializationContext(job["topic"], MessageField.VALUE)
for part in job.get("produce", []):
    produce(part)
if "consume" in job:
    consume(job["consume"])
