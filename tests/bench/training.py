"""Usage: training.py DIR. Trains a small language model, and leaves ten checkpoints of its
fine-tuning in each of DIR/bf16 and DIR/f32. It needs PyTorch and safetensors."""

import sys
import sysconfig
from pathlib import Path
from pydoc_data.topics import topics

import torch
from safetensors.torch import save_file
from torch import nn
from torch.nn import functional

WIDTH, LAYERS, HEADS, CONTEXT, BATCH = 256, 4, 4, 48, 4
EPOCHS, STEPS = 10, 100
TYPES = {"bf16": torch.bfloat16, "f32": torch.float32}


class Model(nn.Module):
    """A transformer that predicts the next byte. Its weights start as GPT-2's do."""

    def __init__(self):
        super().__init__()
        self.tokens = nn.Embedding(256, WIDTH)
        self.places = nn.Embedding(CONTEXT, WIDTH)
        self.layers = nn.ModuleList(
            nn.TransformerEncoderLayer(WIDTH, HEADS, 4 * WIDTH, dropout=0, activation="gelu",
                                       batch_first=True, norm_first=True) for _ in range(LAYERS))
        self.norm = nn.LayerNorm(WIDTH)
        self.head = nn.Linear(WIDTH, 256, bias=False)
        for weights in self.parameters():
            if weights.dim() == 2:
                nn.init.normal_(weights, std=0.02)

    def forward(self, text):
        mask = nn.Transformer.generate_square_subsequent_mask(CONTEXT)
        state = self.tokens(text) + self.places.weight
        for layer in self.layers:
            state = layer(state, mask, is_causal=True)
        return self.head(self.norm(state))


def source_code():
    modules = sorted(Path(sysconfig.get_path("stdlib")).glob("[a-z]*.py"))
    return b"".join(module.read_bytes() for module in modules)


def prose():
    return "".join(topics.values()).encode()


def train(model, text, rate):
    """Yields the name of each epoch at its end, with the optimizer."""
    passages = torch.frombuffer(bytearray(text), dtype=torch.uint8).unfold(0, CONTEXT + 1, 1)
    optimizer = torch.optim.AdamW(model.parameters(), lr=rate, fused=True)
    for epoch in range(1, EPOCHS + 1):
        total = 0
        for _ in range(STEPS):
            batch = passages[torch.randint(len(passages), (BATCH,))].long()
            guesses = model(batch[:, :-1])
            loss = functional.cross_entropy(guesses.flatten(0, 1), batch[:, 1:].flatten())
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            total += loss.item()
        print(f"Training at {rate}: epoch {epoch}, loss {total / STEPS:.3f}", file=sys.stderr)
        yield f"epoch-{epoch:02}", optimizer


def save(model, kind, folder, epoch):
    folder.mkdir(parents=True, exist_ok=True)
    save_file({name: tensor.to(kind) for name, tensor in model.state_dict().items()},
              folder / f"{epoch}.safetensors", {"format": "pt"})


def main(root):
    torch.manual_seed(1)
    torch.set_num_threads(1)
    model = Model()
    for _ in train(model, source_code(), 3e-4):
        pass
    for epoch, _ in train(model, prose(), 2e-5):
        for name, kind in TYPES.items():
            save(model, kind, root / name, epoch)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
