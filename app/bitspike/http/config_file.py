"""The YAML file that `serve --config` names."""

import os
import re
from pathlib import Path

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError

from bitspike.errors import InvalidConfig
from bitspike.notify.settings import NotifySettings
from bitspike.protocols.rules import IngestSettings

_VARIABLE = re.compile(r"\$\{(\w+)\}")


class ConfigFile(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    ingest: IngestSettings = IngestSettings()
    notify: NotifySettings = NotifySettings()


class _Loader(yaml.SafeLoader):
    """Fills `${NAME}` in from the environment, so that secrets can stay out of the file."""

    def construct_text(self, node: yaml.ScalarNode) -> str:
        return _VARIABLE.sub(lambda found: os.environ[found[1]], node.value)


_Loader.add_constructor("tag:yaml.org,2002:str", _Loader.construct_text)


def load_config_file(path: Path | None) -> ConfigFile:
    """Errors quote nothing from the file, and drop their causes, which would."""
    if path is None:
        return ConfigFile()
    try:
        with path.open("rb") as file:
            return ConfigFile.model_validate(yaml.load(file, _Loader) or {})
    except OSError as error:
        problem = str(error.strerror)
    except KeyError as error:
        problem = f"the environment variable {error} is not set"
    except yaml.YAMLError as error:
        # Read from a file, as opposed to a string, it gives the line's number but not its text.
        problem = " ".join(str(error).split())
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"])) or "the file"
        problem = f"{place}: {first['msg'].removeprefix('Value error, ')}"
    raise InvalidConfig(f"{path}: {problem}")
