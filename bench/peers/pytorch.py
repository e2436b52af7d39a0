"""The traced network under PyTorch, compiled, with its fused AdamW."""

from types import SimpleNamespace

import torch
from network import Network
from peer import passes_per_second, ready, serve
from torch.fx.experimental.proxy_tensor import make_fx

torch.set_num_threads(1)
torch.set_flush_denormal(True)

xp = SimpleNamespace(
    **{
        name: getattr(torch, name)
        for name in ("reshape", "concat", "stack", "sigmoid", "tanh", "relu", "softmax", "log", "sum", "mean")
    },
    constant=torch.from_numpy,
    transpose=torch.permute,
    unstack=torch.unbind,
    softplus=torch.nn.functional.softplus,
    expand=torch.broadcast_to,
    slice=torch.narrow,
    flip=lambda x: x.flip(0),
    halves=lambda x, axis: x.chunk(2, axis),
    take=lambda x, ids, axis: x.index_select(axis, ids.flatten()).unflatten(axis, ids.shape),
    linear=lambda x, weights, bias: torch.addmm(bias, x, weights),
)


def trainer(path, rate, decay):
    """Returns the loss of each step of a first run."""
    network = Network(path, xp)
    weights = {name: torch.from_numpy(values).requires_grad_() for name, values in network.weights.items()}
    batches = [{name: torch.from_numpy(array) for name, array in batch.items()} for batch in network.batches]
    graph = make_fx(lambda weights, batch: network(weights, batch))(weights, batches[0])
    loss_of = torch.compile(graph, dynamic=False, options={"cpp_wrapper": True})
    adam = torch.optim.AdamW(weights.values(), rate, weight_decay=decay, fused=True)

    def step(batch):
        adam.zero_grad()
        loss = loss_of(weights, batch)
        loss.backward()
        adam.step()
        return loss.item()

    ready[path] = lambda: [step(batch) for batch in batches]
    return ready[path]()


serve(trainer, passes_per_second)
