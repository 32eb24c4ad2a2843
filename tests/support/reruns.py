"""The real DAG, from `ingest` to a published version, with its jobs done in this process and not as tasks."""

from functools import partial
from unittest.mock import patch

from mindsieve.flows import curate, score_ppl
from mindsieve.flows.mending import mending
from mindsieve.tasks.call import Call
from mindsieve.tasks.run import open_run, recorded
from mindsieve.workspace.checkpoints import Checkpoints
from tests.support.direct import DirectRunner

QUICK = {"export.enabled": False, "report.enabled": False, "alarms.enabled": False}


class Runner(DirectRunner):
    def __init__(self, out):
        super().__init__(out)
        self.checkpoints = Checkpoints(self.workspace)

    def run(self, jobs):
        results = super().run(jobs)
        for result in results:
            self.checkpoints.files |= result.files
        return results

    attempt = run

    def mark(self, state, layers, shards):
        pass


def rerun(out, settings=None, inputs=(), recipe="default"):
    """Returns the jobs that it had to do."""
    call = Call(str(out), [str(each) for each in inputs], str(recipe), QUICK | (settings or {}), workers=1)
    scoring = patch.object(score_ppl, "_score", lambda runner, layer, shards: runner.apply([layer], shards))
    with scoring, open_run(call) as run, recorded(run):
        runner = Runner(out)
        runner.record = run.record
        mending(runner, partial(curate._curate, run, runner, None))
        run.finish()
    return [job for job, _ in runner.done]
