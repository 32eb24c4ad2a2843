import sys

from mindsieve.cli.main import main

sys.exit(main())
