import resource

import pytest

from tools import campaign


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="only Linux can limit a running process")
def test_a_short_campaign_of_faults_breaks_no_promise(tmp_path):
    counts, done = campaign.run(tmp_path, kills=4, seed=1)
    assert counts == dict.fromkeys(counts, 0)
    assert "'ok'" in done and "'unavailable'" in done
