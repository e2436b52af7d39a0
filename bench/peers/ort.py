"""The traced network as an ONNX graph under ONNX Runtime, with that runtime's own bidirectional GRU."""

from types import SimpleNamespace

import numpy as np
import onnxruntime
from network import Network
from onnx import TensorProto, helper, numpy_helper
from peer import passes_per_second, ready, serve

nodes, constants = [], []


class Value:
    """A name in the graph. Weights stay NumPy arrays until they meet one, so work on them alone is done here."""

    __array_ufunc__ = None

    def __init__(self, name, op=None, args=()):
        self.name, self.op, self.args = name, op, args

    __add__ = lambda self, other: node("Add", self, other)
    __sub__ = lambda self, other: node("Sub", self, other)
    __mul__ = lambda self, other: node("Mul", self, other)
    __truediv__ = lambda self, other: node("Div", self, other)
    __matmul__ = lambda self, other: node("MatMul", self, other)


def name_of(value):
    if isinstance(value, Value):
        return value.name
    array = np.asarray(value, np.float32 if np.isscalar(value) else None)
    constants.append(numpy_helper.from_array(array, f"constant{len(constants)}"))
    return constants[-1].name


def node(op, *args, **attributes):
    nodes.append(helper.make_node(op, list(map(name_of, args)), [f"value{len(nodes)}"], **attributes))
    return Value(nodes[-1].output[0], op, args)


def sliced(x, axis, first, size):
    if isinstance(x, Value):
        return node("Slice", x, [first], [first + size], [axis])
    return x.take(range(first, first + size), axis)


unary = lambda op: lambda x: node(op, x)
xp = SimpleNamespace(
    **{op.lower(): unary(op) for op in ("Sigmoid", "Tanh", "Relu", "Log")},
    constant=np.asarray,
    slice=sliced,
    reshape=lambda x, shape: node("Reshape", x, shape),
    expand=lambda x, shape: node("Expand", x, shape),
    transpose=lambda x, order: node("Transpose", x, perm=order),
    concat=lambda parts, axis: node("Concat", *parts, axis=axis),
    softmax=lambda x, axis: node("Softmax", x, axis=axis),
    sum=lambda x, axis: node("ReduceSum", x, [axis], keepdims=0),
    take=lambda x, ids, axis: node("Gather", x, ids, axis=axis),
    linear=lambda x, weights, bias: node("Gemm", x, weights, bias),
)


class OnnxNetwork(Network):
    def gru(self, inputs, recurrent, days):
        """ONNX's GRU takes in the dense layer before it, and orders its gates update, reset, candidate."""
        size = len(recurrent)
        x, weights, bias = inputs.args
        arrange = lambda matrix: matrix.T.reshape(2, 3, size, -1)[:, [1, 0, 2]].reshape(2, 3 * size, -1)
        bias = np.pad(arrange(bias)[..., 0], [(0, 0), (0, 3 * size)])
        by_day = xp.transpose(xp.reshape(x, [-1, days, len(weights)]), [1, 0, 2])
        states = node(
            "GRU", by_day, arrange(weights), arrange(recurrent), bias, hidden_size=size, direction="bidirectional"
        )
        return xp.reshape(xp.transpose(states, [2, 0, 1, 3]), self.shape)


def needed(result):
    """The nodes that the result depends on. The runtime would run the others too."""
    wanted, kept = {result.name}, []
    for candidate in reversed(nodes):
        if candidate.output[0] in wanted:
            wanted.update(candidate.input)
            kept.insert(0, candidate)
    return kept, [constant for constant in constants if constant.name in wanted]


def scorer(path):
    """Returns every window's outputs."""
    network = OnnxNetwork(path, xp)
    first = network.batches[0]
    result = network(network.weights, {name: Value(name) for name in first})
    describe = lambda name, array: helper.make_tensor_value_info(
        name, helper.np_dtype_to_tensor_dtype(array.dtype), array.shape
    )
    output = helper.make_tensor_value_info(result.name, TensorProto.FLOAT, None)
    steps, used = needed(result)
    graph = helper.make_graph(steps, "dspn", [describe(*item) for item in first.items()], [output], used)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=9)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.add_session_config_entry("session.set_denormal_as_zero", "1")
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)

    # Inputs and outputs that are bound beforehand spare each call its checks and copies.
    outputs = [np.empty(network.steps[-1]["shape"], np.float32) for _ in network.batches]
    bindings = [session.io_binding() for _ in outputs]
    for binding, batch, out in zip(bindings, network.batches, outputs):
        for name, array in batch.items():
            binding.bind_cpu_input(name, array)
        binding.bind_output(result.name, "cpu", 0, np.float32, out.shape, out.ctypes.data)
    ready[path] = lambda held=(network, outputs): [session.run_with_iobinding(binding) for binding in bindings]
    ready[path]()
    return np.concatenate(outputs).ravel().tolist()


serve(scorer, passes_per_second)
