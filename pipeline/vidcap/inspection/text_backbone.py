"""Finding the text encoder that goes with a store's features."""

from collections.abc import Sequence
from pathlib import Path

from vidcap.backbones.resolve import Extractable, recover
from vidcap.catalog.backbones import family_of
from vidcap.config.params import load_params
from vidcap.config.sections import Feature
from vidcap.planning.layout import PARAMS
from vidcap.store.recipe import Recipe
from vidcap.support.errors import VidcapError
from vidcap.support.paths import home, user_path


def image_text_backbone(recipe: Recipe, weights: Sequence[Path] = ()) -> Extractable:
    """Its weights are among `weights`, or those that `params.yaml` names, or the published ones."""
    # The recipe rules out most backbones, before any weights are downloaded.
    is_candidate = family_of(recipe.backbone) == "hf" and (recipe.preprocess or recipe.sound_window)
    if is_candidate and recipe.layer == "pool" and recipe.weights != "random":
        if not (weights or recipe.commit):
            weights = _named_weights(recipe)
        try:
            backbone = recover(recipe, weights)
        except VidcapError as error:
            raise VidcapError(f"cannot compare text with {recipe}: {error}") from None
        if backbone.embeds_text:
            return backbone
    raise VidcapError(
        f"text cannot be compared with these features ({recipe}). It needs layer: pool of an "
        "image-text backbone, such as hf:google/siglip2-base-patch16-224, or of X-CLIP or CLAP"
    )


def _named_weights(recipe: Recipe) -> list[Path]:
    features = load_params(home() / PARAMS).features if (home() / PARAMS).exists() else {}
    return [
        user_path(feature.weights_path)
        for feature in features.values()
        if isinstance(feature, Feature)
        and feature.backbone == recipe.backbone
        and feature.weights_path
    ]
