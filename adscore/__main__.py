"""`python -m adscore` is the `adscore` command."""

from adscore.cli import main

raise SystemExit(main())
