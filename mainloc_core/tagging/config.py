"""What a tagger is made of and how it is trained. recipes.toml holds the named choices."""

from pathlib import Path
from typing import Annotated, Literal

import msgspec

from mainloc_core.errors import UsageError

RECIPES = Path(__file__).parent / "recipes.toml"
COLUMN_BLOCK_ROWS = 100  # Yuan et al.'s convolutions span a sentence of exactly this length

EncoderName = Literal[
    "bilstm",
    "idcnn",
    "idlstm",
    "idlstm_attention",
    "dcl_bilstm",
    "dcba_bilstm",
    "residual_cnn",
    "cnn_bilstm",
    "window",
    "bert",
]
Size = Annotated[int, msgspec.Meta(ge=1, le=1 << 20)]
SizeOrOff = Annotated[int, msgspec.Meta(ge=0, le=1 << 20)]
Share = Annotated[float, msgspec.Meta(ge=0, lt=1)]


class BaseModel(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A BERT on the Hugging Face hub. With no revision, the name is a local folder."""

    name: str = "google-bert/bert-base-chinese"
    revision: str = "8f23c25b06e129b6c986331a13d8d025a92cf0ea"
    adapter_rank: Size = 16
    layers: SizeOrOff = 0  # only so many of its lowest are used, or else all


class TaggerConfig(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The network's shape. The defaults are Tong et al.'s."""

    encoder: EncoderName = "idlstm_attention"
    head: Literal["crf", "softmax"] = "crf"
    types: tuple[str, ...] = ("LOC", "ORG")
    character_size: Size = 100
    segment_size: SizeOrOff = 20
    bigram_size: SizeOrOff = 0
    bigram_buckets: Size = 1 << 16
    dictionary_size: SizeOrOff = 0
    lstm_size: Size = 100
    filters: Size = 100
    dilations: tuple[Size, ...] = (1, 1, 2)
    repeats: Size = 4
    dropout: Share = 0.5
    longest_piece: Annotated[int, msgspec.Meta(ge=8, le=510)] = 250
    reach: Size = 4  # how far the window encoder sees either way
    base: BaseModel = BaseModel()  # under the bert encoder
    projection_size: SizeOrOff = 0  # of the vectors that it gives as a cascade's reader
    snippets: SizeOrOff = 0  # that a reader takes round later names, besides the opening

    def __post_init__(self) -> None:
        if self.encoder in ("dcl_bilstm", "dcba_bilstm") and self.longest_piece > COLUMN_BLOCK_ROWS:
            raise ValueError(f"{self.encoder} needs longest_piece of at most {COLUMN_BLOCK_ROWS}")
        if self.encoder in ("window", "bert") and (self.segment_size or self.dictionary_size):
            raise ValueError(f"{self.encoder} needs segment_size and dictionary_size of 0")

    @property
    def input_size(self) -> int:
        return self.character_size + self.segment_size + self.bigram_size + self.dictionary_size


class Schedule(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """How long and how fast to train."""

    epochs: Size = 40
    patience: Size = 6
    batch_sentences: Size = 120
    learning_rate: float = 0.001
    decay: bool = False
    averaging: Share = 0.99
    hidden_characters: Share = 0.0  # shown as unknown, so that context has to be used
    swapped_copies: SizeOrOff = 0
    seed: int = 0


class Recipe(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    network: TaggerConfig = TaggerConfig()
    schedule: Schedule = Schedule()


def shipped_recipes() -> dict[str, Recipe]:
    return msgspec.toml.decode(RECIPES.read_bytes(), type=dict[str, Recipe])


def load_recipe(name_or_path: str) -> Recipe:
    """A shipped recipe by name, or a TOML file with [network] and [schedule] tables."""
    recipes = shipped_recipes()
    if name_or_path in recipes:
        return recipes[name_or_path]
    try:
        return msgspec.toml.decode(Path(name_or_path).read_bytes(), type=Recipe)
    except (OSError, msgspec.DecodeError) as error:
        raise UsageError(
            f"recipe {name_or_path}: {error}. Give a TOML file or one of {', '.join(recipes)}"
        ) from error
