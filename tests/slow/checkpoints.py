"""Leaves two checkpoints of a small network, a few steps of training apart, in the folders 1 and 2.
Each is there in every format and type, as its own library writes it."""

import copy
from pathlib import Path

import numpy
import torch
from safetensors.torch import save_file
from torch import nn

TYPES = {"bf16": torch.bfloat16, "f16": torch.float16, "f32": torch.float32, "f64": torch.float64}
ODD = [float("nan"), -float("nan"), float("inf"), -float("inf"), -0.0, 1e-7, 1e-40, 1e-310]


def train(model, optimizer):
    for _ in range(5):
        inputs = torch.randn(16, 300, dtype=next(model.parameters()).dtype)
        optimizer.zero_grad()
        nn.functional.mse_loss(model(inputs), inputs).backward()
        optimizer.step()


def save(model, epoch, name):
    folder = Path(str(epoch))
    weights = {key: tensor.to(TYPES[name], copy=True) for key, tensor in model.state_dict().items()}
    # They move, so each is also subtracted from an ordinary number, and the other way round.
    weights["0.weight"][epoch, :len(ODD)] = torch.tensor(ODD, dtype=torch.float64)
    save_file(weights, folder / f"{name}.safetensors", {"note": "longer each time " * epoch})
    torch.save(weights, folder / f"{name}.pt")
    if name != "bf16":  # NumPy has none
        arrays = {key: tensor.numpy() for key, tensor in weights.items()}
        numpy.save(folder / f"{name}.npy", arrays["0.weight"])
        numpy.savez(folder / f"{name}.npz", **arrays)
        numpy.savez_compressed(folder / f"deflated-{name}.npz", **arrays)


torch.manual_seed(1)
torch.set_num_threads(1)
single = nn.Sequential(nn.Linear(300, 701), nn.GELU(), nn.Linear(701, 300))
double = copy.deepcopy(single).double()
optimizers = {model: torch.optim.AdamW(model.parameters(), lr=2e-5) for model in (single, double)}
for epoch in 1, 2:
    Path(str(epoch)).mkdir()
    for model, optimizer in optimizers.items():
        train(model, optimizer)
    for name in TYPES:
        save(double if name == "f64" else single, epoch, name)
    torch.save({"model": single.state_dict(), "optimizer": optimizers[single].state_dict(),
                "epoch": epoch}, f"{epoch}/training.pt")
