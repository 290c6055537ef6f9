"""`amended concepts`, for `ray job submit --working-dir . -- python jobs/concepts.py ...`."""

import sys

from amended.cli.main import main

sys.exit(main(["concepts", *sys.argv[1:]]))
