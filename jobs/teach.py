"""`amended teach`, for `ray job submit --working-dir . -- python jobs/teach.py ...`."""

import sys

from amended.cli.main import main

sys.exit(main(["teach", *sys.argv[1:]]))
