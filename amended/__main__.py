"""`python -m amended`."""

from amended.cli.main import main

raise SystemExit(main())
