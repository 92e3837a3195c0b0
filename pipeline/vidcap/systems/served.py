"""A model on a server that speaks OpenAI's chat protocol."""

from vidcap.systems.system import System


class ServedModel(System):
    uses_every_device = True
