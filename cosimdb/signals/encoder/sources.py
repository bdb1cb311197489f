"""Where an encoder's files come from: a folder, the Hugging Face hub, or an earlier download."""

import logging
import re
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Protocol

from cosimdb.errors import CosimError, needs_extra
from cosimdb.signals.encoder.network import EXAMPLE_ENCODER, first_line

log = logging.getLogger("cosimdb")
TOKENIZER = "tokenizer.json"
_HUB_NAME = re.compile(r"(\w[\w.-]*/\w[\w.-]*)(?:@(\S+))?", re.ASCII)


class Files(Protocol):
    """A model's files, by their names from the top of its folder."""

    def has(self, name: str) -> bool:
        """Return whether the model has a file."""

    def get(self, name: str) -> Path:
        """Return a file's place on this machine. Raise FileNotFoundError if the model lacks it."""

    def check_link(self, name: str, graph: str) -> None:
        """Raise ValueError if a file of weights is a link that leads away from the model."""


class ModelFolder:
    """A model in a folder on this machine."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def has(self, name: str) -> bool:
        return (self.path / name).is_file()

    def get(self, name: str) -> Path:
        if not self.has(name):
            raise FileNotFoundError(f"it has no {name}")
        return self.path / name

    def check_link(self, name: str, graph: str) -> None:
        target = self.get(name).resolve()
        # In the hub's cache, all of a model's files are links into one folder of blobs.
        beside_graph = target.parent == self.get(graph).resolve().parent
        if not (beside_graph or target.is_relative_to(self.path.resolve())):
            raise ValueError(f"{name} is a link to a file outside the model's folder")


class Repository:
    """A model on the hub. Each file is downloaded when it is asked for, and a failure is raised.

    A whole snapshot is not used, because that waits for ever on a stalled hub, and may pass over
    a file that failed.
    """

    def __init__(self, model: str, revision: str | None) -> None:
        from huggingface_hub import constants, model_info

        listing = model_info(model, revision=revision, timeout=constants.HF_HUB_ETAG_TIMEOUT)
        self._model = model
        self._revision = revision
        self._names = {file.rfilename for file in listing.siblings or ()}
        log.info("Fetching the encoder %s.", model)
        if self.has(TOKENIZER):
            # This notes the revision's commit in the cache. All other files come from that commit.
            self._revision = self.get(TOKENIZER).parent.name

    def has(self, name: str) -> bool:
        return name in self._names

    def get(self, name: str) -> Path:
        from huggingface_hub import hf_hub_download

        if not self.has(name):
            raise FileNotFoundError(f"it has no {name}")
        try:
            return Path(hf_hub_download(self._model, name, revision=self._revision))
        except Exception as error:  # those of the hub and its HTTP client have no common base
            raise CosimError(
                f"the download of {name} for the encoder {self._model} failed: "
                f"{first_line(error)}. Check the connection and try again, or give a folder."
            ) from error

    def check_link(self, name: str, graph: str) -> None:
        """The only links in the cache are those that the hub's client made."""


class EarlierDownload(ModelFolder):
    """A model in the hub's cache, which is used when the hub gives no answer.

    A file that the cache lacks may exist on the hub, so asking for one raises the hub's failure.
    """

    def __init__(self, path: Path, failure: CosimError) -> None:
        super().__init__(path)
        self._failure = failure

    def get(self, name: str) -> Path:
        if not self.has(name):
            raise self._failure
        return self.path / name

    def check_link(self, name: str, graph: str) -> None:
        """The only links in the cache are those that the hub's client made."""


def open_source(source: str) -> Files:
    """Return the files of a folder, or else those of a model on the hub."""
    folder = Path(source).expanduser()
    if folder.is_dir():
        return ModelFolder(folder)
    match = _HUB_NAME.fullmatch(source)
    if not match:
        raise CosimError(
            f"the encoder {source!r} is neither a folder nor a name on the Hugging Face hub, "
            f"such as {EXAMPLE_ENCODER}. For no encoder, give --set encoder= with nothing after it."
        )
    model, revision = match.groups()
    return _open_hub(model, revision)


def join_inside(folder: str, name: str) -> str:
    """Return the path of a name within a folder. Raise ValueError if it leads outside.

    >>> join_inside("onnx", "./model.onnx_data")
    'onnx/model.onnx_data'
    """
    path = PureWindowsPath(name)  # which knows both kinds of slash, and drives
    if path.anchor or ".." in path.parts:
        raise ValueError(f"it refers to {name}, which is outside its own folder")
    return str(PurePosixPath(folder, *path.parts))


def _open_hub(model: str, revision: str | None) -> Files:
    """Return a model on the hub, or an earlier download of it if the hub gives no answer."""
    with needs_extra("encoder"):
        from huggingface_hub import try_to_load_from_cache

    try:
        return Repository(model, revision)
    except CosimError:
        raise
    except Exception as error:  # those of the hub and its HTTP client have no common base
        failure = CosimError(
            f"there is no folder {model}, and its download from the Hugging Face hub failed: "
            f"{first_line(error)}. Check the name and the connection, or give a folder."
        )
        cached = try_to_load_from_cache(model, TOKENIZER, revision=revision)
        if not isinstance(cached, str):
            raise failure from error
        return EarlierDownload(Path(cached).parent, failure)
