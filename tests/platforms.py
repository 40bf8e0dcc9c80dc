import os

import pytest

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs the signals, limits, links or file names of POSIX")
