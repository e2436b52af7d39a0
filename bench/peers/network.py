"""Runs a network that bench/trace.ts traced, in any framework that supplies a few array functions (`xp`).

Like our kernels, it spends nothing on days without actions and little on padding. Laying the batches out for that is
done here once, and is not timed.
"""

import base64
import json

import numpy as np

ACTION_WIDTH = 4
SATISFACTION_FLOOR = 1e-4
SMALL_TABLE = 256


def decode(text, dtype=np.float32):
    return np.frombuffer(base64.b64decode(text), dtype).copy()


def padded(bags, chosen, slots, height):
    """The ids, values and presence of the chosen bags' entries, each as [slot, bag]."""
    starts, entries = bags
    places = starts[chosen] + np.arange(slots)[:, None]
    filled = places < starts[chosen + 1]
    ids, values = np.vstack([entries, [0, 0]]).T[:, np.where(filled, places, -1)]
    grow = lambda part, dtype: np.ascontiguousarray(np.pad(part, [(0, 0), (0, height - len(chosen))]), dtype)
    return grow(ids, np.int32), grow(values, np.float32), grow(filled, np.float32)


class Network:
    """`batches` holds each batch's arrays by name, in shapes that are the same for all of them."""

    def __init__(self, path, xp, block_diagonal=False):
        with open(path) as file:
            trace = json.load(file)
        self.xp, self.block_diagonal, self.steps, self.layouts = xp, block_diagonal, trace["steps"], {}
        self.weights = {
            name: decode(saved["floats"]).reshape(-1, saved["columns"]) for name, saved in trace["weights"].items()
        }
        self.batches = [{} for _ in trace["batches"]]
        for index, step in enumerate(self.steps):
            fed = lambda source: [batch[str(source)] for batch in trace["batches"]]
            if step["op"] == "input":
                self.keep(f"input{index}", [decode(floats).reshape(step["shape"]) for [floats] in fed(index)])
            elif step["op"] in ("embed", "attend"):
                table, source = (arg["step"] for arg in step["args"][-2:])
                bags = [(decode(starts, np.int32), decode(entries).reshape(-1, 2)) for starts, entries in fed(source)]
                if step["op"] == "attend":
                    self.lay_out_actions(source, bags)
                else:
                    self.lay_out_embeddings(source, bags, self.steps[table]["shape"][0])

    def keep(self, name, arrays):
        for batch, array in zip(self.batches, arrays):
            batch[name] = array

    def lay_out_embeddings(self, source, batches, table_rows):
        """A small table is multiplied by a matrix of the ids in use, and a large one is gathered from."""
        if table_rows > SMALL_TABLE:
            slots = max(1, *(np.diff(starts).max() for starts, _ in batches))
            parts = [padded(bags, np.arange(len(bags[0]) - 1), slots, len(bags[0]) - 1) for bags in batches]
            self.keep(f"ids{source}", [ids for ids, _, _ in parts])
            self.keep(f"values{source}", [values[..., None] for _, values, _ in parts])
            return
        used = self.layouts[source] = np.unique(
            np.concatenate([[0]] + [entries[:, 0] for _, entries in batches])
        ).astype(np.int32)
        for batch, (starts, entries) in zip(self.batches, batches):
            weights = batch[f"weights{source}"] = np.zeros((len(starts) - 1, len(used)), np.float32)
            np.add.at(
                weights,
                (np.repeat(np.arange(len(weights)), np.diff(starts)), np.searchsorted(used, entries[:, 0])),
                entries[:, 1],
            )

    def lay_out_actions(self, source, batches):
        """Days with actions are grouped by how many they have, and `back` finds each day's result, or a row of zeros."""
        counts = [np.diff(starts) for starts, _ in batches]
        # Each group adds ops, which only a large batch pays back.
        groups = (8,) if len(counts[0]) < 100 else (2, 8) if len(counts[0]) < 1000 else (1, 2, 4, 8)
        backs, taken = [np.zeros(len(count), np.int32) for count in counts], 1
        self.layouts[source] = []
        for fewest, most in zip((0, *groups), groups):
            chosen = [np.flatnonzero((count > fewest) & (count <= most)) for count in counts]
            height = max(map(len, chosen))
            if height == 0:
                continue
            slots = int(max(count[days].max(initial=0) for count, days in zip(counts, chosen)))
            self.layouts[source].append(slots)
            for batch, bags, days, back in zip(self.batches, batches, chosen, backs):
                ids, values, filled = padded(bags, days, slots, height)
                count = np.maximum(filled.sum(0), 1)
                back[days] = taken + np.arange(len(days))
                arrays = {"days": np.resize(np.append(days, 0), height).astype(np.int32), "ids": ids, "values": values}
                arrays |= {"scale": count**-0.5, "mask": (filled - 1) * 1e9, "share": (filled / count)[:, None]}
                batch |= {f"{name}{source}_{slots}": array for name, array in arrays.items()}
            taken += height
        self.keep(f"back{source}", backs)

    def __call__(self, weights, batch):
        self.batch, self.learning, values = batch, weights, []
        for index, step in enumerate(self.steps):
            self.index, self.shape = index, step["shape"]
            self.shapes = [self.steps[arg["step"]]["shape"] for arg in step["args"] if isinstance(arg, dict)]
            args = [values[arg["step"]] if isinstance(arg, dict) else arg for arg in step["args"]]
            values.append(getattr(self, step["op"])(*args))
        return values[-1]

    # The ops of lib/nn/ops.ts. `shape` is the result's, and `shapes` are those of the matrices given.

    def weight(self, name):
        return self.learning[name]

    def input(self):
        return self.batch[f"input{self.index}"]

    def bags(self):
        return self.index

    def dense(self, x, weights):
        inputs = self.shapes[0][1]
        return self.xp.linear(x, self.xp.slice(weights, 0, 0, inputs), self.xp.slice(weights, 0, inputs, 1))

    def activate(self, x, activation):
        return getattr(self.xp, activation)(x)

    def add(self, left, right, scale=1):
        return left + (right if scale == 1 else right * scale)

    def multiply(self, left, right):
        return left * right

    def concat(self, *parts):
        xp, rows = self.xp, self.shape[0]
        repeat = lambda part, few, width: xp.reshape(
            xp.expand(xp.reshape(part, [few, 1, width]), [few, rows // few, width]), [rows, width]
        )
        return xp.concat(
            [part if shape[0] == rows else repeat(part, *shape) for part, shape in zip(parts, self.shapes)], 1
        )

    def slice(self, x, first, columns):
        return self.xp.slice(x, 1, first, columns)

    def reshape(self, x, _):
        return self.xp.reshape(x, self.shape)

    def embed(self, table, source):
        xp, batch = self.xp, self.batch
        if source in self.layouts:
            return batch[f"weights{source}"] @ xp.take(table, xp.constant(self.layouts[source]), 0)
        return xp.sum(xp.take(table, batch[f"ids{source}"], 0) * batch[f"values{source}"], 0)

    def attend(self, day_context, queries, table, source):
        """The days are the last axis throughout, so that the arithmetic runs along whole vectors."""
        xp, results = self.xp, [self.xp.constant(np.zeros((ACTION_WIDTH, 1), np.float32))]
        for slots in self.layouts[source]:
            part = lambda name: self.batch[f"{name}{source}_{slots}"]
            asked = xp.take(day_context, part("days"), 0) @ xp.slice(queries, 1, 0, slots * ACTION_WIDTH)
            asked = xp.transpose(
                xp.reshape(asked, [-1, 1, slots, ACTION_WIDTH]), [3, 1, 2, 0]
            )  # [width, 1, query, day]
            vectors = xp.take(xp.transpose(table, [1, 0]), part("ids"), 1) * part("values")  # [width, action, day]
            matches = xp.sum(xp.reshape(vectors, [ACTION_WIDTH, slots, 1, -1]) * asked, 0)  # [action, query, day]
            attention = xp.softmax(matches * part("scale") + part("mask"), 1)
            results.append(xp.sum(vectors * xp.sum(attention * part("share"), 0), 1))
        return xp.take(xp.transpose(xp.concat(results, 1), [1, 0]), self.batch[f"back{source}"], 0)

    def gru(self, inputs, recurrent, days):
        """Both directions advance together: as a batch of two, or by one block-diagonal matrix when that is faster."""
        xp, size = self.xp, self.shapes[1][0]
        forward, backward = xp.unstack(xp.transpose(xp.reshape(inputs, [-1, days, 2, 3, size]), [2, 1, 0, 3, 4]))
        weights = xp.transpose(xp.reshape(recurrent, [size, 2, 3, size]), [1, 0, 2, 3])
        if self.block_diagonal:
            x = xp.reshape(xp.stack([forward, xp.flip(backward)], 3), [days, -1, 6 * size])
            blocks = xp.reshape(weights, [2, size, 3, 1, size]) * xp.constant(
                np.eye(2, dtype=np.float32).reshape(2, 1, 1, 2, 1)
            )
            states = self.recur(x, xp.reshape(blocks, [2 * size, -1]), 2 * size, 1)
            states = xp.transpose(xp.reshape(states, [days, -1, 2, size]), [2, 0, 1, 3])
        else:
            x = xp.reshape(xp.stack([forward, xp.flip(backward)], 1), [days, 2, -1, 3 * size])
            states = xp.transpose(self.recur(x, xp.reshape(weights, [2, size, -1]), size, 2), [1, 0, 2, 3])
        forward, backward = xp.unstack(states)
        return xp.reshape(xp.transpose(xp.concat([forward, xp.flip(backward)], 2), [1, 0, 2]), self.shape)

    def recur(self, x, weights, size, last_axis):
        xp, states = self.xp, []
        split = lambda values, axis: (xp.slice(values, axis, 0, 2 * size), xp.slice(values, axis, 2 * size, size))
        gate_weights, candidate_weights = split(weights, last_axis)
        for gates, candidate in zip(*map(xp.unstack, split(x, last_axis + 1))):
            if states:
                reset, update = xp.halves(xp.sigmoid(gates + states[-1] @ gate_weights), last_axis)
                candidate = xp.tanh(candidate + (reset * states[-1]) @ candidate_weights)
                states.append(candidate + update * (states[-1] - candidate))
            else:
                states.append((1 - xp.sigmoid(xp.halves(gates, last_axis)[1])) * xp.tanh(candidate))
        return xp.stack(states, 0)

    def finalStates(self, states, days, size):
        xp = self.xp
        states = xp.reshape(states, [-1, days * 2 * size])
        return xp.slice(states, 1, (days - 1) * 2 * size, size) + xp.slice(states, 1, size, size)

    def satisfaction(self, intent, days, day_weights):
        xp, (windows, width) = self.xp, self.shapes[0]
        indicators = xp.slice(days, 1, 0, width)
        chances = xp.sigmoid(
            xp.sum(xp.reshape(indicators, [windows, -1, width]) * xp.reshape(intent, [windows, 1, width]), 2)
        )
        day_weights = xp.reshape(day_weights, [windows, -1])
        pleased = chances * day_weights
        odds = (xp.sum(pleased, 1) + SATISFACTION_FLOOR) / (xp.sum(day_weights - pleased, 1) + SATISFACTION_FLOOR)
        return xp.reshape(xp.log(odds), self.shape)

    def crossEntropy(self, logits, targets):
        return self.xp.softplus(logits) - logits * targets

    def mean(self, x):
        return self.xp.mean(x)
