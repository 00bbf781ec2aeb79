"""Prints the tables that are named, or all. See README.md for the method."""

import sys
import time

import encrypted
import folders
import growth
import jobs
import lookups
import models
import mounts
import scale
import sharing
import steady
import transfers

TABLES = {table.__name__: table for table in (
    lookups.latest, lookups.latest_over_tls, lookups.stores, lookups.latest_on_disk,
    transfers.disk, transfers.s3_small, transfers.s3_large, transfers.small_save,
    transfers.again, transfers.again_with_objects, sharing.stored, sharing.checkpoint,
    sharing.packed, sharing.nightly, encrypted.encrypted_sizes, encrypted.encrypted,
    steady.steady, sharing.appends, folders.folder, jobs.commit,
    jobs.via, scale.memory, scale.packed_memory, scale.files, sharing.shared_scale,
    mounts.mount, models.models, models.large_model, growth.growth, growth.growth_on_disk,
    growth.growth_via)}

if not set(sys.argv[1:]) <= set(TABLES):
    sys.exit(f"The tables are: {' '.join(TABLES)}")
for chosen in sys.argv[1:] or TABLES:
    began = time.monotonic()
    TABLES[chosen]()
    print(f"({chosen} took {time.monotonic() - began:.0f} s)", file=sys.stderr)
