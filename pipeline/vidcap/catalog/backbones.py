"""The built-in backbones. Those of timm, transformers and users describe themselves."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from vidcap.catalog.preprocess import Preprocess, SoundWindow, View
from vidcap.support.errors import VidcapError, unknown
from vidcap.support.plugins import is_plugin

# What a backbone is given. `media/inputs.py` says how each is asked for. "frames" are single
# pictures or, where the preprocessing has a window, short clips. "sound" is given as cepstra,
# and "waveform" as samples.
Input = Literal["frames", "optical flow", "sound", "waveform"]

TOKENS = "tokens"  # the layer of a vision tower that its language model reads

# By transformers' `model_type`: the frames a second that the authors trained on, given the number
# in a window. No checkpoint states it. Kinetics' clips last 10 seconds, at 30 frames a second.
VIDEO_MODELS: dict[str, Callable[[int], float]] = {
    "timesformer": lambda window: 30 / max(4, 256 / window),  # 8x32, 16x16 and 96x4
    "videomae": lambda _: 30 / 4,
    "vivit": lambda _: 30 / 2,
    "vjepa2": lambda _: 4.0,
    "xclip": lambda window: window / 10,  # spread over the whole clip
}
SOUND_EVENT_MODELS = ("audio-spectrogram-transformer", "clap")


@dataclass(frozen=True)
class ManualDownload:
    """Published weights with no known checksum, which vidcap therefore leaves the user to fetch."""

    file: str
    address: str


@dataclass(frozen=True)
class Repacking:
    """A `source` that holds another file's weights in a new layout.

    Recipes name the original's checksum, so features made from either file are shared.
    """

    sha256: str
    original: str  # its address
    original_sha256: str


@dataclass(frozen=True)
class Backbone:
    """A source of features. Its layers are grids (`maps`) or `vectors`, each with its width."""

    family: str  # the module of `vidcap.backbones` that builds it, or flow, or mfcc
    preprocess: Preprocess | None
    maps: dict[str, int]
    vectors: dict[str, int]
    aliases: dict[str, str] = field(default_factory=dict)  # the papers' names for layers
    source: str | None = None  # where the publisher keeps the weights
    licence: str = "none needed"
    repacks: Repacking | None = None
    # Layers that still mean what they did in revision 1, by the names that they had then.
    revision_1_layers: dict[str, str] = field(default_factory=dict)
    manual_download: ManualDownload | None = None  # in place of a `source`
    right_name: str | None = None  # another name, which builds these weights as they were trained
    is_crop_reproduced: bool = True  # vidcap shows the network what its own library would
    input: Input = "frames"
    embeds_text: bool = False  # it also takes text, and gives vectors in the space of `pool`
    has_tokens: bool = False  # it multiplies many tokens by one matrix, as a transformer does
    token_grid: int | None = None  # the side of the layer `tokens`, which is never pooled
    sound_window: SoundWindow | None = None

    @property
    def takes_single_frames(self) -> bool:
        return self.preprocess is not None and self.preprocess.window == 1

    @property
    def is_network(self) -> bool:
        return self.family not in ("flow", "mfcc")

    @property
    def layers(self) -> tuple[str, ...]:
        return (*self.maps, *self.vectors)

    def layer(self, name: str) -> str:
        """The one name under which a layer's features are cached."""
        layer = self.aliases.get(name, name)
        if layer not in self.layers:
            raise VidcapError(unknown("layer", name, [*self.layers, *self.aliases]))
        return layer

    def grid(self, layer: str, asked: int) -> int | None:
        """The side of the grid that a layer is stored at. A vector has none."""
        if layer == TOKENS and self.token_grid:
            return self.token_grid
        return asked if layer in self.maps else None


_TORCHVISION = "https://download.pytorch.org/models/"
_PYTORCHVIDEO = "https://dl.fbaipublicfiles.com/pytorchvideo/model_zoo/kinetics/"
_IMAGENET_TERMS = "BSD-3-Clause; trained on ImageNet, whose terms are non-commercial"
_VGG19 = _TORCHVISION + "vgg19-dcbb9e9d.pth"
_GOOGLENET = _TORCHVISION + "googlenet-1378be20.pth"
_TIMM_VGG16 = Repacking(
    sha256="57b026918159a6bf9faf8405c3a551903768e7138989d9c6224a14227203fad8",
    original=_TORCHVISION + "vgg16-397923af.pth",
    original_sha256="397923af8e79cdbb6a7127f12361acd7a2f83e06b05044ddf496e83de57a5bf0",
)

# The SHA-256 of the files that are downloaded from elsewhere than the hub, by address.
CHECKSUMS = {
    _VGG19: "dcbb9e9dad569fff7a846263a77324fc34978fea2bfb039c012d710e1776ae44",
    _GOOGLENET: "1378be20a8e875cf1568b8a71654e704449655e34711a959a38b04fb34905cef",
}

# The commit of every repository on the hub that a built-in backbone, a default or a preset names.
COMMITS = {
    "HuggingFaceTB/SmolVLM2-256M-Video-Instruct": "9cda5c165b28c68a52e9bb542d2b89f0f6963709",
    "HuggingFaceTB/SmolVLM2-500M-Video-Instruct": "4cde9d208e19519c36917aa170fffc7e381aa0ad",
    "google/siglip2-base-patch16-224": "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2",
    "openai-community/gpt2": "607a30d783dfa663caf39e06633721c8d4cfcd7e",
    "stanfordnlp/glove": "1db2080b2d94def6e5b0386a523102f9d8849e9d",
    "timm/resnet18.a1_in1k": "491b427b45c94c7fb0e78b5474cc919aff584bbf",
    "timm/resnet50.a1_in1k": "767268603ca0cb0bfe326fa87277f19c419566ef",
    "timm/vgg16.tv_in1k": "b8d8aa2dd860af9233c8c67385a8097fd6c35d3f",
}

VGG_ALIASES = {"pool5": "map", "fc7": "pool"}

C3D_SPORTS1M = Preprocess(
    View((128, 171), 112, "linear"),
    mean=(90.25 / 255, 97.66 / 255, 101.41 / 255),
    std=(1 / 255, 1 / 255, 1 / 255),
    bgr=True,
    window=16,
)


def _vgg(source: str, last_convolution: str, repacks: Repacking | None = None) -> Backbone:
    return Backbone(
        "vgg",
        Preprocess(View(256, 224)),
        maps={"map": 512, "pool2": 128, "pool3": 256, "pool4": 512, last_convolution: 512},
        vectors={"pool": 4096, "fc6": 4096},
        aliases=VGG_ALIASES,
        source=source,
        licence=_IMAGENET_TERMS,
        repacks=repacks,
    )


def _kinetics(file: str, window: int, stride: int, size: int, channels: int) -> Backbone:
    view = View(size * 8 // 7, size, "linear")
    return Backbone(
        "kinetics",
        Preprocess(view, (0.45, 0.45, 0.45), (0.225, 0.225, 0.225), window=window, stride=stride),
        maps={"map": channels},
        vectors={"pool": 2048},
        manual_download=ManualDownload(f"{file}.pyth", f"{_PYTORCHVIDEO}{file}.pyth"),
        licence="Apache-2.0",
    )


BACKBONES = {
    "vgg16": _vgg("hf://timm/vgg16.tv_in1k/model.safetensors", "conv5_3", _TIMM_VGG16),
    "vgg19": _vgg(_VGG19, "conv5_4"),
    "googlenet": Backbone(
        "googlenet",
        # torchvision's `transform_input` amounts to this mean and spread.
        Preprocess(View(256, 224), (0.5, 0.5, 0.5), (0.5, 0.5, 0.5)),
        maps={"map": 1024, "inception3b": 480, "inception4e": 832},
        vectors={"pool": 1024},
        aliases={"inception5b": "map", "pool5": "pool"},
        source=_GOOGLENET,
        licence=_IMAGENET_TERMS,
    ),
    "c3d": Backbone(
        "c3d",
        C3D_SPORTS1M,
        maps={"map": 1024},
        vectors={"pool": 4096, "fc7": 4096},
        aliases={"conv5b": "map", "fc6": "pool"},
        manual_download=ManualDownload("c3d.pickle", "https://github.com/DavideA/c3d-pytorch"),
        licence="CC BY-NC 3.0: non-commercial",
    ),
    "x3d_xs": _kinetics("X3D_XS", 4, 12, 160, 192),
    "x3d_s": _kinetics("X3D_S", 13, 6, 160, 192),
    "x3d_m": _kinetics("X3D_M", 16, 5, 224, 192),
    "x3d_l": _kinetics("X3D_L", 16, 5, 312, 192),
    "slow_r50": _kinetics("SLOW_8x8_R50", 8, 8, 224, 2048),
    "i3d_r50": _kinetics("I3D_8x8_R50", 8, 8, 224, 2048),
    "r2plus1d_r50": _kinetics("R2PLUS1D_16x4_R50", 16, 4, 224, 2048),
    "flow": Backbone(
        "flow",
        Preprocess(View((128, 128), 128), window=2),
        maps={"map": 24},
        vectors={"pool": 120},
        input="optical flow",
    ),
    "mfcc": Backbone(
        "mfcc",
        None,
        maps={},
        vectors={"pool": 78},
        input="sound",
        revision_1_layers={"pool": "pool"},  # it differed only in when its segments began
    ),
}


def family_of(name: str) -> str:
    """The family of any backbone name: whatever is nothing else is taken for a timm model."""
    if name in BACKBONES:
        return BACKBONES[name].family
    if is_plugin(name):
        return "custom"
    return "hf" if name.startswith("hf:") else "timm_model"


def input_of(name: str) -> Input:
    """As far as a name tells. `Recipe.input` also knows the networks that take a waveform."""
    return BACKBONES[name].input if name in BACKBONES else "frames"
