import os
import subprocess
import sys
import time
from pathlib import Path

import pytest
from filelock import FileLock

import tf_ssl
from tf_ssl import isolation


def diverge():
    raise tf_ssl.Diverged(os.getpid())


def hold(path):
    with FileLock(path):
        print("held", flush=True)
        time.sleep(600)


def test_a_failure_comes_back_from_another_process():
    with pytest.raises(tf_ssl.Diverged) as caught:
        isolation.apart(diverge)
    assert caught.value.args[0] != os.getpid()


def test_a_process_that_dies_is_reported():
    with pytest.raises(tf_ssl.InputError, match="status 9"):
        isolation.apart(os._exit, 9)


def test_killing_the_parent_frees_what_the_child_holds(tmp_path):
    script = "import sys, test_isolation as t; t.isolation.apart(t.hold, sys.argv[1])"
    call = [sys.executable, "-c", script, tmp_path / "lock"]
    paths = [Path(__file__).parent, Path(tf_ssl.__file__).parents[1]]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, paths))}
    with subprocess.Popen(call, stdout=subprocess.PIPE, env=environment) as parent:
        assert parent.stdout.readline() == b"held\n"
        parent.kill()
    with FileLock(tmp_path / "lock", timeout=300) as lock:
        assert lock.is_locked
