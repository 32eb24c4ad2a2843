"""The real DAG with its jobs done in this process, without Prefect and workers, which would cost seconds a run."""

from functools import partial

from mindsieve.engine.runner import Runner
from mindsieve.flows.curate import make_version
from mindsieve.flows.recovery import with_recovery
from mindsieve.tasks.call import Call
from mindsieve.tasks.run import open_run, recorded
from mindsieve.workspace.folder import Workspace
from mindsieve.workspace.state import LastRun

QUICK = {"export.enabled": False, "report.enabled": False, "alarms.enabled": False}


class DirectRunner(Runner):
    def __init__(self, out):
        super().__init__(Workspace.create(out), LastRun())
        self.done = []  # (job, result), less those that were there already

    def drive(self, chains, parts):
        return [self._follow(chain) for chain in chains]

    def _follow(self, chain):
        result = None
        while True:
            try:
                job = chain.send(result)
            except StopIteration as end:
                return end.value
            was_done = job.is_done(self.workspace)
            result = job.result(self.workspace) if was_done else self.do(job)
            self.done += [(job, result)] * (not was_done)
            self.record_done(job, result, was_done)

    def do(self, job):
        job.execute(self.workspace)
        return job.result(self.workspace)


def run_with(runner, inputs, recipe, settings):
    call = Call(str(runner.workspace.root), [str(each) for each in inputs], str(recipe), settings, workers=1)
    with open_run(call, say=lambda line: None) as run, recorded(run):
        runner.record = run.record
        with_recovery(runner, partial(make_version, run, runner))
        run.finish()


def rerun(out, settings=None, inputs=(), recipe="default"):
    """Returns the jobs that it had to do."""
    run_with(runner := DirectRunner(out), inputs, recipe, QUICK | (settings or {}))
    return [job for job, _ in runner.done]


def last_notes(out):
    return "\n".join(LastRun.load(Workspace.open(out)).notes)


def run_directly(crawl_drops, out, settings, runner_type=DirectRunner):
    """One run for each crawl drop. Returns the runner. `settings` add to the `bare` recipe."""
    runner = runner_type(out)
    for path in crawl_drops:
        run_with(runner, [path], "bare", QUICK | {"extract.enabled": False} | settings)
    return runner
