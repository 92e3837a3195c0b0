"""Tiny image-text-to-text checkpoints of five families, with random weights, built offline."""

from functools import cache

import tokenizers
import transformers

from support.pretrained import _TEXT, SMALL, _saved

_ROLES = {
    "image_token": "<image>",
    "video_token": "<video>",
    "vision_start_token": "<see>",
    "vision_end_token": "</see>",
}
_SPECIALS = ["<pad>", "<s>", "</s>", *_ROLES.values(), "<think>", "</think>"]
_IDS = {"pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 2}
_SPREAD = {"initializer_range": 0.3}  # so that the frames decide the answer
_SQUARE = {"height": 32, "width": 32}
_TOWER = SMALL | _SPREAD | {"image_size": 32, "patch_size": 16}


def _tokenizer(**roles):
    """Its pieces are whole words, so that any answer can be read."""
    words = dict.fromkeys([*_SPECIALS, "?", *_TEXT.split(), *"0123456789.<>:", "seconds"])
    backend = tokenizers.Tokenizer(
        tokenizers.models.WordLevel({word: id for id, word in enumerate(words)}, "?")
    )
    backend.pre_tokenizer = tokenizers.pre_tokenizers.Sequence(
        [tokenizers.pre_tokenizers.BertPreTokenizer(), tokenizers.pre_tokenizers.Digits(True)]
    )
    backend.post_processor = tokenizers.processors.TemplateProcessing(
        "<s> $A", special_tokens=[("<s>", 1)]
    )
    backend.add_special_tokens(_SPECIALS)
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=backend,
        pad_token="<pad>",
        bos_token="<s>",
        eos_token="</s>",
        extra_special_tokens=_ROLES | roles,
    )


def _template(image, video="", start=""):
    return (
        start + "{% for part in messages[0].content %}"
        "{% if part.type == 'image' %}" + image + "{% elif part.type == 'video' %}" + video
        + "{% else %}{{ part.text }}{% endif %}{% endfor %}"
        "{% if add_generation_prompt %} :{% endif %}"
    )  # fmt: skip


def _text(**more):
    sizes = {"num_hidden_layers": 2, "num_key_value_heads": 1, "vocab_size": len(_tokenizer())}
    return SMALL | _SPREAD | _IDS | sizes | more


def _qwen(config, processor, video_processor, tower):
    rope = {"rope_type": "default", "rope_theta": 100.0, "mrope_section": [4, 2, 2]}
    sizes = {"patch_size": 8, "size": {"shortest_edge": 256, "longest_edge": 65536}}
    tower |= {"depth": 1, "num_heads": 2, "patch_size": 8, "out_hidden_size": 32}
    return config(
        text_config=_text(rope_parameters=rope, head_dim=16),
        vision_config=_SPREAD | tower | {"hidden_size": 32, "intermediate_size": 32},
        image_token_id=3,
        video_token_id=4,
        vision_start_token_id=5,
        vision_end_token_id=6,
    ), processor(
        transformers.Qwen2VLImageProcessor(**sizes),
        _tokenizer(),
        video_processor(**sizes, do_sample_frames=True),
        chat_template=_template("<see><image></see>", "<see><video></see>"),
    )


def _qwen2_5():
    return _qwen(
        transformers.Qwen2_5_VLConfig,
        transformers.Qwen2_5_VLProcessor,
        transformers.Qwen2VLVideoProcessor,
        {"window_size": 32, "fullatt_block_indexes": [0], "tokens_per_second": 25},
    )


def _qwen3():
    return _qwen(
        transformers.Qwen3VLConfig,
        transformers.Qwen3VLProcessor,
        transformers.Qwen3VLVideoProcessor,
        {"num_position_embeddings": 16, "deepstack_visual_indexes": [0]},
    )


def _internvl():
    roles = {
        "start_image_token": "<see>",
        "end_image_token": "</see>",
        "context_image_token": "<image>",
    }
    return transformers.InternVLConfig(
        text_config=_text(model_type="qwen2"),
        vision_config=_TOWER | {"patch_size": 8},
        image_token_id=3,
        image_seq_length=4,
    ), transformers.InternVLProcessor(
        transformers.GotOcr2ImageProcessor(size=_SQUARE),
        _tokenizer(**roles),
        transformers.InternVLVideoProcessor(size=_SQUARE),
        image_seq_length=4,
        chat_template=_template("<image>", "<video>"),
    )


def _llava():
    return transformers.LlavaConfig(
        text_config=_text(model_type="llama", max_position_embeddings=64),
        vision_config=_TOWER | {"model_type": "clip_vision_model"},
        image_token_index=3,
        vision_feature_layer=-1,
    ), transformers.LlavaProcessor(
        transformers.CLIPImageProcessor(size={"shortest_edge": 32}, crop_size=_SQUARE),
        _tokenizer(),
        patch_size=16,
        vision_feature_select_strategy="default",
        num_additional_image_tokens=1,
        chat_template=_template("<image>"),
    )


def _gemma3():
    return transformers.Gemma3Config(
        text_config=_text(head_dim=16, query_pre_attn_scalar=16, tie_word_embeddings=False),
        vision_config=_TOWER,
        mm_tokens_per_image=4,
        image_token_index=3,
        boi_token_index=5,
        eoi_token_index=6,
        tie_word_embeddings=False,
    ), transformers.Gemma3Processor(
        transformers.Gemma3ImageProcessor(size=_SQUARE),
        _tokenizer(boi_token="<see>", eoi_token="</see>"),
        chat_template=_template("<see>", start="<s>"),
        image_seq_length=4,
    )


FAMILIES = {
    "Qwen2.5-VL": _qwen2_5,
    "Qwen3-VL": _qwen3,
    "InternVL": _internvl,
    "LLaVA": _llava,
    "Gemma3": _gemma3,
}
TAKE_VIDEO = ("Qwen2.5-VL", "Qwen3-VL", "InternVL")


@cache
def tiny_chat_model(family):
    """Like many a published one, it asks to be sampled."""
    config, processor = FAMILIES[family]()

    def build():
        model = transformers.AutoModelForImageTextToText.from_config(config)
        for name, weight in model.named_parameters():
            if "projector" in name and weight.ndim == 2:  # Gemma's starts at zero
                weight.data.normal_()
        model.get_output_embeddings().weight.data[: len(_SPECIALS)] = 0  # it writes only words
        model.generation_config.update(do_sample=True, temperature=5.0, repetition_penalty=2.0)
        return model

    return _saved(family, build, processor)
