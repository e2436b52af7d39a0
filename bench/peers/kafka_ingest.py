"""Kafka to ClickHouse in Python: librdkafka fetches on its own thread, fastavro decodes, Arrow makes the columns, and
a second thread inserts one batch while the next is decoded. Offsets move after the insert. It does the same two small
bookkeeping statements as adkeep, and checks less: only what the Arrow types refuse."""

import io
import json
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlencode

import fastavro
import pyarrow as pa
import pyarrow.compute as pc
import urllib3
from confluent_kafka import Consumer

BATCH = 20_000
NO_END_GIVEN = "2149-06-06"
NO_PLANNED_END = "2149-06-05"
MONEY = ["cost", "revenue", "gmv"]
NUMBERS = MONEY + ["impressions", "clicks", "conversions", "carts", "favorites"]
TEXT = "date unit_id advertiser_id category source segment reported_at end_date unit_name advertiser_name owner currency".split()
SIGNALS = ("signals", pa.map_(pa.string(), pa.float64()))
ROW = pa.struct([(name, pa.float64()) for name in NUMBERS] + [(name, pa.string()) for name in TEXT] + [SIGNALS])

settings = json.loads(sys.argv[1])
http = urllib3.PoolManager()
store = urllib3.util.parse_url(settings["ADKEEP_CLICKHOUSE_URL"])
login = urllib3.make_headers(basic_auth=store.auth)


def send(body, query=None):
    # Like adkeep, it leaves rows with equal keys to a later merge.
    parameters = {"database": store.path[1:], "optimize_on_insert": 0, **({"query": query} if query else {})}
    url = f"http://{store.netloc}/?{urlencode(parameters)}"
    response = http.request("POST", url, body=body, headers=login)
    assert response.status == 200, response.data
    return response.data


class Schemas(dict):
    def __missing__(self, frame):
        found = http.request("GET", f"{settings['ADKEEP_REGISTRY_URL']}/schemas/ids/{int.from_bytes(frame, 'big')}")
        self[frame] = fastavro.parse_schema(json.loads(found.json()["schema"]))
        return self[frame]


def insert(rows, offsets):
    closed = int(send("SELECT max(day) FROM days FINAL WHERE state = 'closed' FORMAT TSV"))
    stamp = time.time_ns() // 1000
    columns = {name: rows.field(name).fill_null(0) for name in NUMBERS}
    columns |= {name: rows.field(name).fill_null("") for name in TEXT}
    columns |= {name: columns[name].cast(pa.decimal128(18, 6)) for name in MONEY}
    end_dates = rows.field("end_date").fill_null(NO_END_GIVEN)
    columns |= {
        "signals": rows.field("signals"),
        "source": rows.field("source").fill_null("default"),
        "date": rows.field("date").cast(pa.date32()),
        "end_date": pc.if_else(pc.equal(end_dates, ""), NO_PLANNED_END, end_dates).cast(pa.date32()),
        "reported_at": rows.field("reported_at").fill_null("1970-01-01T00:00:00Z").cast(pa.timestamp("ms", "UTC")),
        "delivery": pa.repeat(stamp, len(rows)),
        "arrival": pa.arange(stamp, stamp + len(rows)),
        "known": pa.repeat(closed, len(rows)),
    }
    table = pa.table(columns)
    body = pa.BufferOutputStream()
    with pa.ipc.new_stream(body, table.schema) as writer:
        writer.write_table(table)
    send(memoryview(body.getvalue()), f"INSERT INTO reports ({','.join(columns)}) FORMAT ArrowStream")
    days = pc.unique(columns["date"]).cast(pa.int32()).to_pylist()
    send("".join(f"default\t{day}\t1\ttrue\n" for day in days), "INSERT INTO day_changes (source, day, changes, streamed) FORMAT TSV")
    consumer.commit(offsets=offsets, asynchronous=False)


consumer = Consumer(
    {
        "bootstrap.servers": settings["ADKEEP_KAFKA_BROKERS"],
        "group.id": settings["group"],
        "auto.offset.reset": "earliest",
        "enable.auto.commit": False,
        # The default makes the fetcher sleep for a second whenever its queue is full.
        "fetch.queue.backoff.ms": 10,
    }
)
consumer.subscribe(["adkeep.reports"])
schemas = Schemas()
inserter = ThreadPoolExecutor(1)
inserting = inserter.submit(int)
read = fastavro.schemaless_reader
while True:
    values = [message.value() for message in consumer.consume(BATCH, 0.05)]
    rows = pa.array([read(io.BytesIO(value[5:]), schemas[value[:5]]) for value in values], ROW)
    inserting.result()
    if values:
        inserting = inserter.submit(insert, rows, consumer.position(consumer.assignment()))
