"""`python card_loop.py CHECKPOINT PROMPT FRAMES OUT.json CLIP...`: as the model's card captions.

transformers in its default precision, one clip at a time. It gets the frames that vidcap chooses.
"""

import json
import sys
from pathlib import Path

import av
from transformers import AutoModelForImageTextToText, AutoProcessor

import vidcap


def main(checkpoint: str, prompt: str, count: str, target: str, *clips: str) -> None:
    processor = AutoProcessor.from_pretrained(checkpoint)
    model = AutoModelForImageTextToText.from_pretrained(checkpoint)
    content = [{"type": "video"}, {"type": "text", "text": prompt}]
    conversation = [{"role": "user", "content": content}]
    text = processor.apply_chat_template(conversation, add_generation_prompt=True)
    answers = {}
    for clip in clips:
        frames = vidcap.read_frames(clip, int(count))
        with av.open(clip) as file:
            rate, total = (
                float(file.streams.video[0].average_rate or 25),
                file.streams.video[0].frames,
            )
        metadata = {"fps": rate, "total_num_frames": total, "duration": total / rate}
        inputs = processor(
            text=text,
            videos=[[frames.pixels]],
            video_metadata=[metadata | {"frames_indices": frames.indices.tolist()}],
            do_sample_frames=False,
            return_tensors="pt",
        ).to(model.dtype)
        ids = model.generate(**inputs, do_sample=False, max_new_tokens=40)
        new_ids = ids[0, inputs.input_ids.shape[1] :]
        answers[Path(clip).stem] = processor.decode(new_ids, skip_special_tokens=True).strip()
    Path(target).write_text(json.dumps(answers))


if __name__ == "__main__":
    main(*sys.argv[1:])
