"""Usage: kedro_run.py ROOT [TEXT]

With TEXT, runs a Kedro pipeline that writes three datasets under ROOT, and prints their version.
Without, prints what Kedro loads of them.
"""
import sys

from kedro.io import DataCatalog, MemoryDataset, Version
from kedro.io.core import generate_timestamp
from kedro.pipeline import Pipeline, node
from kedro.runner import SequentialRunner

from kedro_text import Text

root, text = sys.argv[1], sys.argv[2:]
version = generate_timestamp()
paths = {"raw": "01_raw/raw.txt", "clean": "02_clean/clean.txt", "model": "06_models/model.txt"}
datasets = {name: Text(f"{root}/{path}", Version(None, version))
            for name, path in paths.items()}
if text:
    steps = [node(lambda seed: seed, "seed", "raw", name="fetch"),
             node(lambda raw: raw.upper(), "raw", "clean", name="clean"),
             node(lambda clean: clean[::-1], "clean", "model", name="train")]
    catalog = DataCatalog(datasets | {"seed": MemoryDataset(text[0])})
    SequentialRunner().run(Pipeline(steps), catalog)
    print(version)
else:
    print(*(dataset.load() for dataset in datasets.values()))
