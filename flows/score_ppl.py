"""Perplexity, as a flow of its own: it takes and gives only paths, so that it can run on other workers."""

from dataclasses import asdict

from prefect import flow

from mindsieve.config.ppl import PplSettings
from mindsieve.ppl.cuts import cuts_job
from mindsieve.ppl.layer import LanguageModel, Ppl
from mindsieve.tasks.run import active_run
from mindsieve.tasks.runner import TaskRunner
from mindsieve.workspace.keys import key_of
from mindsieve.workspace.shard import Shard


@flow(name="score-ppl")
def score_ppl(request: str) -> str:
    """Writes the `ppl` column for the shards that the request lists. Both it and the answer are files in the store."""
    runner = TaskRunner(active_run())
    asked = runner.workspace.read_json(request)
    models = {language: LanguageModel(**model) for language, model in asked["models"].items()}
    layer = Ppl(PplSettings(**asked["settings"]), models)
    shards = runner.sieve([layer], [Shard.from_json(shard) for shard in asked["shards"]])
    answer = request.replace("request", "answer")
    runner.workspace.write_json(answer, [asdict(shard) for shard in shards])
    return answer


def score(
    runner: TaskRunner,
    settings: PplSettings,
    models: dict[str, LanguageModel],
    shards: list[Shard],
    like: Ppl | None = None,
) -> tuple[list[Shard], Ppl]:
    """Has the flow score the shards, then cuts them: at their own quantiles, or at those of `like`."""
    asked = {
        "settings": settings.model_dump(mode="json"),
        "models": {language: asdict(model) for language, model in models.items()},
        "shards": [asdict(shard) for shard in shards],
    }
    request = f"tmp/ppl-request-{key_of(asked)}.json"
    runner.workspace.write_json(request, asked)
    shards = [Shard.from_json(shard) for shard in runner.workspace.read_json(score_ppl(request))]
    if settings.quantile is None:
        return shards, Ppl(settings, models)
    if like is None:
        (cuts,) = runner.run([cuts_job(shards, settings.quantile)])
        like = Ppl(settings, models, runner.workspace.store / cuts.folder)
    return runner.sieve([like], shards, "cut"), like
