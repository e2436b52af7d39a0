"""The DDPG of lib/auction/training/ddpg.ts in PyTorch, with whole batches of auctions cleared at once."""

import random
import time

import numpy as np
import torch
from peer import serve
from torch import nn

WIDTH, BATCH, FRESH, BUFFER, RUN, PULL, RESERVE = 32, 512, 256, 32_768, 64, 0.001, 0.01
STRIDE = 20_251
torch.set_num_threads(1)


class Network(nn.Module):
    def __init__(self, inputs, outputs):
        super().__init__()
        self.state = nn.Parameter(torch.empty(inputs, WIDTH).uniform_(-0.1, 0.1))
        self.action, self.hidden, self.out = nn.Linear(2, WIDTH), nn.Linear(WIDTH, WIDTH), nn.Linear(WIDTH, outputs)
        for layer, gain in (self.action, 2), (self.hidden, 1), (self.out, 0.01):
            nn.init.xavier_uniform_(layer.weight, gain)
            nn.init.zeros_(layer.bias)
        others = [weight for weight in self.parameters() if weight is not self.state]
        groups = [{"params": [self.state], "weight_decay": 0.5}, {"params": others, "weight_decay": 0}]
        self.adam = torch.optim.AdamW(groups, fused=True)

    def act(self, states):
        return self.out(self.hidden((states @ self.state).relu()).relu())

    def value(self, states, actions):
        return self.out(self.hidden((states @ self.state + self.action(actions)).tanh()).tanh())[..., 0]

    def descend(self, loss, rate):
        for group in self.adam.param_groups:
            group["lr"] = rate
        self.adam.zero_grad()
        loss.backward(inputs=list(self.parameters()))
        self.adam.step()


def train(folder, ads, inputs, slot_weights, revenue_worth, steps):
    """Returns the training time in seconds, and the mean reward of the trained actor."""
    read = lambda name: torch.from_numpy(np.fromfile(f"{folder}/{name}", np.float32))
    facts = read("facts").view(-1, ads, 7)
    entries = read("states").view(len(facts) * ads, -1, 2)
    # Dense rows are faster here than an embedding bag.
    states = torch.zeros(len(entries), inputs).scatter_add_(1, entries[..., 0].long(), entries[..., 1]).view(-1, ads, inputs)
    seen, slots = torch.tensor(slot_weights), len(slot_weights)

    def lines(some, actions):
        """[..., 3]: the slope, the intercept and the score."""
        click, usual, bonus, bid, competes = some.unbind(-1)[:5]
        log_slope, shift = actions.clamp(-4, 4).unbind(-1)
        slope = click * log_slope.exp()
        intercept = click * (bonus + usual * (1 + shift)) - slope * usual
        return torch.stack([slope, intercept, (slope * bid + intercept).clamp(min=0) * competes], -1)

    def reward(some, drawn):
        scores, order = drawn[..., 2].topk(slots + 1)
        winners = torch.cat([drawn[..., :2], some[..., 5:]], -1).gather(1, order[:, :slots, None].expand(-1, -1, 4))
        slope, intercept, clicks, worth = winners.unbind(-1)
        prices = ((scores[:, 1:] - intercept) / slope).clamp(min=RESERVE)
        return ((scores[:, :slots] > 0) * clicks * (revenue_worth * prices + worth)) @ seen

    @torch.no_grad()
    def explore(spread):
        first = random.randrange(len(facts) - RUN)
        some, seen_states = facts[first : first + RUN], states[first : first + RUN]
        actions = actor.act(seen_states)
        noise = spread * torch.randn_like(actions)
        tried = torch.stack([actions + noise, actions - noise, actions])
        drawn = lines(some, tried)
        matters = drawn[2, ..., 2].topk(slots + 1).values[:, -1:]
        auction, ad = (drawn[:2, ..., 2].amax(0) >= matters).nonzero(as_tuple=True)
        moved = drawn[2, auction].repeat(2, 1, 1, 1)
        moved[:, torch.arange(len(ad)), ad] = drawn[:2, auction, ad]
        up, down = reward(some[auction].repeat(2, 1, 1), moved.flatten(0, 1)).view(2, -1)
        return seen_states[auction, ad], tried[:2, auction, ad], up - down

    torch.manual_seed(1)
    random.seed(1)
    actor, critic = Network(inputs, 2), Network(inputs, 1)
    rows, nudges, gains = torch.zeros(BUFFER, inputs), torch.zeros(2, BUFFER, 2), torch.zeros(BUFFER)
    gathered, start = 0, time.perf_counter()
    for step in range(steps):
        left = 1 - step / steps
        while gathered < FRESH * (step + 1):
            fresh = explore(0.2 + 0.2 * left)
            count = len(fresh[0])
            places = torch.arange(gathered, gathered + count) * (1 if gathered < BUFFER else STRIDE) % BUFFER
            rows[places], nudges[:, places], gains[places] = fresh
            gathered += count
        first = random.randint(0, max(0, min(gathered, BUFFER) - BATCH))
        picked = slice(first, first + BATCH)
        batch = rows[picked]
        up, down = critic.value(batch, nudges[:, picked])
        critic.descend((up - down - gains[picked]).square().mean(), 3e-3 * (0.1 + 0.9 * left))
        if left < 0.95 and step % 2 == 0:
            actions = actor.act(batch)
            actor.descend(PULL * actions.square().mean() - critic.value(batch, actions).mean(), 1e-3 * left)
    seconds = time.perf_counter() - start
    with torch.no_grad():
        return seconds, reward(facts, lines(facts, actor.act(states))).mean().item()


serve(train)
