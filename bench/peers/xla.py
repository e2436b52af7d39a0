"""The traced network under TensorFlow with XLA. A whole run of training steps is one compiled call."""

import os
from types import SimpleNamespace

import numpy as np
import tensorflow as tf
from network import Network
from peer import passes_per_second, ready, serve

os.environ["XLA_FLAGS"] = "--xla_cpu_multi_thread_eigen=false --xla_cpu_prefer_vector_width=512"
tf.config.threading.set_intra_op_parallelism_threads(1)
tf.config.threading.set_inter_op_parallelism_threads(1)


def softmax(x, axis):
    """This avoids the built-in op, which would first move the axis to the end."""
    powers = tf.exp(x - tf.stop_gradient(tf.reduce_max(x, axis, True)))
    return powers / tf.reduce_sum(powers, axis, True)


xp = SimpleNamespace(
    **{
        name: getattr(tf, name)
        for name in ("constant", "reshape", "transpose", "concat", "stack", "unstack", "sigmoid", "tanh")
    },
    relu=tf.nn.relu,
    softmax=softmax,
    softplus=tf.nn.softplus,
    log=tf.math.log,
    sum=tf.reduce_sum,
    mean=tf.reduce_mean,
    expand=tf.broadcast_to,
    flip=lambda x: tf.reverse(x, [0]),
    halves=lambda x, axis: tf.split(x, 2, axis),
    take=lambda x, ids, axis: tf.gather(x, ids, axis=axis),
    slice=lambda x, axis, first, size: x[(slice(None),) * axis + (slice(first, first + size),)],
    linear=lambda x, weights, bias: x @ weights + bias,
)


def scorer(path):
    """Returns every window's outputs."""
    network = Network(path, xp, block_diagonal=True)
    weights = {name: tf.constant(values) for name, values in network.weights.items()}
    names = list(network.batches[0])
    batches = [[tf.constant(batch[name]) for name in names] for batch in network.batches]
    score = tf.function(lambda *arrays: network(weights, dict(zip(names, arrays))), jit_compile=True, autograph=False)
    score = score.get_concrete_function(*batches[0])
    ready[path] = lambda: [score(*batch).numpy() for batch in batches]
    return np.concatenate(ready[path]()).ravel().tolist()


def trainer(path, rate, decay):
    """Adam as in lib/nn/adam.ts, on all the weights as one vector. Returns the loss of each step of a first run."""
    network = Network(path, xp)
    names, start = zip(*network.weights.items())
    flat = lambda parts: tf.concat([tf.reshape(part, [-1]) for part in parts], 0)
    stacked = {name: tf.constant(np.stack([batch[name] for batch in network.batches])) for name in network.batches[0]}
    steps = len(network.batches)

    def step(index, losses, vector, mean, square, batches):
        weights = [
            tf.reshape(part, like.shape) for part, like in zip(tf.split(vector, [like.size for like in start]), start)
        ]
        loss = network(dict(zip(names, weights)), {name: arrays[index] for name, arrays in batches.items()})
        slope = flat(tf.gradients(loss, weights, unconnected_gradients="zero")) + 1e-15
        mean, square, done = 0.9 * mean + 0.1 * slope, 0.999 * square + 0.001 * slope**2, tf.cast(index + 1, tf.float32)
        corrected = rate * tf.sqrt(1 - 0.999**done) / (1 - 0.9**done)
        vector = (1 - rate * decay) * vector - corrected * mean / (tf.sqrt(square) + 1e-8)
        return index + 1, losses.write(index, loss), vector, mean, square

    @tf.function(jit_compile=True, autograph=False)
    def run(vector, batches):
        state = (0, tf.TensorArray(tf.float32, steps), vector, tf.zeros_like(vector), tf.zeros_like(vector))
        _, losses, vector, *_ = tf.while_loop(
            lambda index, *_: index < steps, lambda *state: step(*state, batches), state
        )
        return losses.stack(), vector

    vector = flat(start)
    ready[path] = lambda: run(vector, stacked)[0].numpy()
    return ready[path]().tolist()


if __name__ == "__main__":
    serve(scorer, trainer, passes_per_second)
