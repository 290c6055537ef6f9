"""`amended train`, for `ray job submit --working-dir . -- python jobs/train.py ...`."""

import sys

from amended.cli.main import main

sys.exit(main(["train", *sys.argv[1:]]))
