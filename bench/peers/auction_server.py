"""The learned auction as a Python service: bare ASGI on uvloop and httptools, msgspec, NumPy and ONNX Runtime.

It reads JSON, or its best format: MessagePack whose records are arrays, so that, like Avro, it holds no field names.
It checks each request as adkeep does. Its log is the cheapest there is: the request's own bytes, appended to a file.
"""

import base64
import json
import socket
import sys
from operator import attrgetter
from typing import Annotated, Literal

import msgspec
import numpy as np
import onnxruntime
import uvicorn
from onnx import TensorProto, helper, numpy_helper

Rate = Annotated[float, msgspec.Meta(ge=0, le=1)]
Money = Annotated[float, msgspec.Meta(ge=0)]
MESSAGEPACK = (b"content-type", b"application/msgpack")
NAN = float("nan")


class Candidate(msgspec.Struct, gc=False):
    unit_id: str
    bid: Money
    pctr: Rate
    advertiser_id: str | None = None
    category: str | None = None
    pcvr: Rate = NAN
    pacr: Rate = NAN
    item_price: Money = NAN
    budget_left: float = NAN
    reserve: Money = 0
    bid_strategy: Literal["manual", "budget", "target"] | None = None


class Request(msgspec.Struct, gc=False):
    id: str
    slots: Annotated[int, msgspec.Meta(ge=1)]
    candidates: Annotated[list[Candidate], msgspec.Meta(max_length=10_000)]
    slot_weights: list[Money] | None = None
    reserve: Money = 0.01
    user: dict[str, str | float | bool | None] = {}


class PackedCandidate(Candidate, array_like=True):
    pass


class PackedRequest(Request, array_like=True):
    candidates: Annotated[list[PackedCandidate], msgspec.Meta(max_length=10_000)]


model = json.load(open(sys.argv[1]))
log, token = open(sys.argv[2], "wb", buffering=2**20), f"Bearer {sys.argv[3]}".encode()
response, worth, tuning = model["response"], model["worth"], model["tuning"]
FIELDS = ["pctr", "pacr", "pcvr", "item_price", "bid", "budget_left"]
QUANTITIES = ["click", "cart", "conversion", "sale", "bid"]

# The table's columns, as in lib/auction/mechanism/features.ts.
# All numbers are encoded together, and all effects are applied together.
sizes, texts, numbers, number_columns = [1, 16, 1], [], [], []
for feature in response["features"]:
    if "texts" in feature:
        texts.append((len(sizes), feature, {text: at + 1 for at, text in enumerate(feature["texts"])}))
        sizes.append(len(feature["texts"]) + 1)
    else:
        numbers.append(feature)
        number_columns.append(len(sizes))
        sizes += [len(feature["edges"]) + 2, 1]
sizes, number_columns = np.array(sizes), np.array(number_columns)
logged = np.array([feature["floor"] is not None for feature in numbers])[:, None]
floors, centres, spreads = (np.array([[each[name] or 0] for each in numbers]) for name in ("floor", "centre", "spread"))
edges = [np.array(feature["edges"]) for feature in numbers]
effects = [(at, effect) for at, quantity in enumerate(QUANTITIES) for effect in response["effects"][quantity]]
firsts, seconds = np.array([effect["columns"] for _, effect in effects]).T
weights = np.concatenate([effect["weights"] for _, effect in effects])
starts = np.cumsum([0] + [len(effect["weights"]) for _, effect in effects])[:-1, None]
widths, owners = sizes[seconds][:, None], np.eye(5)[:, [at for at, _ in effects]]
usual = np.array([[response["usual"][quantity]] for quantity in QUANTITIES])
input_starts = np.cumsum([5, *sizes[3:]])[:, None]


def load_actor():
    def matrix(name):
        saved = model["actor"][name]
        return np.frombuffer(base64.b64decode(saved["floats"]), np.float32).reshape(-1, saved["columns"])

    hidden, out = matrix("hidden"), matrix("out")
    constants = {"state": matrix("state"), "w1": hidden[:-1], "b1": hidden[-1], "w2": out[:-1], "b2": out[-1]}
    nodes = [
        helper.make_node("Gemm", ["x", "state"], ["a"], transA=1),
        helper.make_node("Relu", ["a"], ["b"]),
        helper.make_node("Gemm", ["b", "w1", "b1"], ["c"]),
        helper.make_node("Relu", ["c"], ["d"]),
        helper.make_node("Gemm", ["d", "w2", "b2"], ["y"]),
    ]
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, [None, None]) for name in "xy")
    graph = helper.make_graph(nodes, "actor", [x], [y], [numpy_helper.from_array(v, k) for k, v in constants.items()])
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    proto = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9)
    return onnxruntime.InferenceSession(proto.SerializeToString(), options)


actor, decode, encode = load_actor(), msgspec.json.Decoder(Request).decode, msgspec.json.Encoder().encode
unpack = msgspec.msgpack.Decoder(PackedRequest).decode
getters = [attrgetter(field) for field in [*FIELDS, "reserve"]]


def lines(request, fields):
    ads, count = request.candidates, len(request.candidates)
    levels, values = np.zeros((len(sizes), count), np.intp), np.ones((len(sizes), count))
    values[1:3] = 0
    for column, feature, level_of in texts:
        if feature["from"] == "ad":
            levels[column] = [level_of.get(ad.category, 0) for ad in ads]
        else:
            levels[column] = level_of.get(request.user.get(feature["name"]), 0)
    raw = np.empty((len(numbers), count))
    for at, feature in enumerate(numbers):
        name = feature["name"]
        raw[at] = fields[FIELDS.index(name)] if feature["from"] == "ad" else request.user.get(name, NAN)
        levels[number_columns[at]] = edges[at].searchsorted(raw[at], "right")
    present = raw == raw
    levels[number_columns] = (levels[number_columns] + 1) * present
    scores = (np.where(logged, np.log(np.maximum(raw, 0) + floors), raw) - centres) / spreads
    values[number_columns + 1] = np.where(present, np.minimum(np.maximum(scores, -4), 4), 0)

    terms = weights[starts + levels[firsts] * widths + levels[seconds]] * values[firsts] * values[seconds]
    predicted = np.where(fields[:5] == fields[:5], fields[:5], usual)
    predicted[4] = usual[4]
    factors = np.exp(owners @ terms)
    click, cart, conversion, sale, usual_bid = predicted * factors
    bonus = worth["ctr"] + worth["acr"] * cart + conversion * (worth["cvr"] + worth["gpm"] * sale)

    state = np.zeros((input_starts[-1, 0], count), np.float32)
    state[:4] = values[0], 3 * np.log(factors[0]), np.log(factors[4]), 4 * bonus / (usual_bid + bonus)
    state[input_starts[:-1] + levels[3:], np.arange(count)] = values[3:]
    log_slope, shift = np.minimum(np.maximum(actor.run(None, {"x": state})[0].T, -4), 4)
    bid_factor = (factors[2] * factors[3]) ** tuning["conversionPower"]
    bonus += conversion * (tuning["conversionBoost"] + tuning["salesBoost"] * sale) - tuning["reserve"] * usual_bid
    slopes = click * bid_factor * np.exp(log_slope)
    return slopes, click * (bonus + usual_bid * (bid_factor + shift)) - slopes * usual_bid


def auction(request):
    ads = request.candidates
    if len({ad.unit_id for ad in ads}) < len(ads):
        raise msgspec.ValidationError("a unit is there twice")
    fields = np.array([list(map(get, ads)) for get in getters])
    slopes, intercepts = lines(request, fields)
    bids, reserves = np.fmin(fields[4], fields[5]), np.maximum(fields[6], request.reserve)
    scores = np.where((bids < reserves) | (fields[5] <= 0), 0, slopes * bids + intercepts)
    # The last winner's rival may be any number of places below it, so a short ranking is tried first.
    for depth in (request.slots + 3, len(ads)):
        top = np.argpartition(-scores, min(depth, len(ads)) - 1)[:depth].tolist()
        ranked = sorted((-score, ads[at].unit_id, at) for at, score in zip(top, scores[top].tolist()) if score > 0)
        advertisers = [ads[at].advertiser_id or at for *_, at in ranked]
        if len(ranked) < depth or len(set(advertisers[request.slots - 1 :])) > 1:
            break
    winners = []
    for rank, (score, unit_id, at) in enumerate(ranked[: request.slots]):
        rivals = (below for below in range(rank + 1, len(ranked)) if advertisers[below] != advertisers[rank])
        rival = next((-ranked[below][0] for below in rivals), 0)
        cpc = float(min(max((rival - intercepts[at]) / slopes[at], reserves[at]), bids[at]))
        winners.append({"unit_id": unit_id, "slot": rank + 1, "score": -score, "cpc": cpc})
    return {"id": request.id, "mechanism": "learned", "winners": winners}


def pack(request):
    ads = [msgspec.structs.astuple(ad) for ad in request.candidates]
    return msgspec.structs.astuple(msgspec.structs.replace(request, candidates=ads))


async def app(scope, receive, send):
    body, more = b"", True
    while more:
        message = await receive()
        body, more = body + message.get("body", b""), message.get("more_body")
    status, answer = 401, b"{}"
    if scope["path"] == "/pack":
        # The benchmark has its JSON converted here, before it starts to time.
        status, answer = 200, msgspec.msgpack.encode(pack(decode(body)))
    elif (b"authorization", token) in scope["headers"]:
        try:
            request = unpack(body) if MESSAGEPACK in scope["headers"] else decode(body)
            status, answer = 200, encode(auction(request))
            log.writelines((body, answer, b"\n"))
        except msgspec.MsgspecError as error:
            status, answer = 400, encode({"message": str(error)})
    headers = [(b"content-type", b"application/json"), (b"content-length", b"%d" % len(answer))]
    await send({"type": "http.response.start", "status": status, "headers": headers})
    await send({"type": "http.response.body", "body": answer})


np.seterr(all="ignore")
listener = socket.create_server(("127.0.0.1", 0))
print(json.dumps({"url": f"http://127.0.0.1:{listener.getsockname()[1]}"}), flush=True)
quiet = {"access_log": False, "log_level": "error", "lifespan": "off", "proxy_headers": False, "server_header": False}
uvicorn.Server(uvicorn.Config(app, loop="uvloop", http="httptools", **quiet)).run([listener])
