"""The short form of benchmarks/long_list.py."""

import re
import subprocess
import sys
from pathlib import Path

BENCHMARK = Path(__file__).parents[2] / "benchmarks" / "long_list.py"


def test_a_list_comes_back_whole_and_in_order_after_a_kill():
    done = subprocess.run([sys.executable, BENCHMARK, "3000"], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    sent_twice = re.search(r"All 3,000 rows came back in order\. (\d+) requests were sent twice", done.stdout)
    assert 0 < int(sent_twice[1]) < 500
