"""The experiments of Simo-Serra et al. on HumanEva, with our latent model and search."""

from collections.abc import Iterator

import numpy as np

from solocap.core.body import torso_axes
from solocap.core.geometry.arrays import FloatArray, centred, length
from solocap.core.lifting.candidates import candidates_at
from solocap.core.models import weights_of
from solocap.core.search.cma_es import Effort, Searcher
from solocap.core.search.heat_maps import HeatMaps
from solocap.core.search.latent import LatentModel, shipped_model

from ..training.latent import learn
from .bench import Bench, table
from .review import Judge

_PAPERS_STATES = 6
_EVERY = 12  # of the solver's frames
# The paper's start: an eighth of a turn, 50 mm, a quarter of the states' spread; 100 generations.
_PAPERS_EFFORT = Effort(32, 100, (0.05, np.pi / 4, 0.05), (0.05, 0.05, 0.015), 0.25)


def _round_trip_mm(model: LatentModel, poses: FloatArray) -> float:
    back, _ = model.decompress(model.compress(poses))
    return 1000 * float(length(back - centred(poses) @ torso_axes(poses)).mean())


def _reconstruction(bench: Bench, training: dict[str, FloatArray]) -> str:
    rows = {}
    for action, poses in training.items():
        tests = [
            bench.truth(source)["joints"][::6]
            for source in bench.sources("humaneva")
            if action in source.parent.name
        ]
        models = [*(learn(poses, states)[0] for states in range(1, 8)), shipped_model()]
        rows[action] = [_round_trip_mm(model, np.concatenate(tests)) for model in models]
    return table(["mm, by states", *map(str, range(1, 8)), "shipped (16)"], rows)


def _ideal_detector(bench: Bench, training: dict[str, FloatArray]) -> str:
    models = {action: learn(poses, _PAPERS_STATES)[0] for action, poses in training.items()}
    errors: dict[str, list[FloatArray]] = {}
    for source, take in bench.takes("humaneva"):
        model = next(each for action, each in models.items() if action in source.parent.name)
        lifting, weights = take.performance.lifting, weights_of("parts")["weights"]
        papers = Searcher(model, weights, lifting.lengths, _PAPERS_EFFORT)
        ours = Searcher(shipped_model(), weights, lifting.lengths)
        truth = Judge.of(bench, take, bench.truth(source)).truth @ take.performance.alignment.axes
        for frame in range(0, len(truth), _EVERY):
            image, own = lifting.image[frame : frame + 1], candidates_at(lifting, frame, None)
            peaks, scores = image.points[0, :, None], image.confidence[0, :, None]
            maps = HeatMaps(peaks, scores, float(image.distance[0]))
            runs = {
                "the paper's model, from around the truth": (papers, truth[frame, None]),
                "the paper's model, from our candidates": (papers, own),
                "our model and effort, from our candidates": (ours, own),
            }
            for name, (searcher, starts) in runs.items():
                best = searcher.search(maps, starts + lifting.centres[frame], frame)[None]
                both = np.concatenate([best, maps.refine(best, lifting.lengths)])
                errors.setdefault(name, []).append(bench.pose_mm(both, truth[frame]))
    rows = {name: np.mean(each, 0) for name, each in errors.items()}
    return table(["pose_mm", "search alone", "refined"], rows)


def report(bench: Bench) -> Iterator[str]:
    poses = np.load(bench.folder("humaneva") / "training_poses.npz")
    training = {
        action: np.concatenate([poses[n] for n in poses if action in n.lower()])
        for action in ("walking", "jog")
    }
    yield _reconstruction(bench, training)
    yield _ideal_detector(bench, training)
