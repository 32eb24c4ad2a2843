"""The one ordered list of layers. The flow, `tune`, the report and the tests all take their order from it."""

from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from mindsieve.config.errors import WrongCall
from mindsieve.config.recipe import Recipe
from mindsieve.config.section import ModelSection, Section
from mindsieve.config.user_layers import UserSection
from mindsieve.engine.groups import check_overrides, grouped_sections
from mindsieve.engine.user_layer import UserLayer
from mindsieve.io.hashing import key_of
from mindsieve.layer import Filter, Layer
from mindsieve.layers.boilerplate.layer import Boilerplate
from mindsieve.layers.clean.layer import Clean
from mindsieve.layers.decontaminate.layer import Decontaminate
from mindsieve.layers.dedup.exact.layer import Exact
from mindsieve.layers.dedup.near.layer import Near
from mindsieve.layers.dedup.passages.layer import Passages
from mindsieve.layers.dedup.semantic.layer import Semantic
from mindsieve.layers.export.layer import Export
from mindsieve.layers.extract.layer import Extract
from mindsieve.layers.ingest.layer import Ingest
from mindsieve.layers.junk.layer import Junk
from mindsieve.layers.language.layer import Language
from mindsieve.layers.mix.layer import Mix
from mindsieve.layers.ppl.layer import Ppl, PplBand, PplTrim
from mindsieve.layers.quality.layer import Quality
from mindsieve.layers.rules.layer import Rules
from mindsieve.layers.templates.layer import Templates

Found = TypeVar("Found", bound=Layer[Any])


class Phase(Enum):
    READ = auto()  # raw files become shards
    CLEAN = auto()  # needs no earlier crawl drop; takedowns apply to the text that it leaves
    FILTER = auto()  # cheap, so it sees every copy of a text
    DEDUP = auto()
    SCORE = auto()  # costly, so it sees only dedup's survivors, and then the copies of those that it drops
    FINISH = auto()  # sees the documents that are kept
    WRITE = auto()  # takes all crawl drops together


LAYERS: dict[Phase, list[type[Layer[Any]]]] = {
    Phase.READ: [Ingest],
    Phase.CLEAN: [Extract, Clean],
    Phase.FILTER: [Boilerplate, Templates, Language, Rules, Junk],
    Phase.DEDUP: [Exact, Near],
    Phase.SCORE: [Ppl, Quality, PplBand, Decontaminate],
    Phase.FINISH: [PplTrim, Semantic, Passages],
    Phase.WRITE: [Mix, Export],
}

# A user's filter in another phase could drop the one copy of a text that dedup kept, and a rewriter would change texts
# that dedup has yet to compare.
_USER_PHASES = {
    "filter": (Phase.CLEAN, Phase.FILTER, Phase.SCORE),
    "rewriter": (Phase.CLEAN, Phase.FILTER, Phase.FINISH),
}


class Stage(NamedTuple):
    """A place in the list. Its layer is built only when asked for, since that can mean loading a model."""

    phase: Phase
    name: str
    kind: type[Layer[Any]]

    @property
    def full_name(self) -> str:
        return f"{self.name}.{self.kind.part}" if self.kind.part else self.name

    def build(self, recipe: Recipe) -> Layer[Any]:
        section = recipe.sections()[self.name]
        return UserLayer(self.name, section) if isinstance(section, UserSection) else self.kind.from_recipe(recipe)


def stages(recipe: Recipe) -> list[Stage]:
    """All that the recipe has, on or off, with the user's own layers in their places."""
    found = [Stage(phase, kind.name, kind) for phase, kinds in LAYERS.items() for kind in kinds]
    phase_after = _phases_after()
    for name, section in recipe.user_layers().items():
        if section.after not in phase_after:
            known = ", ".join(phase_after)
            raise WrongCall(f"{name}.after: {section.after} is none of the layers that it can follow: {known}")
        place = 1 + [stage.name for stage in found].index(section.after)
        while found[place].kind is UserLayer:  # those that the recipe names first come first
            place += 1
        phase_after[name] = phase_after[section.after]
        found.insert(place, Stage(phase_after[name], name, UserLayer))
    return found


def _phases_after() -> dict[str, Phase]:
    """For each layer that a user's own can follow, the phase that it is then in."""
    phases = {kind.name: phase for phase, kinds in LAYERS.items() for kind in kinds if not kind.part}
    for closed, following in (Phase.READ, Phase.CLEAN), (Phase.CLEAN, Phase.FILTER), (Phase.DEDUP, Phase.SCORE):
        phases[LAYERS[closed][-1].name] = following
    return {name: phase for name, phase in phases.items() if phase not in (Phase.DEDUP, Phase.WRITE)}


def layer_order(recipe: Recipe) -> list[str]:
    """The names of the recipe's layers, on or off, in the order that documents first meet them."""
    return list(dict.fromkeys(stage.name for stage in stages(recipe)))


@dataclass(frozen=True)
class Pipeline:
    """A recipe's layers, built and checked before any work."""

    recipe: Recipe
    phases: dict[Phase, list[Any]]  # the layers that are on. Those that read and write have work even while off.

    @classmethod
    def build(cls, recipe: Recipe) -> "Pipeline":
        for place, section in grouped_sections(recipe):
            check_overrides(place, section)
        recipe.alarms.check_expected(recipe.layers())
        phases: dict[Phase, list[Any]] = {phase: [] for phase in Phase}
        for stage in stages(recipe):
            if recipe.sections()[stage.name].enabled or stage.phase in (Phase.READ, Phase.WRITE):
                phases[stage.phase].append(layer := stage.build(recipe))
                _check_place(layer, stage.phase)
        _check_reads([layer for layers in phases.values() for layer in layers if isinstance(layer, Filter)])
        return cls(recipe, phases)

    def __getitem__(self, phase: Phase) -> list[Any]:
        return self.phases[phase]

    def find(self, kind: type[Found]) -> Found | None:
        return next((layer for layers in self.phases.values() for layer in layers if isinstance(layer, kind)), None)

    @property
    def ingest(self) -> Ingest:
        return self[Phase.READ][0]

    @property
    def mix(self) -> Mix:
        return self[Phase.WRITE][0]

    @property
    def export(self) -> Export:
        return self[Phase.WRITE][1]

    @property
    def layers(self) -> list[Layer[Any]]:
        """Those that decide which documents reach `mix` and `export`, and with what text."""
        return [layer for phase in Phase if phase not in (Phase.READ, Phase.WRITE) for layer in self[phase]]

    @property
    def layer_names(self) -> list[str]:
        sections = self.recipe.sections()
        return [name for name in layer_order(self.recipe) if sections[name].enabled or name == Ingest.name]

    def key(self) -> str:
        """Of everything about `layers` that can change a result."""
        return key_of(
            [
                (each.full_name, each.version, each.models, each.decision_inputs, *_deciding(each.settings))
                for each in self.layers
            ]
        )

    def pools(self) -> dict[str | None, bool]:
        """The work pools that run its models, and whether each needs NPUs. None is the run's own workers."""
        layers = sorted(filter(_runs_a_model, self.layers), key=lambda layer: layer.on_npu)  # so that True wins
        return {layer.settings.pool: layer.on_npu for layer in layers}

    def model_files(self) -> list[Path]:
        return [path for layer in self.layers for path in layer.model_files]


def _deciding(settings: Section) -> list[object]:
    return [settings.deciding_settings(), *settings.pattern_mark()]


def _runs_a_model(layer: Layer[Any]) -> bool:
    return isinstance(layer.settings, ModelSection) and not layer.part


def _check_place(layer: Layer[Any], phase: Phase) -> None:
    if _runs_a_model(layer) and layer.settings.device == "ascend" and not layer.on_npu:
        raise WrongCall(f"{layer.name}.device is ascend, but its model runs on a CPU only; see {layer.name}.model")
    if isinstance(layer, UserLayer) and phase not in _USER_PHASES[kind := "rewriter" if layer.rewrites else "filter"]:
        places = ", ".join(name for name, own in _phases_after().items() if own in _USER_PHASES[kind])
        raise WrongCall(f"{layer.name}.after: a {kind} cannot follow {layer.settings.after}; it can follow {places}")


def _check_reads(filters: list[Filter[Any]]) -> None:
    for place, layer in enumerate(filters):
        for later in filters[place + 1 :] if isinstance(layer, UserLayer) else ():
            if columns := set(layer.reads) & set(later.schema.names) - {"text"}:
                raise WrongCall(f"{layer.name}.after: it reads {min(columns)}, so it must come after {later.name}")
