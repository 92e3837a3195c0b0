"""Any image-text-to-text checkpoint of transformers, through its own `generate`."""

from vidcap.systems.system import System


class GeneratingModel(System):
    pass
