"""`language_model` runs each family of checkpoints as transformers does, or refuses it."""

import pytest
import torch
import transformers

from support.models import batch, random_video, tiny_model
from support.pretrained import tiny_language_model
from vidcap import VidcapError
from vidcap.models.adapted import AdaptedModel, Scales
from vidcap.models.base import Captions
from vidcap.models.migration import migrated
from vidcap.text.vocabulary import END, PAD, START

GEMMA = {"head_dim": 16}
LOCAL_ATTENTION = {"attention_types": ((("local",), 1),)}
FAMILIES = [
    ("GPT2", {}),
    ("Llama", {}),
    ("Qwen2", {}),
    ("Qwen3", {"head_dim": 16}),
    ("OPT", {"ffn_dim": 32, "word_embed_proj_dim": 32, "init_std": 0.2}),
    ("Gemma", GEMMA),  # it scales its embeddings
    ("Gemma2", GEMMA | {"final_logit_softcapping": 2.0}),
    ("Gemma3Text", GEMMA | {"sliding_window": 6}),
    ("Granite", {"logits_scaling": 8.0, "embedding_multiplier": 12.0}),
    ("Cohere", {"logit_scale": 0.25}),
    ("Mistral", {"sliding_window": 6}),
    ("GPTNeo", LOCAL_ATTENTION | {"window_size": 9}),  # it counts places, and not positions
    ("Bloom", {}),  # this and the next have ALiBi
    ("Mpt", {}),
]


def language_model(kind, **options):
    checkpoint = tiny_language_model(kind, **options)
    return checkpoint, tiny_model("language_model", checkpoint=checkpoint, neighbours=0)


@pytest.mark.parametrize(("kind", "options"), FAMILIES, ids=[kind for kind, _ in FAMILIES])
def test_the_untrained_decoder_is_the_pretrained_model(kind, options):
    """Teacher forcing and cached steps both equal transformers' pass over a caption's ids."""
    checkpoint, model = language_model(kind, **options)
    model.require_trainable()
    plain = transformers.AutoModelForCausalLM.from_pretrained(checkpoint).requires_grad_(False)
    table = plain.get_input_embeddings().weight
    model.pretrained_ids += 10
    model.specials[START] = table[34]
    encoding = model.encode_features(batch([random_video(0)]))._replace(prefix=table[None, 30:34])
    logits = plain(torch.tensor([[30, 31, 32, 33, 34, 11, 12]])).logits
    right = logits[0, -3:, model.pretrained_ids].log_softmax(-1)

    words = torch.tensor([[[7, 8, 4, END], [5, 6, END, PAD]]])
    forced = model.teacher_force(encoding, Captions.of(words))
    assert torch.allclose(
        forced.outputs[forced.captions == 1][:, 4:].log_softmax(-1), right, atol=1e-4
    )
    state = model.start(encoding)
    for word, its_right in zip([START, 5, 6], right, strict=True):
        output, state, _ = model.step(encoding, state, torch.tensor([[word]]))
        assert torch.allclose(output[0, 0, 4:].log_softmax(-1), its_right, atol=1e-4)


@pytest.mark.parametrize(
    ("kind", "options", "cause"),
    [
        ("Lfm2", {"num_hidden_layers": 2, "full_attn_idxs": (1,)}, "cannot step"),
        ("Mamba", {}, "cannot step"),
        ("Gemma4Text", GEMMA | {"vocab_size_per_layer_input": 300}, "cannot step"),
        ("Bert", {}, "logits differ"),  # it also looks ahead
        ("HyperCLOVAX", {"logits_scaling": 0.5}, "logits differ"),  # it multiplies by this
    ],
)
def test_a_checkpoint_that_would_run_differently_is_refused(kind, options, cause):
    with pytest.raises(VidcapError, match=f"as transformers does: it.* {cause}.*Choose"):
        language_model(kind, **options)[1].require_trainable()


def test_weights_that_were_trained_on_a_checkpoint_that_is_now_refused_still_load():
    _, model = language_model("HyperCLOVAX", logits_scaling=0.5)
    assert not model.load_state_dict(model.state_dict()).missing_keys


@pytest.mark.parametrize("kind", ["GPT2", "Llama"])
def test_the_usual_families_read_all_of_a_videos_captions_in_one_pass(kind):
    assert AdaptedModel(tiny_language_model(kind), rank=2).max_masked_tokens > 1000


def test_saved_weights_run_as_they_were_trained():
    """Those of earlier releases have no scales."""
    _, model = language_model("Granite", logits_scaling=8.0)
    saved = model.state_dict()
    released = {name: tensor for name, tensor in saved.items() if "_extra_state" not in name}
    model.load_state_dict(migrated(released, model))
    assert model.decoder.scales == Scales()
    model.load_state_dict(migrated(saved, model))
    assert model.decoder.scales == Scales(logits=1 / 8)
