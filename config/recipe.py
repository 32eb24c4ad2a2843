"""The recipe: a section for each layer. The order in which layers run is in `mindsieve/pipeline.py`."""

from pydantic import ConfigDict, Field

from mindsieve.config.alarms import AlarmSettings
from mindsieve.config.boilerplate import BoilerplateSettings
from mindsieve.config.clean import CleanSettings
from mindsieve.config.decontaminate import DecontaminateSettings
from mindsieve.config.exact import ExactSettings
from mindsieve.config.export import ExportSettings
from mindsieve.config.extract import ExtractSettings
from mindsieve.config.ingest import IngestSettings
from mindsieve.config.junk import JunkSettings
from mindsieve.config.language import LanguageSettings
from mindsieve.config.mix import MixSettings
from mindsieve.config.near import NearSettings
from mindsieve.config.passages import PassagesSettings
from mindsieve.config.ppl import PplSettings
from mindsieve.config.quality import QualitySettings
from mindsieve.config.report import ReportSettings
from mindsieve.config.rules import RulesSettings
from mindsieve.config.section import Section, Strict, setting
from mindsieve.config.semantic import SemanticSettings
from mindsieve.config.templates import TemplatesSettings
from mindsieve.config.user_layers import UserSection


class Recipe(Strict):
    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, UserSection] = Field(init=False)  # any other section adds a user's own layer

    name: str = setting("default", "What the manifest calls this recipe. The default is the name of its file.")
    version: int = setting(1, "Your own revision number for the recipe, kept in the manifest.", ge=0)
    note: str = setting("", "What changed in this version of the recipe, and why. The manifest keeps it.")
    stall_seconds: float = setting(
        120.0, "A worker that spends this long on one batch (1 MB of text, or one document) is taken to hang.", gt=0
    )

    ingest: IngestSettings = IngestSettings()
    extract: ExtractSettings = ExtractSettings()
    clean: CleanSettings = CleanSettings()
    boilerplate: BoilerplateSettings = BoilerplateSettings()
    templates: TemplatesSettings = TemplatesSettings()
    language: LanguageSettings = LanguageSettings()
    rules: RulesSettings = RulesSettings()
    junk: JunkSettings = JunkSettings()
    exact: ExactSettings = ExactSettings()
    near: NearSettings = NearSettings()
    ppl: PplSettings = PplSettings()
    quality: QualitySettings = QualitySettings()
    decontaminate: DecontaminateSettings = DecontaminateSettings()
    semantic: SemanticSettings = SemanticSettings()
    passages: PassagesSettings = PassagesSettings()
    mix: MixSettings = MixSettings()
    export: ExportSettings = ExportSettings()

    report: ReportSettings = ReportSettings()
    alarms: AlarmSettings = AlarmSettings()

    def sections(self) -> dict[str, Section]:
        return {name: section for name, section in self if isinstance(section, Section)}

    def user_layers(self) -> dict[str, UserSection]:
        return self.__pydantic_extra__

    def layers(self) -> dict[str, Section]:
        return {name: section for name, section in self.sections().items() if section.is_layer}
