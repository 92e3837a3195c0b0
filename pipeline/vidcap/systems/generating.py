"""Any image-text-to-text checkpoint of transformers, through its own `generate`."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from vidcap.backbones.pretrained import (
    import_transformers,
    load_chat_processor,
    load_model,
    weight_count,
)
from vidcap.media.frames import Frames
from vidcap.reading.captions import REASONING
from vidcap.support.devices import devices, number_type
from vidcap.support.errors import VidcapError
from vidcap.support.memory import PieceLimit
from vidcap.support.progress import size_text
from vidcap.systems.answers import answer_of
from vidcap.systems.clip import Clip, ClipError
from vidcap.systems.system import Caption, Ranking, System
from vidcap.text.prompts import (
    chat_inputs,
    chat_text,
    check_question,
    video_metadata,
    with_quoted_speech,
)

_Asked = tuple[Frames, str]  # a clip's frames, and the question about them

_FRAMES_AT_ONCE = {"cuda": 128, "cpu": 16}  # a CPU gives no warning before its memory runs out
_SHARE_FOR_WEIGHTS = 0.8  # of a GPU's free memory. The rest is for the clips
# The rest of a checkpoint's generation_config.json is its taste in sampling, and is left out.
_KEPT_FOR_GENERATING = (
    "bos_token_id",
    "decoder_start_token_id",
    "forced_bos_token_id",
    "suppress_tokens",
    "bad_words_ids",
)


class GeneratingModel(System):
    def setup(self) -> None:
        """All loading is here, before any threads start: it changes torch's default number type."""
        checkpoint, prompt = self.settings.checkpoint, self.settings.prompt
        self.settings.check_decoding(dict(self.options))
        self.processor = load_chat_processor(checkpoint)
        check_question(self.processor, prompt)
        self._takes_video = hasattr(self.processor, "video_processor") and (
            chat_text(self.processor, ["video"], prompt) != chat_text(self.processor, [], prompt)
        )

        device = devices()[0]
        dtype = number_type(device, self.settings.precision)
        placement = _placement(weight_count(checkpoint) * dtype.itemsize, device)
        self.model = load_model("AutoModelForImageTextToText", checkpoint, dtype=dtype, **placement)
        self.uses_every_device = "max_memory" in placement
        self.parameter_count = self.model.num_parameters()
        clips_at_once = _FRAMES_AT_ONCE[device.type] // self.settings.frames
        self.batch_size = max(1, min(self.batch_size, clips_at_once))
        self._limit = PieceLimit("clip")

        tokenizer = self.processor.tokenizer
        tokenizer.padding_side = "left"
        tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
        self._reader = _AnswerReader(self.processor, self.model, self.settings)
        published = self.model.generation_config
        self.model.generation_config = import_transformers().GenerationConfig(
            **{key: getattr(published, key) for key in _KEPT_FOR_GENERATING},
            eos_token_id=sorted(self._reader.end_ids),
            pad_token_id=tokenizer.pad_token_id,
        )

    def rank(self, clips: Sequence[Clip]) -> list[Ranking]:
        rankings: dict[Clip, Ranking] = {}
        by_length: dict[int, dict[Clip, _Asked]] = defaultdict(dict)  # processors stack a batch
        for clip in clips:
            try:
                frames = clip.frames(self.settings.frames)
                question = with_quoted_speech(self.settings.prompt, clip.speech)
                by_length[len(frames.pixels)][clip] = frames, question
            except ClipError as error:
                rankings[clip] = error
        for alike in by_length.values():
            rankings |= zip(alike, self._within_memory([*alike.values()]), strict=True)
        return [rankings[clip] for clip in clips]

    def _within_memory(self, videos: list[_Asked]) -> list[Ranking]:
        return self._limit.run(
            lambda pieces: [each for piece in pieces for each in self._rankings(videos[piece])],
            len(videos),
        )

    def _rankings(self, videos: list[_Asked]) -> list[Ranking]:
        try:
            inputs = self._inputs(videos)
        except ValueError as error:
            if len(videos) == 1:
                return [ClipError(f"the model cannot take its frames: {error}")]
            return [self._rankings([video])[0] for video in videos]
        answers, beam = self._generate(inputs), self.options.beam
        return [_ranking(answers[first : first + beam]) for first in range(0, len(answers), beam)]

    def _inputs(self, asked: list[_Asked]) -> Any:
        """It raises `ValueError` for frames that the processor refuses, or that are too many."""
        videos, questions = zip(*asked, strict=True)
        media: dict[str, Any]
        if self._takes_video:
            # A processor that joins frames in pairs may refuse a single one.
            fewest = getattr(self.processor.video_processor, "temporal_patch_size", 1)
            pixels, metadata = zip(*(_as_video(video, fewest) for video in videos), strict=True)
            kinds = ["video"]
            media = {
                "videos": [[video] for video in pixels],
                "video_metadata": list(metadata),
                "do_sample_frames": False,
            }
        else:
            kinds = ["image"] * len(videos[0].pixels)
            media = {"images": [list(video.pixels) for video in videos]}
        inputs = chat_inputs(
            self.processor,
            [chat_text(self.processor, kinds, question) for question in questions],
            **media,
            input_data_format="channels_last",
            padding=True,
            return_tensors="pt",
        )
        length = inputs["input_ids"].shape[1] + self.options.max_words
        most = getattr(self.model.config.get_text_config(), "max_position_embeddings", None)
        if most and length > most:
            raise ValueError(f"it reads {most} tokens, and would need {length}. Give fewer frames")
        for key, value in inputs.items():
            if isinstance(value, Tensor) and value.is_floating_point() and value.ndim > 1:
                inputs[key] = value.to(self.model.dtype)  # pixels. A row of times stays exact
        return inputs.to(self.model.device)

    def _generate(self, inputs: Any) -> list[Caption | ClipError]:
        """Each clip's beam in turn, best first."""
        transformers, options, reader = import_transformers(), self.options, self._reader
        start = 1 if self.model.config.is_encoder_decoder else inputs["input_ids"].shape[1]

        def are_finished(ids: Tensor, scores: Tensor, **_: Any) -> Tensor:
            finished = [reader.is_finished(row) for row in ids[:, start:].tolist()]
            return torch.tensor(finished, device=ids.device)

        def without_repeats(ids: Tensor, scores: Tensor) -> Any:
            """`generate`'s own setting would also ban the words of the prompt."""
            ban = transformers.NoRepeatNGramLogitsProcessor(options.no_repeat_ngram)
            return ban(ids[:, start:], scores)

        output = self.model.generate(
            **inputs,
            max_new_tokens=options.max_words,
            num_beams=options.beam,
            num_return_sequences=options.beam,
            length_penalty=options.length_penalty if options.beam > 1 else None,
            logits_processor=[without_repeats] if options.no_repeat_ngram else [],
            stopping_criteria=[are_finished],
            return_dict_in_generate=True,
            output_scores=True,
        )
        rows = [reader.without_padding(row) for row in output.sequences[:, start:].tolist()]
        if options.beam > 1:
            scores = output.sequences_scores.tolist()
        else:
            steps = torch.stack([step.log_softmax(-1).amax(-1) for step in output.scores], 1)
            scores = [sum(its[: len(row)]) for its, row in zip(steps.tolist(), rows, strict=True)]
        if np.isnan(scores).any():
            raise VidcapError(
                f"{self.settings.checkpoint} gives NaN in {self.model.dtype}. If that is half "
                "precision, set precision: fp32"
            )
        return [reader.caption(row, score) for row, score in zip(rows, scores, strict=True)]


class _AnswerReader:
    """From the ids that a model writes after its prompt to a caption."""

    def __init__(self, processor: Any, model: Any, settings: Any) -> None:
        self._tokenizer, self._one_sentence = processor.tokenizer, settings.one_sentence
        ends = model.generation_config.eos_token_id
        self.end_ids = {*(ends if isinstance(ends, list) else [ends]), self._tokenizer.eos_token_id}
        self.end_ids.discard(None)
        self._unwritten_ids = self.end_ids | {
            id
            for id, token in self._tokenizer.added_tokens_decoder.items()
            if token.special and not REASONING.search(token.content)
        }
        # Some templates open the reasoning themselves.
        is_open = chat_text(processor, ["image"], settings.prompt).rstrip().endswith("<think>")
        self._opening = "<think>" if is_open else ""

    def is_finished(self, ids: list[int]) -> bool:
        """At an end token or, for one sentence, as soon as a second one starts."""
        if ids[-1] in self.end_ids:
            return True
        if not self._one_sentence:
            return False
        text = self._text(ids) + "x"  # the last word may go on, as in "U.S. A" and "rmy"
        first, whole = (answer_of(text, cut) for cut in (True, False))
        return isinstance(first, str) and first != whole

    def without_padding(self, ids: list[int]) -> list[int]:
        starts = (ids[:length] for length in range(1, len(ids)))
        return next(filter(self.is_finished, starts), ids)

    def caption(self, ids: list[int], score: float) -> Caption | ClipError:
        answer = answer_of(self._text(ids), self._one_sentence)
        return Caption(answer, score) if isinstance(answer, str) else answer

    def _text(self, ids: list[int]) -> str:
        written = [id for id in ids if id not in self._unwritten_ids]
        return self._opening + str(self._tokenizer.decode(written))


def _ranking(beam: Sequence[Caption | ClipError]) -> Ranking:
    """Answers that differ only past their first sentence are one caption."""
    captions: dict[str, Caption] = {}
    for answer in beam:
        if isinstance(answer, Caption):
            captions.setdefault(answer.text, answer)
    return list(captions.values()) or ClipError(str(beam[0]))


def _as_video(frames: Frames, fewest: int) -> tuple[np.ndarray, dict[str, Any]]:
    """The pixels, with the last frame repeated up to `fewest`; and times from the clip's start."""
    assert frames.span is not None
    (start, end), count = frames.span, len(frames.pixels)
    kept = np.arange(max(count, fewest)).clip(max=count - 1)
    return frames.pixels[kept], video_metadata(frames.seconds[kept] - start, end - start)


def _placement(size: int, device: torch.device) -> dict[str, Any]:
    """Where `from_pretrained` puts so many bytes of weights: on `device`, or over every GPU."""
    if device.type != "cuda" or size <= _SHARE_FOR_WEIGHTS * torch.cuda.mem_get_info(device)[0]:
        return {"device_map": device}
    gpus = [gpu for gpu in devices(of_all_threads=True) if gpu.type == "cuda"]
    free = {gpu.index: torch.cuda.mem_get_info(gpu)[0] for gpu in gpus}
    if size > sum(free.values()):
        raise VidcapError(
            f"the model's weights take {size_text(size)}, and the GPUs have "
            f"{size_text(sum(free.values()))} free. Use a smaller model or more GPUs, or set "
            "VIDCAP_DEVICES=cpu"
        )
    if len(free) == 1:
        return {"device_map": device}
    return {"device_map": "balanced", "max_memory": free}
