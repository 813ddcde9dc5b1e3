"""Run $SCRIPT under torch's own multi-process test case."""

import os
import runpy

from torch.testing._internal.common_distributed import MultiProcessTestCase
from torch.testing._internal.common_utils import run_tests


class ScriptTest(MultiProcessTestCase):
    world_size = int(os.environ["WORLD_SIZE"])

    def setUp(self):
        super().setUp()
        self._spawn_processes()

    def test_script(self):
        os.environ["RANK"] = str(self.rank)
        type(self).script_globals = runpy.run_path(os.environ["SCRIPT"])


if __name__ == "__main__":
    run_tests()
