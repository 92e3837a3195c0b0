"""Tiny stand-ins for pretrained models, with random weights, saved as transformers saves them."""

from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import torch

from vidcap.support.files import digest

SMALL = {
    "hidden_size": 32,
    "intermediate_size": 32,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
}
_FOLDER = TemporaryDirectory()
_TEXT = "a dog runs a cat sits on a mat the man is singing it slides up down left right"


def tiny_tokenizer():
    import tokenizers
    import transformers

    pieces = tokenizers.ByteLevelBPETokenizer()
    pieces.train_from_iterator([f" {_TEXT}"], 300, 1, False, ["<pad>", "<s>", "</s>"])
    pieces.post_processor = tokenizers.processors.TemplateProcessing(
        "$A </s>", special_tokens=[("</s>", 2)]
    )
    backend = tokenizers.Tokenizer.from_str(pieces.to_str())
    return transformers.PreTrainedTokenizerFast(tokenizer_object=backend, pad_token="<pad>")


def _saved(name, build, *others):
    folder = Path(_FOLDER.name) / name
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        for part in (build(), *others):
            part.save_pretrained(folder)
    return str(folder)


@cache
def tiny_language_model(kind="GPT2", spread=0.2, **options):
    import transformers

    sizes = {"n_embd": 32, "n_layer": 2, "n_head": 2}
    if kind != "GPT2":
        sizes = SMALL | {"num_key_value_heads": 1, "tie_word_embeddings": True}
    options = {key: list(v) if isinstance(v, tuple) else v for key, v in options.items()}
    config = getattr(transformers, f"{kind}Config")(
        vocab_size=300, initializer_range=spread, bos_token_id=1, eos_token_id=2, **sizes | options
    )
    build = transformers.AutoModelForCausalLM.from_config
    return _saved(f"{kind}-{spread}-{digest(options)[:8]}", lambda: build(config), tiny_tokenizer())


@cache
def tiny_image_text(kind="Siglip"):
    import transformers

    text = SMALL | {"vocab_size": 300, "max_position_embeddings": 24, "eos_token_id": 2}
    vision = SMALL | {"image_size": 32, "patch_size": 16}
    config = getattr(transformers, f"{kind}Config")(text_config=text, vision_config=vision)
    square = {"height": 32, "width": 32}
    sizes = {"size": square} if kind == "Siglip" else {"size": 32, "crop_size": square}
    processor = getattr(transformers, f"{kind}ImageProcessor")(**sizes)
    return _saved(
        kind, lambda: transformers.AutoModel.from_config(config), processor, tiny_tokenizer()
    )


def image_text_feature(kind="Siglip"):
    weights = tiny_image_text(kind)
    return {"backbone": "hf:lab/tiny", "weights": weights, "frames": 2, "precision": "fp32"}


@cache
def tiny_vlm():
    """With the published model's own processor and prompt template."""
    import transformers

    name = "HuggingFaceTB/SmolVLM2-256M-Video-Instruct"
    config = transformers.AutoConfig.from_pretrained(name)
    config.vision_config.update(SMALL)
    config.text_config.update(SMALL | {"num_key_value_heads": 1, "head_dim": 16})
    config.text_config.initializer_range = config.initializer_range = 0.5
    build = transformers.AutoModelForImageTextToText.from_config
    return _saved("vlm", lambda: build(config), transformers.AutoProcessor.from_pretrained(name))
