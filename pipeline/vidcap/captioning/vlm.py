"""`PretrainedCaptioner`: a video-language model that captions with no training."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from functools import cached_property
from pathlib import Path
from typing import Any

import regex
import torch

from vidcap.backbones.pretrained import import_transformers, load, load_model, weights_checksum
from vidcap.captioning.cues import Cue, SpanCaptioner
from vidcap.captioning.decoding import Caption
from vidcap.config.params import validated
from vidcap.config.sections import VlmExperiment
from vidcap.extraction.extractor import Video
from vidcap.media.jobs import BadSpan, FrameRequest, Job, Span, Windows
from vidcap.media.pool import Part, decode
from vidcap.support.devices import devices
from vidcap.support.errors import VidcapError
from vidcap.support.files import PathLike, digest
from vidcap.support.memory import memory_for
from vidcap.support.progress import progress

_REVISION = 1  # raised by hand when a fix changes the captions
_SENTENCE_END = regex.compile(r"(?<=\w{3}\W?[.!?])\s|\n")  # not after an initial, or "Mr."

Outcome = tuple[Video, int, Caption | str]  # which of a file's spans; its caption, or why not


class PretrainedCaptioner(SpanCaptioner):
    def __init__(self, **settings: Any) -> None:
        """`settings` are the keys of an experiment with `model: vlm`, such as `prompt`."""
        self.settings = validated(VlmExperiment, settings)

    @cached_property
    def key(self) -> str:
        """It changes with all that the captions depend on, besides the footage."""
        weights = weights_checksum(self.settings.checkpoint)
        return digest([self.settings.model_dump(exclude={"checkpoint"}), weights, _REVISION])[:32]

    def caption(self, path: PathLike) -> str:
        by_file, errors = self.rank_files([Path(path)])
        if errors:
            raise VidcapError(errors[0])
        return by_file[Path(path)][0].text

    def rank_files(self, files: Sequence[Path]) -> tuple[dict[Path, list[Caption]], list[str]]:
        """Each file's one caption; and a message for each file that cannot be used."""
        by_file, errors = {}, []
        with progress("captioning", len(files)) as advance:
            for video, _, result in self.outcomes(Video(str(file), file) for file in files):
                if isinstance(result, str):
                    errors.append(f"{video.path}: {result}")
                else:
                    by_file[video.path] = [result]
                advance(1)
        return by_file, errors

    def caption_spans(self, path: PathLike, spans: Sequence[Span]) -> list[Cue]:
        cues = {}
        with progress("captioning", len(spans)) as advance:
            for _, span, result in self.outcomes([Video(str(path), Path(path), tuple(spans))]):
                if isinstance(result, str):
                    raise VidcapError(f"{path}: {result}")
                cues[span] = Cue(*spans[span], [result])
                advance(1)
        return [cues[number] for number in range(len(spans))]

    def outcomes(self, videos: Iterable[Video]) -> Iterator[Outcome]:
        """One for each span of each file, from one pass over it."""
        import_transformers("captioning without a trained model")
        jobs = ((video, Job(video.path, self._requests(video))) for video in videos)
        whole_file, done = None, set[int]()
        with closing(decode(jobs, workers=1)) as events:
            for event in events:
                video = event.tag
                if not isinstance(event, Part):
                    for span in sorted(set(range(len(video.spans))) - done):
                        yield video, span, event.error or self._describe(whole_file)
                    whole_file, done = None, set()
                elif video.spans[event.place] is None:  # it is trusted once the job has ended
                    whole_file = event.answer
                elif event.place not in done:
                    done.add(event.place)
                    yield video, event.place, self._describe(event.answer)

    def _requests(self, video: Video) -> tuple[FrameRequest, ...]:
        return tuple(FrameRequest((self.settings.frames,), span=span) for span in video.spans)

    @torch.no_grad()
    def _describe(self, answer: object) -> Caption | str:
        """The first sentence of the model's greedy answer."""
        if isinstance(answer, BadSpan):
            return answer.cause
        assert isinstance(answer, Windows)
        model, processor = self._model_and_processor
        inputs = self._inputs(answer).to(model.device)
        prompt_length = inputs["input_ids"].shape[1]

        def text_of(ids: torch.Tensor) -> str:
            return str(processor.decode(ids[0, prompt_length:], skip_special_tokens=True)).strip()

        def has_a_sentence(ids: torch.Tensor, *_: object, **__: object) -> torch.Tensor:
            return torch.tensor([bool(_SENTENCE_END.search(text_of(ids)))], device=ids.device)

        with memory_for("the video-language model"):
            result = model.generate(
                **inputs,
                do_sample=False,
                max_new_tokens=self.settings.max_words,
                stopping_criteria=[has_a_sentence],
                return_dict_in_generate=True,
                output_logits=True,
            )
        log_probs = torch.cat(result.logits).log_softmax(-1)
        score = float(log_probs.gather(1, result.sequences[0, prompt_length:, None]).sum())
        text = _SENTENCE_END.split(text_of(result.sequences))[0].strip()
        return Caption(tuple(text.split()), score, text)

    def _inputs(self, answer: Windows) -> Any:
        _, processor = self._model_and_processor
        (sample,) = answer.samples
        frames = answer.pixels[answer.windows[sample.rows, 0]]
        content = [{"type": "video"}, {"type": "text", "text": self.settings.prompt}]
        conversation = [{"role": "user", "content": content}]
        # The model is told each frame's time, as a frame number at 1,000 frames a second.
        milliseconds = (1000 * (sample.seconds - sample.seconds[0])).round().astype(int).tolist()
        metadata = {
            "total_num_frames": milliseconds[-1] + 1,
            "fps": 1000,
            "duration": milliseconds[-1] / 1000,
            "frames_indices": milliseconds,
        }
        return processor(
            text=processor.apply_chat_template(conversation, add_generation_prompt=True),
            videos=[[frames]],
            video_metadata=[metadata],
            do_sample_frames=False,
            return_tensors="pt",
        )

    @cached_property
    def _model_and_processor(self) -> tuple[Any, Any]:
        processor = load("AutoProcessor", self.settings.checkpoint)
        if not hasattr(processor, "video_processor"):
            raise VidcapError(f"{self.settings.checkpoint} is not a model that reads video")
        for token in processor.tokenizer.get_added_vocab():
            if token.strip() and token in self.settings.prompt:
                raise VidcapError(f"the prompt holds {token}, which the model keeps for itself")
        model = load_model("AutoModelForImageTextToText", self.settings.checkpoint)
        return model.to(devices()[0]), processor
