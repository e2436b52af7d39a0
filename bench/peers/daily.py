"""The daily job in Python: chdb on the same store, Arrow into NumPy, the traced networks under XLA, reasons in Polars.

Its imports and its compilation are not timed. It stores its scores under the model id "peer", and its calls as run 1.
"""

import json
import os
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import chdb
import daily_calls as calls
import daily_features as features
import numpy as np
import polars as pl
import pyarrow as pa
import tensorflow as tf
from daily_features import DAYS, MEASURES, TYPES, WINDOW, F
from daily_reasons import PRICES, reasons
from network import Network
from xla import xp

data, folder, threads = sys.argv[1], sys.argv[2], int(sys.argv[3])
with open(f"{folder}/job.json") as file:
    job = json.load(file)
model, as_of, vocabulary = job["model"], job["day"], job["model"]["vocabulary"]
EPSILON, PIECE = model["settings"]["epsilon"], 8000
np.seterr(all="ignore")
call_members = [{name: np.array(rows, F) for name, rows in member.items()} for member in job["callMembers"]]

# Every batch has the shapes of the traced one, and room for a third more days with actions, so XLA compiles once.
networks = [
    Network(f"{folder}/member-{member}.json", xp, block_diagonal=True) for member in range(len(model["members"]))
]
traced, layouts = networks[0].batches[0], networks[0].layouts
steps = networks[0].steps
BATCH = steps[-1]["shape"][0]
source_of = {
    steps[step["args"][-2]["step"]]["args"][0]: step["args"][-1]["step"]
    for step in steps
    if step["op"] in ("embed", "attend")
}
input_of = {tuple(step["shape"]): f"input{index}" for index, step in enumerate(steps) if step["op"] == "input"}
GROUPS = (1, 2, 4, 8)
room = {}
for target in ("tags", "positions"):
    source = source_of[target]
    for fewest, slots in zip((0, *GROUPS), GROUPS):
        heights = [len(traced[f"days{source}_{had}"]) for had in layouts[source] if fewest < had <= slots]
        room[source, slots] = sum(heights) * 4 // 3 + 32
for network in networks:
    network.layouts = {
        source_of["bids"]: features.used_types(vocabulary),
        source_of["tags"]: GROUPS,
        source_of["positions"]: GROUPS,
    }
constants = {
    f"input{index}": traced[f"input{index}"]
    for index, step in enumerate(steps)
    if step["op"] == "input" and step["shape"][0] == 1
}


@tf.function(jit_compile=True, autograph=False)
def ensemble(batch):
    own = lambda network: {name: tf.constant(values) for name, values in network.weights.items()}
    return tf.add_n([network(own(network), {**constants, **batch}) for network in networks]) / len(networks)


def lay_out_actions(batch, source, days, bags):
    """As `Network.lay_out_actions` does. Says whether the days fitted."""
    starts, counts, ids, values = bags
    count, back, taken = counts[days], np.zeros(BATCH * WINDOW, np.int32), 1
    for fewest, slots in zip((0, *GROUPS), GROUPS):
        chosen, height = np.flatnonzero((count > fewest) & (count <= slots)), room[source, slots]
        if len(chosen) > height:
            return False
        back[chosen] = taken + np.arange(len(chosen))
        taken += height
        rows, sizes = np.zeros(height, np.int32), np.zeros(height, F)
        rows[: len(chosen)], sizes[: len(chosen)] = chosen, count[chosen]
        slot = np.arange(slots)[:, None]
        filled = (slot < sizes).astype(F)
        places, sizes = np.where(filled, starts[days[rows]] + slot, -1), np.maximum(sizes, 1)
        arrays = {"days": rows, "ids": ids[places], "values": values[places], "scale": sizes**-0.5}
        arrays |= {"mask": (filled - 1) * F(1e9), "share": (filled / sizes)[:, None]}
        batch |= {f"{name}{source}_{slots}": array for name, array in arrays.items()}
    batch[f"back{source}"] = back
    return True


def run(inputs, rows, blanked=None):
    """[row, 19]: the intent, satisfaction and the two risks. `blanked` puts an indicator of each row back to usual."""
    outputs, first, size = [np.empty((0, 19), F)], 0, BATCH
    while first < len(rows):
        own = rows[first : first + size]
        days, batch = (own[:, None] * WINDOW + np.arange(WINDOW)).ravel(), {}
        if not all(lay_out_actions(batch, source_of[target], days, inputs[target]) for target in ("tags", "positions")):
            size = size * 3 // 4
            continue
        take = lambda name: inputs[name][np.resize(own, BATCH)]
        parts = [take("days"), take("day_weights"), take("summary"), take("habits")]
        if blanked is not None:
            parts[0][np.arange(len(own)), :, blanked[first : first + size]] = 0
        for part in (parts[0].reshape(-1, 24), parts[1].reshape(-1, 1), *parts[2:]):
            batch[input_of[part.shape]] = part
        ids = take("ids").reshape(1, -1)
        batch[f"ids{source_of['ids']}"], batch[f"values{source_of['ids']}"] = (
            np.maximum(ids, 0),
            (ids >= 0).astype(F)[..., None],
        )
        batch[f"weights{source_of['bids']}"] = take("bids").reshape(BATCH * WINDOW, -1)
        outputs.append(ensemble(batch).numpy()[: len(own)])
        first, size = first + len(own), BATCH
    return np.concatenate(outputs)


sessions = threading.local()


def query(sql):
    if not hasattr(sessions, "own"):
        sessions.own = chdb.connect(f"{data}/clickhouse")
    settings = (
        "output_format_arrow_compression_method = 'none', compile_expressions = 0, compile_aggregate_expressions = 0"
    )
    result = sessions.own.query(f"{sql} SETTINGS {settings}", "ArrowStream")
    return pa.ipc.open_stream(result.bytes()).read_all() if result.size() else None


def read(sql, hashes):
    """Columns as arrays, with `unit` as a place among the piece's units."""
    table = query(sql)
    columns = {name: table[name].to_numpy() for name in table.column_names}
    unit, order = columns["unit"], hashes.argsort()
    runs = np.flatnonzero(np.r_[True, unit[1:] != unit[:-1]])
    columns["unit"] = np.repeat(
        order[np.searchsorted(hashes[order], unit[runs])].astype(np.int32), np.diff(runs, append=len(unit))
    )
    return columns


row_of = lambda target, first: (
    f"transform(target_id, {vocabulary[target]['types']}, range(1, {len(vocabulary[target]['types']) + 1}), 0) + {first}"
)
REPORTS = f"""SELECT cityHash64(unit_id) AS unit, day, toUInt16(end_date) AS endDay, toUnixTimestamp64Milli(reported_at) AS stamp,
  {", ".join(f"toFloat{64 if name == 'cost' else 32}(report.{name}) AS {name}" for name in MEASURES)}
  FROM reports AS report WHERE source = 'default' AND day BETWEEN {as_of + 1 - DAYS} AND {as_of}"""
ACTIONS = f"""WITH action IN ('delete', 'pause') AS stops, newValue < oldValue AS lowered,
    multiIf(stops, 3, action != 'change', 0, lowered, 2, 1) AS move
  SELECT cityHash64(unit_id) AS unit, day, toUnixTimestamp64Milli(time) AS at,
    toInt8(multiIf(target = 'tag', move, target = 'position', 4 + move, target = 'budget', 8 + (stops OR lowered),
      stops, 10, action = 'change', 12, 11)) AS kind,
    toInt8(multiIf(target = 'tag', {row_of("tag", 0)}, target = 'position', {row_of("position", TYPES)}, -1)) AS type,
    toInt8(multiIf(action = 'add', 0, action = 'resume', 4, 1)) AS verb, toInt8(stops) AS isStop,
    ifNull(toFloat32(old_value), toFloat32(nan)) AS oldValue, ifNull(toFloat32(new_value), toFloat32(nan)) AS newValue
  FROM actions FINAL WHERE source = 'default' AND day <= {as_of}"""
MEMBERS = """SELECT cityHash64(unit_id) AS unit, unit_id, advertiser_id, category, murmurHash3_32(advertiser_id) AS home
  FROM units WHERE source = 'default' ORDER BY home, advertiser_id, unit_id"""

sigmoid = lambda logit: 1 / (1 + np.exp(-logit.astype(float)))
calibrated = lambda name, logit: sigmoid(
    model["calibration"][name]["slope"] * logit + model["calibration"][name]["offset"]
)


def scaled(name, values):
    mean, scale = (np.array([column[key] for column in model["scaling"][name]], F) for key in ("mean", "scale"))
    return np.ascontiguousarray(((values - mean) * scale).clip(-6, 6))


def id_rows(members):
    def rows(column, prefix):
        known = {id.removeprefix(prefix): row for row, id in enumerate(vocabulary["ids"]) if id.startswith(prefix)}
        return members[column].replace_strict(known, default=-1, return_dtype=pl.Int32).to_numpy()

    return np.stack(
        [
            rows("unit_id", "unit\tdefault\t"),
            rows("advertiser_id", "advertiser\tdefault\t"),
            rows("category", "category\t"),
        ],
        1,
    )


def score(members):
    np.seterr(all="ignore")
    within, hashes = f" AND bucket BETWEEN {members['home'][0]} AND {members['home'][-1]}", members["unit"].to_numpy()
    advertiser = members["advertiser_id"].rle_id().to_numpy().astype(np.int32)
    own = features.results(read(REPORTS + within, hashes), len(members), as_of)
    actions, firsts = read(ACTIONS + within, hashes), np.flatnonzero(np.diff(advertiser, prepend=-1))
    replayed = features.replay(actions, own, advertiser, as_of, vocabulary)
    account = features.accounts(own, replayed, firsts)
    days, day_weights = features.day_features(own, replayed, EPSILON)
    inputs = {"days": days, "day_weights": np.ascontiguousarray(day_weights[::-1].T), "ids": id_rows(members)}
    inputs |= {"summary": scaled("summary", features.summary(own, replayed, account, advertiser, EPSILON))}
    inputs |= {
        "habits": scaled("habits", account.habits)[advertiser],
        **{name: getattr(replayed, name) for name in ("bids", "tags", "positions")},
    }
    outputs = run(inputs, np.arange(len(members)))

    intent, logit, spending = outputs[:, :15], outputs[:, 17], own.idle == 0
    is_out = (replayed.paused[0] == 1) & (replayed.resumptions < 5)
    floor = is_out * model["pauseFloor"]
    bad = np.maximum(floor, np.where(spending, calibrated("spending", logit), calibrated("quiet", logit)))
    learned = calibrated("lost", outputs[:, 18])
    shortfall = (1 - features.means(own.cost[:, :WINDOW], (0, WINDOW, 0.5))[0] * WINDOW / own.total).clip(0, 1)
    at_risk = np.maximum(floor, learned + model["persistence"] * (shortfall - learned)) * own.total * ~own.ending

    departures = (inputs["day_weights"][:, None] @ days)[:, 0, :15]
    blamed = (abs(departures) >= 0.05) & ((bad > floor) & ~own.ending)[:, None]
    harms = -departures * intent * blamed
    worth_it = spending & (blamed.sum(1) > 1) & (bad >= model["threshold"] / 2)
    rows, columns = np.nonzero(blamed & worth_it[:, None] & (((departures > 0) == PRICES) | (np.arange(15) == 2)))
    harms[rows, columns] = logit[rows] - run(inputs, rows, columns)[:, 17]

    scores = members.select("unit_id", "advertiser_id").with_columns(
        churn_risk=(bad * ~own.ending).round(6),
        satisfaction=sigmoid(outputs[:, 16]).round(4),
        still_spending=spending,
        at_risk=~own.ending & ((bad >= model["threshold"]) | is_out),
        spend_at_risk=at_risk.round(4),
        window_cost=own.total,
        weights=(intent.astype(float) * model["intent"]["found"]).round(3),
        reasons=reasons(
            own,
            replayed,
            account.spenders[advertiser],
            day_weights,
            harms,
            departures,
            intent,
            at_risk,
            model,
            job["words"],
        ),
    )
    path = f"{folder}/scores-{threading.get_ident()}.arrow"
    scores.filter(own.total > EPSILON).write_ipc(path, compat_level=pl.CompatLevel.oldest())
    sessions.own.query(f"""INSERT INTO scores SELECT toDate({as_of}), 'default', unit_id, advertiser_id, churn_risk, NULL, satisfaction,
      still_spending, at_risk, spend_at_risk, window_cost, mapFromArrays({job["indicators"]}, weights), reasons,
      'unit', 'churn', 'peer', false, 1 FROM file('{path}', Arrow) SETTINGS schema_inference_make_columns_nullable = 0""")

    path = f"{folder}/calls-{threading.get_ident()}.arrow"
    columns, is_scored = calls.forecast(own, actions, firsts, as_of, job["callModel"], call_members, job["market"])
    forecasts = pl.DataFrame({"advertiser_id": members["advertiser_id"].gather(firsts), **columns})
    forecasts.filter(is_scored).write_ipc(path, compat_level=pl.CompatLevel.oldest())
    sessions.own.query(f"""INSERT INTO call_scores (source, as_of, run, {", ".join(forecasts.columns)})
      SELECT 'default', toDate({as_of}), 1, * FROM file('{path}', Arrow)
      SETTINGS schema_inference_make_columns_nullable = 0""")


def pieces():
    members = pl.from_arrow(query(MEMBERS))
    home = members["home"].to_numpy()
    cuts = [*np.unique(np.searchsorted(home, home[::PIECE])).tolist(), len(home)]
    return [members[first:until] for first, until in zip(cuts, cuts[1:])]


score(pieces()[0])
start, cpu_start = time.perf_counter(), time.process_time()
# One more than there are cores, as we have, so that reading goes on while the others compute.
with ThreadPoolExecutor(threads + 1) as pool:
    list(pool.map(score, pieces()))
print(json.dumps({"seconds": time.perf_counter() - start, "cpuSeconds": time.process_time() - cpu_start}), flush=True)
os._exit(0)
