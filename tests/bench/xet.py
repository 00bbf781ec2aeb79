"""Usage: xet.py STORE FILE. Uploads the file with Hugging Face's Xet, to a folder."""

import sys

import hf_xet

store, file = sys.argv[1:]
with hf_xet.XetSession().new_upload_commit(endpoint=f"local://{store}") as commit:
    commit.start_upload_file(file)
