"""The `train` stage: fitting one experiment. Every system goes through the same."""

from pathlib import Path

from vidcap.backbones.resolve import Extractable, embeds_text, resolve
from vidcap.backbones.weights import fetch
from vidcap.catalog.needs import Needs
from vidcap.config.sections import Feature, TrainParams
from vidcap.datasets.dataset import DataCard
from vidcap.planning import layout
from vidcap.planning.extra_text import read_prepared
from vidcap.planning.layout import TrainPlan, read_record
from vidcap.report.model_card import write_model_card
from vidcap.steps.decode import write_model_folder
from vidcap.steps.experiment import PlannedExperiment
from vidcap.steps.predictions import stored_clips
from vidcap.steps.side_by_side import train_side_by_side
from vidcap.store.recipe import IMPORTED
from vidcap.support.errors import VidcapError, some
from vidcap.support.files import digest, read_json, write_json
from vidcap.support.paths import scratch, user_path
from vidcap.support.progress import note
from vidcap.systems.system import system_class
from vidcap.text.glove import GLOVE
from vidcap.training import live_curves
from vidcap.training.job import TrainingJob


def train(name: str) -> None:
    experiment, folder = PlannedExperiment(name), layout.TRAINED / name
    note(f"{name}: fitting {experiment.plan.model.name}")
    job = training_job(experiment)
    if failed := train_side_by_side({name: job}):
        raise VidcapError(f"training failed for {some(failed)}. Finished epochs are kept")
    splits = dict.fromkeys(job.train_captions, "train")
    clips = stored_clips(experiment.stores, splits, experiment.videos(), job.train_captions)
    seconds_by_seed = system_class(job.model.name).write_folder(job, clips, folder)
    data = read_record(DataCard, layout.DATA_CARD)
    write_model_card(folder, job, data.format, _backbone_licences(experiment))
    # Times differ from run to run, so they are kept apart from the model.
    write_json(layout.times_file(name), seconds_by_seed)
    write_model_folder(experiment)  # `decode` owns it, but a run that stops here has a model too


def training_job(experiment: PlannedExperiment) -> TrainingJob:
    plan, needs = experiment.plan, experiment.needs
    train, val = experiment.captions("train"), experiment.captions("val")
    inputs = read_json(experiment.inputs_file("fit"))

    def work_folder(plan: TrainPlan) -> Path:
        # Without the seeds, adding one finds the others trained.
        key = plan.model_dump(mode="json", exclude={"train": {"seeds"}})
        return scratch() / "training" / digest([key, inputs, train, val])[:32]

    first_phase = work_folder(_without_self_critical_phase(plan))
    has_second = plan.train.self_critical_epochs > 0
    work = work_folder(plan) if has_second else first_phase
    # Other settings or data get another folder, so that TensorBoard shows them side by side.
    curves = scratch() / "curves" / experiment.name / work.name[:8]
    return TrainingJob(
        model=plan.model,
        train=plan.train,
        stores={stream: store.folder for stream, store in experiment.stores.items()},
        train_captions=train,
        val_captions=val,
        word_vectors=_word_vectors(needs),
        work=work,
        first_phase_work=first_phase if has_second else None,
        extra_text=tuple(read_prepared(needs.extra_text) if needs.extra_text else ()),
        image_text=_text_tower(experiment) if needs.retrieval else None,
        init=user_path(plan.init) if plan.init else None,
        live_curves=curves if live_curves.are_wanted() else None,
    )


def _without_self_critical_phase(plan: TrainPlan) -> TrainPlan:
    kept = {key: value for key, value in plan.train if not key.startswith("self_critical")}
    return plan.model_copy(update={"train": TrainParams(**kept)})


def _word_vectors(needs: Needs) -> Path | None:
    if needs.glove:
        return fetch(GLOVE, "embeddings")
    return user_path(needs.word_vectors_file) if needs.word_vectors_file else None


def _text_tower(experiment: PlannedExperiment) -> Extractable | None:
    """The first stream's backbone, if it embeds captions."""
    feature = next((plan.feature for plan in experiment.stream_plans().values()), None)
    return resolve(feature) if isinstance(feature, Feature) and embeds_text(feature) else None


def _backbone_licences(experiment: PlannedExperiment) -> dict[str, str]:
    licences = {}
    for stream, plan in experiment.stream_plans().items():
        backbone = experiment.stores[stream].recipe.backbone
        name = stream if backbone == IMPORTED else backbone
        licences[name] = plan.licence or "not known: ask whoever made the features"
    return licences
