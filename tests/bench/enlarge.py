"""Usage: enlarge.py SOURCE TARGET BYTES. Makes a checkpoint of that size out of a small one.

Each tensor becomes a stack of its copies, each with the columns in another order, so no bytes
repeat. The orders are the same at each run, so a weight keeps its place from one epoch to the next.
"""

import os
import sys

import torch
from safetensors.torch import load_file, save_file

source, target, size = sys.argv[1:]
copies = round(int(size) / os.path.getsize(source))
torch.manual_seed(1)
torch.set_num_threads(1)
save_file({name: torch.cat([tensor[..., torch.randperm(tensor.shape[-1])] for _ in range(copies)])
           for name, tensor in sorted(load_file(source).items())}, target, {"format": "pt"})
