import sys

from wearsift.cli import main

sys.exit(main())
